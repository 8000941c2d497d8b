"""Reading another process's memory without stopping it."""

import ctypes
import errno
import struct
import time
from collections.abc import Callable

_PAGE = 4096
_WORD = struct.Struct("<Q").unpack_from
_libc = ctypes.CDLL(None, use_errno=True)
_readv = _libc.process_vm_readv
_readv.restype = ctypes.c_ssize_t
_readv.argtypes = (ctypes.c_int, ctypes.c_void_p, ctypes.c_ulong, ctypes.c_void_p, ctypes.c_ulong, ctypes.c_ulong)

ReadWord = Callable[[int], int | None]
"""The 64-bit word at an address, or None where it cannot be had."""


class Memory:
    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._vectors = (ctypes.c_uint64 * 4)()
        self._local = ctypes.addressof(self._vectors)
        self._buffer = ctypes.create_string_buffer(_PAGE)
        self._vectors[0] = ctypes.addressof(self._buffer)
        self.denied = False
        self.slowest_read_s = 0.0

    def read(self, address: int, size: int) -> bytes:
        """As much as is mapped. It holds the target's memory map meanwhile, and can hang on it."""
        pieces = []
        for start in range(address, address + size, _PAGE):
            pieces.append(self._read_page(start, min(_PAGE, address + size - start)))
            if len(pieces[-1]) < _PAGE:
                break
        return b"".join(pieces)

    def _read_page(self, address: int, size: int) -> bytes:
        vectors = self._vectors
        vectors[1] = vectors[3] = size
        vectors[2] = address
        began = time.monotonic()
        count = _readv(self._pid, self._local, 1, self._local + 16, 1, 0)
        if (took := time.monotonic() - began) > self.slowest_read_s:
            self.slowest_read_s = took
        if count < 0:
            self.denied |= ctypes.get_errno() == errno.EPERM
            return b""
        return self._buffer.raw if count == _PAGE else self._buffer.raw[:count]

    def words(self) -> ReadWord:
        """A reader that fetches only the pages asked for, so that untouched buffers on a stack stay untouched."""
        pages: dict[int, bytes] = {}

        def word(address: int) -> int | None:
            offset = address & 4095
            page = pages.get(address - offset)
            if page is None:
                page = pages[address - offset] = self._read_page(address - offset, _PAGE)
            if offset + 8 > len(page):
                page, offset = self.read(address, 8), 0
                if len(page) < 8:
                    return None
            value: int = _WORD(page, offset)[0]
            return value

        return word


def copied_words(base: int, copy: bytes) -> ReadWord:
    """A reader over a copy of the memory from `base` on."""
    last = len(copy) - 8

    def word(address: int) -> int | None:
        return _WORD(copy, address - base)[0] if 0 <= address - base <= last else None

    return word
