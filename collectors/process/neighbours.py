"""The other processes on the box that take the most CPU, I/O and memory."""

import os
import time
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from ...model.sample import Neighbour, NeighboursReading
from ...system.procfs import (
    age_seconds,
    cpu_seconds,
    io_bytes,
    list_directory,
    read_link,
    read_short,
    resident_bytes,
    split_stat,
)
from ..source import Context, Read, Source
from .privileges import TRACING, holds, how_to_allow

_KERNEL_THREAD = 0x200000  # Its work is done for some process, which would be counted twice.
_COMPARABLE_S = 30.0
_MOST = 3
_FIGURES = ("cores", "io_bytes_per_s", "resident_bytes")


class _Totals(NamedTuple):
    name: str
    cpu_s: float
    io_bytes: int
    resident_bytes: int
    age_s: int


class NeighboursReader:
    """Gives rates, and only the largest: every process's counters would swell a recording."""

    def __init__(self) -> None:
        self._last: tuple[float, dict[tuple[int, bytes], _Totals]] = (0.0, {})

    def read(self, server: int) -> NeighboursReading | None:
        """None on a first look."""
        then, before = self._last
        at, totals = self._last = time.monotonic(), _all_totals(server)
        if not before or at - then > _COMPARABLE_S:
            return None
        by_name: dict[str, list[Neighbour]] = {}
        for key, new in totals.items():
            if old := before.get(key):
                cores, moved = (new.cpu_s - old.cpu_s) / (at - then), (new.io_bytes - old.io_bytes) / (at - then)
                neighbour = Neighbour(key[0], new.name, cores, moved, new.resident_bytes, age_s=new.age_s)
                by_name.setdefault(new.name, []).append(neighbour)
        groups = list(map(_summed, by_name.values()))
        largest = (sorted(groups, key=attrgetter(figure), reverse=True)[:_MOST] for figure in _FIGURES)
        busiest = tuple(dict.fromkeys(neighbour for top in largest for neighbour in top))
        note = None if all(map(holds, TRACING)) else f"Other users' I/O is hidden. {how_to_allow(*TRACING)}"
        return NeighboursReading(at, busiest, note)


def _summed(alike: list[Neighbour]) -> Neighbour:
    """Only those that work are counted, unless none does."""
    busiest = max(alike, key=attrgetter("io_bytes_per_s", "cores", "resident_bytes"))
    cores, moved, resident = (sum(map(attrgetter(figure), alike)) for figure in _FIGURES)
    working = sum(bool(each.cores or each.io_bytes_per_s) for each in alike)
    return Neighbour(busiest.pid, busiest.name, cores, moved, resident, working or len(alike), busiest.age_s)


def _all_totals(server: int) -> dict[tuple[int, bytes], _Totals]:
    """By pid and start time."""
    totals = {}
    for pid in map(int, filter(str.isdigit, list_directory("/proc"))):
        name, fields = split_stat(read_short(f"/proc/{pid}/stat"))
        if fields and pid != server and not int(fields[6]) & _KERNEL_THREAD and not _is_dbtops(pid, int(fields[1])):
            moved = io_bytes(f"/proc/{pid}/io") or 0
            age_s = round(age_seconds(fields))
            totals[pid, fields[19]] = _Totals(name, cpu_seconds(fields), moved, resident_bytes(fields), age_s)
    return totals


def _is_dbtops(pid: int, parent: int) -> bool:
    """Its sampler and its writer run the same Python."""
    return os.getpid() in (pid, parent) and read_link(f"/proc/{pid}/exe") == read_link("/proc/self/exe")


def _start(context: Context) -> Read:
    reader = NeighboursReader()

    def read() -> Iterator[NeighboursReading | None]:
        if server := context.locator.locate().process:
            yield reader.read(server.pid)

    return read


SOURCE = Source("other processes", _start, share=0.02, is_wanted=lambda plan: plan.neighbours)
