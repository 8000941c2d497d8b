"""Finding processes by `comm`, which answers even when `cmdline` would hang."""

from typing import NamedTuple

from ...system.procfs import decode, list_directory, read_short, read_text, status_field
from .target import start_time

_COMM_LENGTH = 15


class Process(NamedTuple):
    pid: int
    name: str
    uid: int
    started: int


def describe(pid: int) -> Process | None:
    uids = status_field(read_text(f"/proc/{pid}/status"), "Uid")
    started = start_time(pid)
    return Process(pid, _name(pid), int(uids[1]), started) if uids and started is not None else None


def find_processes(names: tuple[str, ...] | None) -> list[Process]:
    """Oldest first. None finds every process."""
    wanted = names and {name.rpartition("/")[2][:_COMM_LENGTH] for name in names}
    pids = (int(entry) for entry in list_directory("/proc") if entry.isdigit())
    found = (describe(pid) for pid in pids if not wanted or _name(pid) in wanted)
    return sorted(filter(None, found), key=lambda process: (process.started, process.pid))


def _name(pid: int) -> str:
    return decode(read_short(f"/proc/{pid}/comm")).removesuffix("\n")
