"""Maps the memory that a process shares from the CPU device."""

import ctypes
import mmap
import os

from colfeed.command import ColfeedError

# The mmap module would keep a descriptor open for each result, and a process may have only 1,024.
_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = ctypes.c_ssize_t
_libc.mmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_int64)
_libc.munmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t)


def open_memory(path: str, inode: str, size: int) -> int:
    try:
        # It is looked at before it is opened, since opening some other file could have effects.
        found = os.stat(path)
        if str(found.st_ino) != inode or found.st_size < size:
            raise ColfeedError(f"{path} is another file")
        with open(path, "r+b", buffering=0) as file:
            access = mmap.PROT_READ | mmap.PROT_WRITE
            address: int = _libc.mmap(None, size, access, mmap.MAP_SHARED, file.fileno(), 0)
            if address == -1:
                raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), path)
    except FileNotFoundError as cause:
        raise ColfeedError(str(cause)) from cause
    return address


def close_memory(address: int, size: int) -> None:
    _libc.munmap(address, size)
