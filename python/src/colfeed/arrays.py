"""Shared memory as arrays. It stays open for as long as an array, or a tensor of one, exists."""

import math
import mmap
import os
import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from colfeed import cuda
from colfeed.command import ColfeedError

Json: TypeAlias = Mapping[str, Any]

SHARE_VERSION = 1


@dataclass(frozen=True)
class DeviceArray:
    """An array on a GPU, for `torch.as_tensor` or `cupy.asarray`."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    address: int
    memory: "Memory" = field(repr=False)

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {
            "version": 3,
            "shape": self.shape,
            "typestr": self.dtype.str,
            "data": (self.address if math.prod(self.shape) else 0, False),
            "strides": None,
            # The bytes were complete before they were described.
            "stream": None,
        }


Array: TypeAlias = DeviceArray | NDArray[Any]


class Memory:
    """All the memory of one share. `release` is called once nothing uses it."""

    def __init__(self, description: Json, release: Callable[[], None] | None = None) -> None:
        if (version := description.get("version")) != SHARE_VERSION:
            problem = f"the share has version {version}, and this package reads {SHARE_VERSION}"
            raise ColfeedError(problem, "UsageError")
        handle = description["memory"]
        self._size: int = handle["byteLength"]
        self._mapped = _map_file(handle) if handle["kind"] == "cpu" else None
        self._address = 0 if self._mapped else _open_on_gpu(handle)
        # NumPy's arrays refer to the mapping, and not to this object.
        owner = self._mapped or self
        closing = weakref.finalize(owner, _close, os.getpid(), handle, self._address, release)
        closing.atexit = False  # type: ignore[misc]

    def __reduce__(self) -> NoReturn:
        raise TypeError("shared memory cannot be pickled or deep-copied; copy the tensors instead")

    def array(self, place: Json, dtype: DTypeLike = np.uint8, row: tuple[int, ...] = ()) -> Array:
        """`row` is the shape of each element."""
        offset, size, dtype = place["offset"], place["byteLength"], np.dtype(dtype)
        if not 0 <= offset <= offset + size <= self._size:
            raise ColfeedError("the share's description points outside its memory", "UsageError")
        shape = (size // (dtype.itemsize * math.prod(row)), *row)
        if self._mapped:
            return np.frombuffer(self._mapped, dtype, math.prod(shape), offset).reshape(shape)
        return DeviceArray(shape, dtype, self._address + offset, self)


def _gone(cause: object) -> ColfeedError:
    return ColfeedError(
        f"cannot open the share; was it released, or has its process ended? {cause}"
    )


def _map_file(handle: Json) -> mmap.mmap:
    try:
        # It is looked at before it is opened, since opening some other file could have effects.
        if str(os.stat(handle["path"]).st_ino) != handle["inode"]:
            raise _gone(f"{handle['path']} is another file")
        with open(handle["path"], "r+b", buffering=0) as file:
            return mmap.mmap(file.fileno(), handle["byteLength"])
    except OSError as cause:
        raise _gone(cause) from cause


def _open_on_gpu(handle: Json) -> int:
    cuda.context_of(handle["gpu"])
    try:
        return cuda.open_memory(handle["gpu"], handle["handle"])
    except ColfeedError as cause:
        raise _gone(cause) from cause


def _close(pid: int, handle: Json, address: int, release: Callable[[], None] | None) -> None:
    # A forked process has a copy of the arrays, and no claim on their memory.
    if os.getpid() != pid:
        return
    if address:
        cuda.close_memory(handle["gpu"], address)
    if release:
        release()
