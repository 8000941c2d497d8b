"""States of a server in which ptrace does lasting harm."""

import re
import time

from ....model.text import counted
from ....system.procfs import list_directory, read_link, read_text, status_field
from ...process.kernel_state import runs_of, thread_states
from ...process.target import Target
from ...process.throttling_bug import throttling_hazard
from ..symbols.elf import Elf

_STUCK_S = 0.3
# The io_uring completion thread of early releases exits on EINTR. This is the oldest series seen to survive it.
_SAFE_MARIADB = (10, 11)
_MARIADB_VERSION = re.compile(rb"\0(\d+)\.(\d+)\.\d+(?:-\d+)?-MariaDB")


def ptrace_hazard(target: Target) -> str | None:
    if stuck := _stuck_threads(target):
        return (
            f"process {target.pid} has {counted(stuck, 'thread')} stuck in D state, where the dumper would hang "
            "with the other threads stopped"
        )
    if read_text("comm", target.directory) in ("mariadbd", "mysqld") and _uses_io_uring(target):
        version = _mariadb_version(target)
        if version is None or version < _SAFE_MARIADB:
            return "this may be a MariaDB older than 10.11 that uses io_uring, whose I/O can hang for good after a stop"
    return throttling_hazard(target.pid)


def tracer_of(target: Target) -> int:
    return int(next(iter(status_field(read_text("status", target.directory), "TracerPid")), 0))


def _stuck_threads(target: Target) -> int:
    """Brief D states are part of normal I/O. A stuck thread does not run at all between two looks."""
    waiting = {tid: runs_of(target, tid) for tid, _, state in thread_states(target) if state == "D"}
    if waiting:
        time.sleep(_STUCK_S)
    return sum(
        state == "D" and runs_of(target, tid) == waiting[tid] for tid, _, state in thread_states(target, waiting)
    )


def _uses_io_uring(target: Target) -> bool:
    descriptors = list_directory(f"/proc/{target.pid}/fd")
    return any(read_link(f"fd/{name}", target.directory) == "anon_inode:[io_uring]" for name in descriptors)


def _mariadb_version(target: Target) -> tuple[int, int] | None:
    """Read from the binary, since the server may not answer."""
    elf = Elf.open("exe", target.directory)
    if elf is None:
        return None
    try:
        match = _MARIADB_VERSION.search(b"\0" + elf.contents(elf.section(".rodata")))
    finally:
        elf.close()
    return match and (int(match[1]), int(match[2]))
