"""Opens another process's GPU memory, through the driver alone."""

import ctypes
import functools
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from colfeed.command import ColfeedError

CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS = 1


class IpcHandle(ctypes.Structure):
    _fields_ = (("reserved", ctypes.c_ubyte * 64),)


@functools.cache
def driver() -> ctypes.CDLL:
    try:
        return ctypes.CDLL("libcuda.so.1")
    except OSError as cause:
        raise ColfeedError(f"the NVIDIA driver did not load: {cause}", "DeviceError") from cause


def call(name: str, *arguments: object) -> None:
    if status := getattr(driver(), name)(*arguments):
        text = ctypes.c_char_p(b"unknown error")
        driver().cuGetErrorString(status, ctypes.byref(text))
        cause = (text.value or b"").decode()
        raise ColfeedError(f"{name} failed: {cause} (CUDA error {status})", "DeviceError")


def device_at(ordinal: int) -> int:
    device = ctypes.c_int()
    call("cuDeviceGet", ctypes.byref(device), ordinal)
    return device.value


@functools.cache
def primary_context(device: int) -> ctypes.c_void_p:
    """The one that PyTorch and CuPy use too."""
    context = ctypes.c_void_p()
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    return context


def prepare(device_name: str) -> None:
    """Does early what opening that device's memory will need. A failure shows again then."""
    ordinal = device_name.partition(":")[2] or "0"
    if device_name != "cpu" and ordinal.isdecimal():
        with suppress(ColfeedError):
            call("cuInit", 0)
            primary_context(device_at(int(ordinal)))


@functools.cache
def context_of(gpu: str) -> ctypes.c_void_p:
    count, uuid = ctypes.c_int(), ctypes.create_string_buffer(16)
    call("cuInit", 0)
    call("cuDeviceGetCount", ctypes.byref(count))
    for device in map(device_at, range(count.value)):
        call("cuDeviceGetUuid_v2", uuid, device)
        if uuid.raw.hex() == gpu:
            return primary_context(device)
    raise ColfeedError(f"this process cannot see the GPU {gpu}", "DeviceError")


@contextmanager
def entered(gpu: str) -> Iterator[None]:
    call("cuCtxPushCurrent_v2", context_of(gpu))
    try:
        yield
    finally:
        driver().cuCtxPopCurrent_v2(ctypes.byref(ctypes.c_void_p()))


def open_memory(gpu: str, handle: str) -> int:
    address = ctypes.c_uint64()
    by_value = IpcHandle.from_buffer_copy(bytes.fromhex(handle))
    flags = CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS
    with entered(gpu):
        call("cuIpcOpenMemHandle_v2", ctypes.byref(address), by_value, flags)
    return address.value


def close_memory(gpu: str, address: int) -> None:
    # A context that has faulted has said so to whoever used it.
    with suppress(ColfeedError), entered(gpu):
        # A tensor may be dropped while a kernel still reads it.
        call("cuCtxSynchronize")
        call("cuIpcCloseMemHandle", ctypes.c_uint64(address))
