"""open_table and open_buffer, on what a Node program has shared."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from conftest import DEVICE, on_host
from support import ROOT

import colfeed
from colfeed.arrays import Memory

SHARER = """
import { createInterface } from "node:readline";
import { openDevice, readCsv } from "colfeed";
const device = await openDevice(process.argv[1]);
const neighbours = Array.from({ length: 8 }, () => device.allocate(100_000));
await Promise.all(neighbours.map((buffer) => buffer.fill(0xee)));
// Memory that is shared next may be this memory again.
(await neighbours[0].share()).dispose();
const bytes = await (await device.upload(Uint8Array.of(1, 2, 3))).share();
const table = await (await readCsv(Buffer.from("a,b\\n1,x\\n,yz\\n3,\\n"), { device })).share();
console.log(JSON.stringify({ bytes, table }));
for await (const line of createInterface({ input: process.stdin })) {
  if (line === "release") bytes.dispose();
  console.log(line === "release" ? "" : (await bytes.buffer.download()).join());
}
await device.dispose();
"""


@pytest.fixture
def sharer():
    command = ["node", "--input-type=module", "-e", SHARER, DEVICE]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(command, cwd=ROOT, **pipes) as process:
        process.shares = json.loads(process.stdout.readline())
        yield process
    assert process.returncode == 0


def ask(sharer, line):
    print(line, file=sharer.stdin)
    return sharer.stdout.readline().strip()


def test_a_table_opens_from_its_json(sharer):
    table = colfeed.open_table(json.dumps(sharer.shares["table"]))
    a, b = table.values()
    arrays = [a.values, a.validity, b.values, b.offsets]
    assert [on_host(array).tolist() for array in arrays] == [
        [1, 0, 3],
        [5],
        list(b"xyz"),
        [0, 1, 3, 3],
    ]
    assert (a.type, a.null_count, a.offsets) == ("int64", 1, None)


def test_a_buffer_is_the_same_memory_on_both_sides(sharer):
    array = colfeed.open_buffer(sharer.shares["bytes"])
    if DEVICE == "cpu":
        array[1] = 9
    else:
        cupy = pytest.importorskip("cupy")
        cupy.asarray(array)[1] = 9
        cupy.cuda.Device().synchronize()
    assert ask(sharer, "download") == "1,9,3"


def test_a_handle_opens_nothing_but_what_was_shared(sharer):
    share = sharer.shares["bytes"]
    size = share["memory"]["byteLength"]
    everything = Memory(share).array({"offset": 0, "byteLength": size})
    assert np.flatnonzero(on_host(everything)).tolist() == [0, 1, 2]
    if DEVICE != "cpu":
        driver = pytest.importorskip("cuda.bindings.driver")
        _, base, length = driver.cuMemGetAddressRange(everything.address)
        assert (int(base), length, size % 2**21) == (everything.address, size, 0)


def test_a_share_that_was_released_does_not_open(sharer):
    ask(sharer, "release")
    with pytest.raises(colfeed.ColfeedError, match="was it released"):
        colfeed.open_buffer(sharer.shares["bytes"])


def test_a_wrong_description_is_refused(sharer):
    share = sharer.shares["bytes"]
    for wrong, message in [
        (sharer.shares["table"], "not the description of a shared buffer"),
        (share | {"version": 2}, "version 2, and this package reads 1"),
        (share | {"buffer": {"offset": 1, "byteLength": 2**40}}, "points outside"),
    ]:
        with pytest.raises(colfeed.ColfeedError, match=message):
            colfeed.open_buffer(wrong)


WITH_FAKE_DRIVER = """
import ctypes, os, colfeed
from colfeed import cuda

address, handle, size = ctypes.c_void_p(), cuda.IpcHandle(), 2 << 20
with cuda.entered("f1" * 16):
    cuda.call("cuMemAlloc_v2", ctypes.byref(address), ctypes.c_size_t(size))
    cuda.call("cuIpcGetMemHandle", ctypes.byref(handle), address)
ctypes.memmove(address, b"..shared", 8)
memory = {"kind": "cuda", "gpu": "f1" * 16, "handle": bytes(handle).hex(), "byteLength": size}
share = {"version": 1, "memory": memory, "buffer": {"offset": 2, "byteLength": 6}}
mappings = lambda: open("/proc/self/maps").read().count("fake-gpu")

array = colfeed.open_buffer(share)
interface = array.__cuda_array_interface__
print(interface["typestr"], ctypes.string_at(interface["data"][0], *interface["shape"]), mappings())
del array
print(mappings(), cuda.context_of("f1" * 16).value)
try:
    colfeed.open_buffer(share | {"memory": memory | {"gpu": "00" * 16}})
except colfeed.ColfeedError as error:
    print(error)
"""


def test_the_gpu_is_found_by_its_uuid_and_the_memory_closed_with_its_array(tmp_path):
    source, library = ROOT / "test/support/fake-driver.cpp", tmp_path / "libcuda.so.1"
    subprocess.run(["c++", "-std=c++17", "-shared", "-fPIC", source, "-o", library], check=True)
    env = os.environ | {"LD_LIBRARY_PATH": str(tmp_path), "FAKE_FAULT": "two-gpus"}
    printed = subprocess.check_output([sys.executable, "-c", WITH_FAKE_DRIVER], env=env, text=True)
    assert printed.splitlines() == [
        "|u1 b'shared' 2",
        "1 2",
        f"this process cannot see the GPU {'00' * 16}",
    ]
