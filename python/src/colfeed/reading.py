"""Reads files in a colfeed process, and opens the results in this one."""

import os
import re
import struct
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import starmap
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from colfeed import cuda
from colfeed.arrays import Array, Json, Memory
from colfeed.command import path_text, wrong_call
from colfeed.server import Server, path_of, server_for
from colfeed.tables import Table

Path: TypeAlias = str | bytes | os.PathLike[Any]

PAIR = struct.Struct("qq")
# For any other option, None is its default.
TURNED_OFF_BY_NONE = ("quote", "thousands")


def read_csv(
    path: Path | Iterable[Path],
    *,
    device: str = "auto",
    memory_limit: int | None = None,
    **options: Any,
) -> Table:
    """Reads a file, or several as one table. The options are `readCsv`'s, in snake case."""
    if hasattr(path, "read"):
        raise wrong_call("read_csv takes a path, and not an open file")
    paths = [path] if isinstance(path, str | bytes | os.PathLike) else path
    request = {
        "call": "readCsv",
        "paths": [path_text(each) for each in paths],
        "options": {
            _camel_case(name): value
            for name, value in options.items()
            if value is not None or name in TURNED_OFF_BY_NONE
        },
    }
    reply, memory = _share(server_on(device, memory_limit), request)
    return Table(reply["share"], memory, reply["notes"], reply["skippedRows"])


@dataclass(frozen=True)
class Ranges:
    """Range `i` is the bytes of `buffer` from `offsets[i]` up to `offsets[i + 1]`."""

    buffer: Array
    offsets: NDArray[np.int64]


def read_ranges(
    path: Path,
    ranges: Iterable[Sequence[int]] | NDArray[np.integer[Any]],
    *,
    device: str = "auto",
    memory_limit: int | None = None,
) -> Ranges:
    """Reads pairs of an offset and a length, in any order, into one buffer."""
    pairs = _pairs(ranges)
    listing = tempfile.TemporaryFile()  # noqa: SIM115
    listing.write(np.ascontiguousarray(pairs.T, np.float64).data)
    listing.flush()
    request = {"call": "readRanges", "path": path_text(path), "ranges": path_of(listing)}
    reply, memory = _share(server_on(device, memory_limit), request, listing)
    offsets = np.zeros(len(pairs) + 1, np.int64)
    np.cumsum(pairs[:, 1], dtype=np.int64, out=offsets[1:])
    return Ranges(memory.array(reply["share"]["buffer"]), offsets)


def server_on(device: str, memory_limit: int | None = None) -> Server:
    limit = [] if memory_limit is None else [f"--memory-limit={memory_limit}"]
    # This process makes its CUDA context while the other makes its own.
    return server_for([f"--device={device}", *limit], prepare=lambda: cuda.prepare(str(device)))


def _share(
    server: Server, request: dict[str, Any], file: IO[bytes] | None = None
) -> tuple[Json, Memory]:
    call = server.begin(request, file)
    try:
        reply = server.finish(call)
        return reply, Memory(reply["share"], call.release)
    except BaseException:
        call.release()
        raise


def _pairs(ranges: Iterable[Sequence[int]] | NDArray[np.integer[Any]]) -> NDArray[np.integer[Any]]:
    problem = "ranges takes pairs of whole numbers, each an offset and a length"
    if hasattr(ranges, "__array__"):
        pairs = np.asarray(ranges)
        if pairs.shape[1:] != (2,) or pairs.dtype.kind not in "iu":
            raise wrong_call(f"{problem}, not {pairs.dtype} of shape {pairs.shape}")
        return pairs
    try:
        # NumPy takes three times as long over a list of tuples.
        return np.frombuffer(b"".join(starmap(PAIR.pack, ranges)), np.int64).reshape(-1, 2)
    except (struct.error, TypeError) as cause:
        raise wrong_call(f"{problem}: {cause}") from cause


def _camel_case(name: str) -> str:
    return re.sub(r"_(\w)", lambda match: match[1].upper(), name)
