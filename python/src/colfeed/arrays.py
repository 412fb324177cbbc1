"""Shared memory as arrays. It stays open for as long as an array, or a tensor of one, exists."""

import math
import os
import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from colfeed import cpu, cuda
from colfeed.command import ColfeedError, wrong_call

Json: TypeAlias = Mapping[str, Any]

SHARE_VERSION = 1


@dataclass(frozen=True)
class _SharedArray:
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    address: int
    memory: "Memory" = field(repr=False)

    def _interface(self, address: int) -> dict[str, Any]:
        layout = {"shape": self.shape, "typestr": self.dtype.str, "strides": None}
        return {"version": 3, "data": (address, False), **layout}


class DeviceArray(_SharedArray):
    """An array on a GPU, for `torch.as_tensor` or `cupy.asarray`."""

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        # There is no stream to wait for: the bytes were complete before they were described.
        return {**self._interface(self.address if len(self) else 0), "stream": None}


class _HostArray(_SharedArray):
    @property
    def __array_interface__(self) -> dict[str, Any]:
        return self._interface(self.address)


Array: TypeAlias = DeviceArray | NDArray[Any]


class Memory:
    """All the memory of one share. `release` is called once nothing uses it."""

    def __init__(self, description: Json, release: Callable[[], None] | None = None) -> None:
        if (version := description.get("version")) != SHARE_VERSION:
            problem = f"the share has version {version}, and this package reads {SHARE_VERSION}"
            raise wrong_call(problem)
        handle = description["memory"]
        self._size: int = handle["byteLength"]
        self._is_on_gpu = handle["kind"] == "cuda"
        self._address = _open(handle)
        closing = weakref.finalize(self, _close, os.getpid(), handle, self._address, release)
        closing.atexit = False  # type: ignore[misc]

    def __reduce__(self) -> NoReturn:
        raise TypeError("shared memory cannot be pickled or deep-copied; copy the tensors instead")

    def array(self, place: Json, dtype: DTypeLike = np.uint8, row: tuple[int, ...] = ()) -> Array:
        """`row` is the shape of each element."""
        offset, size, dtype = place["offset"], place["byteLength"], np.dtype(dtype)
        if not 0 <= offset <= offset + size <= self._size:
            raise wrong_call("the share's description points outside its memory")
        shape = (size // (dtype.itemsize * math.prod(row)), *row)
        if self._is_on_gpu:
            return DeviceArray(shape, dtype, self._address + offset, self)
        return np.asarray(_HostArray(shape, dtype, self._address + offset, self))


def _open(handle: Json) -> int:
    if handle["kind"] == "cuda":
        # Outside the try, since this failure has another cause.
        cuda.context_of(handle["gpu"])
    try:
        if handle["kind"] == "cuda":
            return cuda.open_memory(handle["gpu"], handle["handle"])
        return cpu.open_memory(handle["path"], handle["inode"], handle["byteLength"])
    except ColfeedError as cause:
        problem = "cannot open the share; was it released, or has its process ended?"
        raise ColfeedError(f"{problem} {cause}") from cause
    except OSError as cause:
        raise ColfeedError(f"cannot map the share: {cause}") from cause


def _close(pid: int, handle: Json, address: int, release: Callable[[], None] | None) -> None:
    # A forked process has its own mappings, but no CUDA context and no claim on the result.
    is_owner = os.getpid() == pid
    if handle["kind"] == "cpu":
        cpu.close_memory(address, handle["byteLength"])
    elif is_owner:
        cuda.close_memory(handle["gpu"], address)
    if is_owner and release:
        release()
