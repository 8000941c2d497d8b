"""The system calls in which a database thread can block, and those that dbtop makes without libc's help."""

import ctypes
import os

# Each call's number on x86-64 and on arm64, and whether its first argument is a descriptor.
_CALLS: dict[str, tuple[int | None, int | None, bool]] = {
    "read": (0, 63, True),
    "write": (1, 64, True),
    "open": (2, None, False),
    "close": (3, 57, True),
    "stat": (4, None, False),
    "fstat": (5, 80, True),
    "poll": (7, None, False),
    "lseek": (8, 62, True),
    "mmap": (9, 222, False),
    "mprotect": (10, 226, False),
    "munmap": (11, 215, False),
    "ioctl": (16, 29, True),
    "pread64": (17, 67, True),
    "pwrite64": (18, 68, True),
    "readv": (19, 65, True),
    "writev": (20, 66, True),
    "select": (23, None, False),
    "sched_yield": (24, 124, False),
    "msync": (26, 227, False),
    "madvise": (28, 233, False),
    "pause": (34, None, False),
    "nanosleep": (35, 101, False),
    "connect": (42, 203, True),
    "accept": (43, 202, True),
    "sendto": (44, 206, True),
    "recvfrom": (45, 207, True),
    "sendmsg": (46, 211, True),
    "recvmsg": (47, 212, True),
    "clone": (56, 220, False),
    "vfork": (58, None, False),
    "wait4": (61, 260, False),
    "fcntl": (72, 25, True),
    "flock": (73, 32, True),
    "fsync": (74, 82, True),
    "fdatasync": (75, 83, True),
    "ftruncate": (77, 46, True),
    "rename": (82, None, False),
    "mkdir": (83, None, False),
    "unlink": (87, None, False),
    "rt_sigtimedwait": (128, 137, False),
    "rt_sigsuspend": (130, 133, False),
    "sync": (162, 81, False),
    "futex": (202, 98, False),
    "io_getevents": (208, 4, False),
    "io_submit": (209, 2, False),
    "getdents64": (217, 61, True),
    "restart_syscall": (219, 128, False),
    "clock_nanosleep": (230, 115, False),
    "epoll_wait": (232, None, True),
    "openat": (257, 56, False),
    "newfstatat": (262, 79, False),
    "unlinkat": (263, 35, False),
    "renameat": (264, 38, False),
    "pselect6": (270, 72, False),
    "ppoll": (271, 73, False),
    "sync_file_range": (277, 84, True),
    "epoll_pwait": (281, 22, True),
    "fallocate": (285, 47, True),
    "accept4": (288, 242, True),
    "preadv": (295, 69, True),
    "pwritev": (296, 70, True),
    "io_pgetevents": (333, 292, False),
    "io_uring_enter": (426, 426, True),
    "clone3": (435, 435, False),
}
_OWN = {
    "memfd_create": {"x86_64": 319, "aarch64": 279, "ppc64le": 360, "s390x": 350, "riscv64": 279},
    "setns": {"x86_64": 308, "aarch64": 268, "ppc64le": 350, "s390x": 339, "riscv64": 268},
    "perf_event_open": {"x86_64": 298, "aarch64": 241, "ppc64le": 319, "s390x": 331, "riscv64": 241},
}
_ON_EVERY_CPU = {"fsopen": 430, "fsconfig": 431, "fsmount": 432}
_MACHINE = os.uname().machine
_NAMES = {
    x86 if _MACHINE == "x86_64" else arm: name
    for name, (x86, arm, _) in _CALLS.items()
    if _MACHINE in ("x86_64", "aarch64")
}
TAKES_DESCRIPTOR = frozenset(name for name, call in _CALLS.items() if call[2])
_syscall = ctypes.CDLL(None, use_errno=True).syscall


def system_call(name: str, *arguments: int | bytes) -> int:
    """Raises OSError."""
    number = _ON_EVERY_CPU.get(name) or _OWN[name].get(_MACHINE, -1)
    result: int = _syscall(*(ctypes.c_long(each) if isinstance(each, int) else each for each in (number, *arguments)))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def syscall_name(number: int) -> str | None:
    """None for a thread that is blocked outside any call, as in a page fault."""
    return None if number < 0 else _NAMES.get(number, f"syscall_{number}")
