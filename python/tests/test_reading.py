"""read_csv and read_ranges, on the device that COLFEED_DEVICE names."""

import io
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest
from conftest import DEVICE, converted, on_host
from support import write_set

import colfeed
from colfeed.reading import server_on


def read_csv(path, **options):
    return colfeed.read_csv(path, device=DEVICE, **options)


def read_ranges(path, ranges):
    return colfeed.read_ranges(path, ranges, device=DEVICE)


def as_arrow(column, type):
    arrays = [column.validity, *([] if column.offsets is None else [column.offsets]), column.values]
    buffers = [None if array is None else pa.py_buffer(on_host(array)) for array in arrays]
    return pa.Array.from_buffers(type, column.length, buffers, column.null_count)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def has_ended(pid):
    try:
        with open(f"/proc/{pid}/stat") as stat:
            return stat.read().rpartition(") ")[2].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return True


def script(body, *arguments):
    prelude = f"""import colfeed, os, sys, time
from colfeed.reading import server_on
DEVICE = {DEVICE!r}
"""
    command = [sys.executable, "-u", "-c", prelude + body, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


@pytest.fixture
def stalled(tmp_path):
    """A pipe that is open and gives nothing, so that a read of it stays in progress."""
    path = tmp_path / "stalled.csv"
    os.mkfifo(path)
    writer = os.open(path, os.O_RDWR)
    yield path
    os.close(writer)


def has_open(pid, path):
    folder = f"/proc/{pid}/fd"
    return any(os.path.realpath(f"{folder}/{fd}") == str(path) for fd in os.listdir(folder))


@pytest.mark.parametrize("name", ["orders", "reviews", "float", "timestamp", "duration"])
def test_columns_are_whole_and_in_the_layout_of_arrow(tmp_path, name):
    path = write_set(name, tmp_path / "set.csv", 3)
    table, expected = read_csv(path, chunk_bytes=300_000), converted(path)
    assert (list(table), table.num_rows) == (expected.column_names, expected.num_rows)
    for column, wanted in zip(table.values(), expected.columns, strict=True):
        assert as_arrow(column, wanted.type).equals(wanted.combine_chunks())


def test_each_type_has_its_element(write):
    types = {"d": "decimal(30,2)", "e": "decimal32(5,1)", "u": "uint16"}
    path = write("b,d,e,u,t,day\ntrue,-0.01,1.5,7,ab,1970-01-03\n,,,,,\nfalse,2,3,4,,1970-01-01\n")
    table = read_csv(path, types=types)
    found = {name: (str(c.values.dtype), on_host(c.values).tolist()) for name, c in table.items()}
    assert found == {
        "b": ("uint8", [0b001]),
        "d": ("int64", [[-1, -1], [0, 0], [200, 0]]),
        "e": ("int32", [15, 0, 30]),
        "u": ("uint16", [7, 0, 4]),
        "t": ("uint8", list(b"ab")),
        "day": ("int32", [2, 0, 0]),
    }
    assert on_host(table["u"].validity).tolist() == [0b101]
    assert on_host(table["t"].offsets).tolist() == [0, 2, 2, 2]


def test_options_lists_notes_and_relative_paths(write, tmp_path, monkeypatch):
    read_csv(write("a\n1\n"))
    write("a;b\n1;x\nbad\n", "one.csv"), write("a;b\n?;y\n", "two.csv")
    monkeypatch.chdir(tmp_path)
    table = read_csv(["one.csv", "two.csv"], null_values=["?"], bad_rows="skip", delimiter=";")
    assert (table.num_rows, table["a"].null_count, table.skipped_rows) == (2, 1, 1)
    assert "one.csv: line 3: skipped 1 row" in table.notes[0]


def test_options_are_taken_as_python_writes_them(write):
    path = os.fsencode(write('a,b\n"1,x\n2,y\n'))
    table = read_csv(path, columns=None, quote=None, max_rows=np.int64(1), null_values={"x"})
    assert (on_host(table["a"].values).tobytes(), table["b"].null_count) == (b'"1', 1)


def test_a_memory_limit_holds(write):
    path, ranges = write(b"." * 2**20, "data.bin"), [(0, 2**20)] * 40
    with pytest.raises(colfeed.ColfeedError, match="limit"):
        colfeed.read_ranges(path, ranges, device=DEVICE, memory_limit=32 << 20)
    assert len(read_ranges(path, ranges).buffer) == 40 << 20


def test_results_hold_no_descriptors(write):
    path = write("a\n1\n")
    read_csv(path)
    before = len(os.listdir("/proc/self/fd"))
    tables = [read_csv(path) for _ in range(20)]
    assert len(os.listdir("/proc/self/fd")) <= before
    assert sum(on_host(table["a"].values).item() for table in tables) == 20


def test_a_command_of_another_release_is_refused(write, monkeypatch):
    monkeypatch.setattr(colfeed.server, "CALL_VERSION", 0)
    with pytest.raises(colfeed.ColfeedError, match="of different releases"):
        read_csv(write("a\n1\n"))


def test_a_header_alone_has_empty_columns(write):
    column = read_csv(write("a,b\n"))["a"]
    assert (on_host(column.values).tolist(), on_host(column.offsets).tolist()) == ([], [0])


def test_ranges_come_in_their_order(write):
    random = np.random.default_rng(1)
    data = random.bytes(1 << 22)
    path = write(data, "data.bin")
    pairs = np.column_stack(
        [random.integers(0, len(data) - 999, 5000), random.integers(0, 999, 5000)]
    )
    expected = b"".join(data[offset : offset + length] for offset, length in pairs)
    for ranges in (pairs, pairs.astype(np.uint32), pairs.tolist(), map(tuple, pairs)):
        read = read_ranges(path, ranges)
        assert on_host(read.buffer).tobytes() == expected
        assert np.array_equal(np.diff(read.offsets), pairs[:, 1])
    assert len(read_ranges(path, []).buffer) == 0


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda path: read_csv(path), "CsvError", "line 3: the row has 1 field"),
        (lambda path: read_csv(f"{path}x"), "FileError", "no such file"),
        (lambda path: read_csv(path, sep=";"), "UsageError", 'unknown option "sep"'),
        (lambda path: read_csv(path, names=object()), "UsageError", "cannot take"),
        (lambda path: read_csv(path, columns=b"\1"), "UsageError", "give a str in place of b'"),
        (lambda path: read_csv(path, types=np.int32), "UsageError", "give a str in place of <c"),
        (lambda path: read_csv(io.StringIO("a")), "UsageError", "not an open file"),
        (lambda path: read_csv(b"\xff.csv"), "UsageError", "only paths that are UTF-8"),
        (lambda path: read_ranges(path, [(0, 1), (9, 99)]), "FileError", "range 1"),
        (lambda path: read_ranges(path, [(-1, 1)]), "UsageError", "range 0: offset"),
        (lambda path: read_ranges(path, [(0.5, 1)]), "UsageError", "pairs of whole numbers"),
        (lambda path: read_ranges(path, [(0, 1, 2)]), "UsageError", "pairs of whole numbers"),
        (lambda path: read_ranges(path, np.ones((2, 2))), "UsageError", "not float64"),
    ],
)
def test_an_error_is_named_and_the_process_goes_on(write, call, kind, message):
    server = server_on(DEVICE)
    with pytest.raises(colfeed.ColfeedError, match=message) as raised:
        call(write("a,b\n1,2\n3\n4,5\n"))
    assert raised.value.kind == kind
    assert read_csv(write("a\n1\n")).num_rows == 1
    assert server_on(DEVICE) is server


def test_what_cannot_start_says_why(write, monkeypatch):
    with pytest.raises(colfeed.ColfeedError, match='unknown device "gpu"'):
        colfeed.read_csv(write("a\n1\n"), device="gpu")
    monkeypatch.setenv("COLFEED_COMMAND", "/none/colfeed")
    with pytest.raises(colfeed.ColfeedError, match="there is no command /none/colfeed"):
        colfeed.read_csv(write("a\n1\n"), device="cuda:99")


def test_threads_share_one_process(write):
    paths = [write(f"a\n{number}\n", f"{number}.csv") for number in range(40)]
    with ThreadPoolExecutor(8) as threads:
        tables = list(threads.map(read_csv, paths))
    assert [on_host(table["a"].values).item() for table in tables] == list(range(40))


@pytest.mark.skipif(DEVICE != "cpu", reason="it counts the files that hold the CPU's shares")
def test_memory_is_released_with_its_last_array(write):
    folder = f"/proc/{server_on(DEVICE).process.pid}/fd"

    def shares():
        return sum(
            "memfd:colfeed" in os.path.realpath(f"{folder}/{fd}") for fd in os.listdir(folder)
        )

    wait_until(lambda: shares() == 0)
    last = read_csv(write("a\n1\n2\n"))["a"].values[1:]
    read_csv(write("a\n3\n"))
    wait_until(lambda: shares() == 1)
    assert last.tolist() == [2]
    del last
    wait_until(lambda: shares() == 0)


def test_when_colfeed_dies_calls_fail_arrays_stay_and_the_next_call_works(write, stalled):
    path = write("a\n1\n2\n")
    values, pid = read_csv(path)["a"].values, server_on(DEVICE).process.pid
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(read_csv, stalled)
        wait_until(lambda: has_open(pid, stalled))
        os.kill(pid, signal.SIGKILL)
        with pytest.raises(colfeed.ColfeedError, match="ended by signal 9"):
            waiting.result()
    later = read_csv(write("a\n7\n8\n"))["a"].values
    assert (on_host(values).tolist(), on_host(later).tolist()) == ([1, 2], [7, 8])


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_when_python_dies_colfeed_ends(write, stalled, ending):
    body = """held = colfeed.read_csv(sys.argv[1], device=DEVICE)
print(server_on(DEVICE).process.pid)
colfeed.read_csv(sys.argv[2], device=DEVICE)"""
    with script(body, write("a\n1\n"), stalled) as python:
        pid = int(python.stdout.readline())
        wait_until(lambda: has_open(pid, stalled))
        python.send_signal(ending)
        assert python.wait() == -ending
    wait_until(lambda: has_ended(pid))


def test_a_forked_process_does_not_keep_colfeed_alive(write):
    body = """colfeed.read_csv(sys.argv[1], device=DEVICE)
if child := os.fork():
    print(server_on(DEVICE).process.pid, child)
time.sleep(600)"""
    with script(body, write("a\n1\n")) as python:
        pid, child = map(int, python.stdout.readline().split())
        try:
            python.kill()
            wait_until(lambda: has_ended(pid))
            assert not has_ended(child)
        finally:
            os.kill(child, signal.SIGKILL)


def test_ctrl_c_stops_one_call_only(write, stalled):
    body = """print(server_on(DEVICE).process.pid)
try:
    colfeed.read_csv(sys.argv[2], device=DEVICE)
except KeyboardInterrupt:
    table = colfeed.read_csv(sys.argv[1], device=DEVICE)
    print(server_on(DEVICE).process.pid, table.num_rows)"""
    with script(body, write("a\n1\n"), stalled) as python:
        pid = int(python.stdout.readline())
        wait_until(lambda: has_open(pid, stalled))
        python.send_signal(signal.SIGINT)
        assert python.communicate() == (f"{pid} 1\n", "")
        assert python.returncode == 0


@pytest.mark.skipif(DEVICE != "cpu", reason="CUDA does not survive a fork")
def test_a_forked_process_starts_its_own(write):
    body = """import warnings; warnings.simplefilter("ignore")
held = colfeed.read_csv(sys.argv[1], device=DEVICE)
parents = server_on(DEVICE)
if os.fork() == 0:
    del held
    print(colfeed.read_csv(sys.argv[1], device=DEVICE).num_rows, server_on(DEVICE) is parents)
    sys.exit()
os.wait()
print(held["a"].values.sum(), colfeed.read_csv(sys.argv[1], device=DEVICE).num_rows)"""
    with script(body, write("a\n5\n")) as python:
        assert python.communicate() == ("1 False\n5 1\n", "")
