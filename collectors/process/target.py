"""A handle on one process that can never come to mean another."""

import os
from collections.abc import Collection

from ...model.errors import DbtopError
from ...system.procfs import read_link, read_short, read_text, split_stat, status_field
from .throttling_bug import throttling_hazard

_START_TIME = 19


class TargetGone(DbtopError):
    def __init__(self, pid: int) -> None:
        super().__init__(f"Process {pid} is not running. Check the pid with `pgrep -a 'mysqld|mariadbd'`.")


def start_time(pid: int) -> int | None:
    """With the pid, this identifies a process for good. None if there is no such live process."""
    fields = split_stat(read_short(f"/proc/{pid}/stat"))[1]
    if not fields or (fields[0] in (b"Z", b"X") and fields[17] == b"1"):
        return None
    return int(fields[_START_TIME])


class Target:
    """Reads go through an open /proc directory, so they fail once the process has gone, even if its pid is reused."""

    def __init__(self, pid: int, started: int | None = None) -> None:
        try:
            self.directory = os.open(f"/proc/{pid}", os.O_RDONLY | os.O_DIRECTORY)
        except OSError:
            raise TargetGone(pid) from None
        self.pid = pid
        self.started = start_time(pid)
        if self.started is None or started not in (None, self.started):
            self.close()
            raise TargetGone(pid)
        self.is_namespaced = len(status_field(read_text("status", self.directory), "NSpid")) > 1
        self.syscall_hazard = throttling_hazard(pid)
        """Why no thread's `syscall` file may be read."""
        self._outer_tids: dict[int, int] = {}

    def close(self) -> None:
        os.close(self.directory)

    def tids(self) -> list[int]:
        if start_time(self.pid) != self.started:
            raise TargetGone(self.pid)
        self.syscall_hazard = throttling_hazard(self.pid)  # A quota can come at any time.
        try:
            tasks = os.open("task", os.O_RDONLY | os.O_DIRECTORY, dir_fd=self.directory)
            try:
                return [int(name) for name in os.listdir(tasks)]
            finally:
                os.close(tasks)
        except (FileNotFoundError, ProcessLookupError):
            raise TargetGone(self.pid) from None

    def read(self, tid: int, name: str) -> bytes:
        return read_short(f"task/{tid}/{name}", self.directory)

    def executable(self) -> str | None:
        path = read_link("exe", self.directory)
        return path and path.removesuffix(" (deleted)")

    def inner_tid(self, tid: int) -> int | None:
        if not self.is_namespaced:
            return None
        ids = status_field(read_text(f"task/{tid}/status", self.directory), "NSpid")
        return int(ids[-1]) if ids else None

    def outer_tids(self, inner: Collection[int]) -> dict[int, int]:
        """Our ids for the threads that the process knows by these."""
        if not self.is_namespaced:
            return {tid: tid for tid in inner}
        if not self._outer_tids.keys() >= set(inner):
            known = {outer: tid for tid, outer in self._outer_tids.items()}
            self._outer_tids = {known.get(outer) or self.inner_tid(outer) or 0: outer for outer in self.tids()}
        return {tid: self._outer_tids[tid] for tid in inner if tid in self._outer_tids}
