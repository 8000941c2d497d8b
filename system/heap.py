"""dbtop's own use of the C library's heap."""

import ctypes
from contextlib import suppress

_M_MMAP_THRESHOLD = -3
_LARGE_BLOCK_BYTES = 256 << 10


def return_large_blocks() -> None:
    """Left alone, glibc raises its threshold to the largest freed block, and keeps 30 MiB beside a crowded server."""
    with suppress(AttributeError):  # musl has no mallopt.
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, _LARGE_BLOCK_BYTES)
