"""Times files to PyTorch's tensors, beside pyarrow and an upload. It needs a GPU."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from support import use_checkout, write_set


def with_colfeed(path: str) -> list[Any]:
    import colfeed

    columns = colfeed.read_csv(path, device="cuda").values()
    arrays = [array for each in columns for array in (each.values, each.validity, each.offsets)]
    return [torch.as_tensor(array) for array in arrays if array is not None]


def with_pyarrow(path: str) -> list[Any]:
    import pyarrow.csv

    warnings.filterwarnings("ignore", "The given buffer is not writable")
    parsing = pyarrow.csv.ParseOptions(newlines_in_values="reviews" in path)
    columns = pyarrow.csv.read_csv(path, parse_options=parsing).combine_chunks().columns
    buffers = [buffer for each in columns for chunk in each.chunks for buffer in chunk.buffers()]
    return [torch.frombuffer(buffer, dtype=torch.uint8).cuda() for buffer in buffers if buffer]


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    result = work()
    torch.cuda.synchronize()
    elapsed = time.perf_counter() - start
    del result
    return 1000 * elapsed


def time_in_this_process(reader: str, path: str) -> None:
    """The first call pays for the reader's imports, its process and the CUDA context."""
    read = {"colfeed": with_colfeed, "pyarrow": with_pyarrow}[reader]
    print(json.dumps([milliseconds(lambda: read(path)) for _ in range(4)]))


def time_csv(folder: Path, names: list[str], mib: int, runs: int) -> None:
    print("| Set | colfeed, first call | pyarrow | colfeed, later calls | pyarrow |")
    for name in names:
        path = write_set(name, folder / f"{name}.csv", mib)
        first, later = [], []
        for reader in ("colfeed", "pyarrow"):
            command = [sys.executable, __file__, "--one", reader, str(path)]
            times = [json.loads(subprocess.check_output(command)) for _ in range(runs)]
            first.append(statistics.median(each[0] for each in times))
            later.append(statistics.median(one for each in times for one in each[1:]))
        print(f"| {name} | {' | '.join(f'{each:,.0f}' for each in first + later)} |", flush=True)
        path.unlink()


def time_ranges(folder: Path, mib: int) -> None:
    import colfeed

    random = np.random.default_rng()
    path, block = folder / "ranges.bin", random.bytes(1 << 20)
    with open(path, "wb") as file:
        file.writelines([block] * mib)

    def one_read(count: int, length: int, as_list: bool) -> float:
        offsets = random.integers(0, (mib << 20) - length, count)
        pairs = np.column_stack([offsets, np.full(count, length)])
        ranges = list(map(tuple, pairs.tolist())) if as_list else pairs
        tensors = []

        def read() -> None:
            tensors.append(torch.as_tensor(colfeed.read_ranges(path, ranges, device="cuda").buffer))

        elapsed = milliseconds(read)
        with open(path, "rb") as file:
            if tensors[0][-length:].cpu().numpy().tobytes() != os.pread(
                file.fileno(), length, offsets[-1]
            ):
                raise SystemExit("the last range has the wrong bytes")
        return elapsed

    print("\n| Ranges | As an array | As a list of tuples |")
    for count, length in [(100_000, 1000), (300, 100_000), (20, 1000)]:
        times = [
            [one_read(count, length, as_list) for _ in range(24)][3:] for as_list in (False, True)
        ]
        cells = " | ".join(f"{statistics.median(each):.1f}" for each in times)
        print(f"| {count:,} of {length // 1000} kB | {cells} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["integral", "orders", "reviews", "ranges"])
    parser.add_argument("--mib", type=int, default=1024)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--one", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    use_checkout()
    if arguments.one:
        return time_in_this_process(*arguments.one)
    print("Milliseconds.\n")
    with tempfile.TemporaryDirectory() as folder:
        names = [name for name in arguments.sets if name != "ranges"]
        time_csv(Path(folder), names, arguments.mib, arguments.runs)
        if "ranges" in arguments.sets:
            time_ranges(Path(folder), 4 * arguments.mib)


if __name__ == "__main__":
    main()
