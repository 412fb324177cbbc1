"""PyTorch and CuPy on shared columns. These need a GPU."""

import gc
import math
import time

import pyarrow.compute
import pyarrow.csv
import pytest
from conftest import DEVICE
from support import write_set

import colfeed

pytestmark = pytest.mark.skipif(not DEVICE.startswith("cuda"), reason="needs COLFEED_DEVICE=cuda")


@pytest.fixture(params=["torch", "cupy"])
def take(request):
    library = pytest.importorskip(request.param)
    return library.as_tensor if request.param == "torch" else library.asarray


@pytest.mark.parametrize("name", ["integral", "float", "orders", "reviews"])
def test_sums_equal_those_of_pyarrow(tmp_path, take, name):
    path = write_set(name, tmp_path / "set.csv", 16)
    table = colfeed.read_csv(path, device=DEVICE, chunk_bytes=3_000_000)
    parsing = pyarrow.csv.ParseOptions(newlines_in_values=True)
    expected = pyarrow.csv.read_csv(path, parse_options=parsing)
    for column, wanted in zip(table.values(), expected.columns, strict=True):
        values = take(column.values)
        assert values.__cuda_array_interface__["data"][0] == column.values.address
        if column.type == "utf8":
            text = "".join(wanted.to_pylist()).encode()
            assert (values.sum().item(), take(column.offsets)[-1].item()) == (sum(text), len(text))
        elif column.type == "float64":
            # The order of the additions differs.
            error = 1e-12 * pyarrow.compute.sum(pyarrow.compute.abs(wanted)).as_py()
            assert math.isclose(
                values.sum().item(), pyarrow.compute.sum(wanted).as_py(), abs_tol=error
            )
        else:
            numbers = wanted.cast("int32") if column.type == "date32" else wanted
            assert values.sum().item() == pyarrow.compute.sum(numbers).as_py()
        if column.validity is not None:
            bits = take(column.validity)
            valid = sum(((bits >> bit) & 1).sum().item() for bit in range(8))
            assert valid == len(wanted) - wanted.null_count


def test_a_tensor_keeps_the_memory_and_the_last_one_frees_it(write, take):
    free_bytes = pytest.importorskip("cupy").cuda.runtime.memGetInfo
    path = write(b"\x01" * 2**20, "data.bin")
    last = take(colfeed.read_ranges(path, [(0, 2**20)] * 1024, device=DEVICE).buffer)[-5:]
    gc.collect()
    path.write_bytes(b"\x02" * 2**20)
    assert take(colfeed.read_ranges(path, [(0, 9)], device=DEVICE).buffer).sum().item() == 18
    assert last.sum().item() == 5

    # The pool's copy goes once colfeed is idle, and the shared one with the tensor.
    wanted, deadline = free_bytes()[0] + 1.9 * 2**30, time.monotonic() + 60
    del last
    while free_bytes()[0] < wanted:
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_empty_columns_are_taken(write, take):
    assert len(take(colfeed.read_csv(write("a,b\n"), device=DEVICE)["a"].values)) == 0
