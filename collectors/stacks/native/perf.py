"""One-shot perf events: the kernel copies a running thread's registers and stack from a timer interrupt."""

import ctypes
import errno
import fcntl
import mmap
import os
import random
import struct
from typing import NamedTuple

_PERF_EVENT_OPEN = 298
_IOC_REFRESH, _IOC_PERIOD = 0x2402, 0x40082404
_SHORTEST_PERIOD = struct.pack("<Q", 10_000)
_CLOSE_ON_EXEC = 8
_SOFTWARE, _TASK_CLOCK, _DUMMY = 1, 1, 9
_DISABLED, _EXCLUDE_KERNEL, _EXCLUDE_HYPERVISOR = 1, 1 << 5, 1 << 6
_REGISTERS_AND_STACK = 1 << 12 | 1 << 13
_RECORD_SAMPLE, _ABI_64 = 9, 2
_PAGE = 4096
RING_BYTES = 17 * _PAGE
_STACK_BYTES = 65_000 & ~7  # A record's size is 16 bits.
_DATA_HEAD = 1024
# perf's order (ax bx cx dx si di bp sp ip, then r8 to r15) as DWARF numbers.
_REGISTERS = (0, 3, 2, 1, 4, 5, 6, 7, 16, *range(8, 16))
_REGISTER_MASK = 0x1FF | 0xFF << 16
_ATTRIBUTES = struct.Struct("<IIQQQQQII24xQI4x")
_SAMPLE = struct.Struct(f"<IHHQ{len(_REGISTERS)}QQ")

_syscall = ctypes.CDLL(None, use_errno=True).syscall
_syscall.restype = ctypes.c_long
_syscall.argtypes = (ctypes.c_long, ctypes.c_char_p, ctypes.c_long, ctypes.c_long, ctypes.c_long, ctypes.c_long)


class Capture(NamedTuple):
    registers: dict[int, int]
    stack: bytes
    """From rsp upwards, as far as the first page that is not in memory."""

    @property
    def hole(self) -> int | None:
        """Where the copy ended early."""
        return self.registers[7] + len(self.stack) if len(self.stack) < _STACK_BYTES - _PAGE else None


def _open(tid: int, event: int, period_ns: int, flags: int) -> int:
    fields = (_SOFTWARE, _ATTRIBUTES.size, event, period_ns, _REGISTERS_AND_STACK, 0, flags, 1, 0)
    attributes = _ATTRIBUTES.pack(*fields, _REGISTER_MASK, _STACK_BYTES)
    descriptor: int = _syscall(_PERF_EVENT_OPEN, attributes, tid, -1, -1, _CLOSE_ON_EXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor


class Shot:
    """An armed event. It fires once, after the thread has had a little more CPU time."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        try:
            # mmap.mmap keeps a duplicate, so each shot costs two descriptors.
            self._ring = mmap.mmap(descriptor, RING_BYTES)
            fcntl.ioctl(descriptor, _IOC_REFRESH, 1)
        except OSError:
            os.close(descriptor)
            raise

    def hurry(self) -> None:
        """Makes it fire as soon as the thread next runs."""
        fcntl.ioctl(self.descriptor, _IOC_PERIOD, _SHORTEST_PERIOD)

    def close(self) -> None:
        self._ring.close()
        os.close(self.descriptor)

    def capture(self) -> Capture | None:
        """None until it has fired, and for a thread with no 64-bit user side."""
        ring, at = self._ring, _PAGE
        end = _PAGE + min(struct.unpack_from("<Q", ring, _DATA_HEAD)[0], RING_BYTES - _PAGE)
        while at + _SAMPLE.size <= end:
            kind, _, size, abi, *values, room = _SAMPLE.unpack_from(ring, at)
            if kind == _RECORD_SAMPLE and abi == _ABI_64:
                stack_at = at + _SAMPLE.size
                copied = struct.unpack_from("<Q", ring, stack_at + room)[0] if room else 0
                return Capture(dict(zip(_REGISTERS, values, strict=True)), ring[stack_at : stack_at + copied])
            at += size or end
        return None


class PerfEvents:
    def __init__(self) -> None:
        self.user_mode_only = False
        # The first event after a quiet second costs milliseconds. Holding one keeps the others cheap.
        try:
            self._held: int | None = _open(0, _DUMMY, 0, _DISABLED | _EXCLUDE_KERNEL | _EXCLUDE_HYPERVISOR)
        except OSError:
            self._held = None

    def arm(self, tid: int, *, soon: bool = False) -> Shot:
        """Raises OSError: ESRCH for a thread that has ended, EPERM from mmap once locked memory runs out.

        `soon` is for a stack that must still belong to a short statement.
        """
        if not self.user_mode_only:
            try:
                # A fixed period would keep landing on the same phase of a short burst.
                period_ns = random.randint(100_000, 1_000_000) // (5 if soon else 1)
                return Shot(_open(tid, _TASK_CLOCK, period_ns, _DISABLED))
            except OSError as error:
                if error.errno != errno.EACCES:
                    raise
                self.user_mode_only = True
        # This timer repeats until it lands in user mode, and a shorter one slows a thread that is busy in the kernel.
        flags = _DISABLED | _EXCLUDE_KERNEL | _EXCLUDE_HYPERVISOR
        return Shot(_open(tid, _TASK_CLOCK, random.randint(250_000, 1_000_000), flags))
