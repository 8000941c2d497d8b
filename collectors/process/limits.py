"""The server's limits on CPU, memory, tasks and descriptors, and whether its cgroup is frozen."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress

from ...model.limits import CPU, FILES, MEMORY, TASKS, Limit, LimitsReading
from ...system.procfs import decode, list_directory, read_short, read_text
from ..source import CALM_S, Context, Read, Source
from .cgroups import Cgroups

_UNLIMITED = 1 << 60
_OPEN_FILES = re.compile(r"^Max open files +(\d+)", re.MULTILINE)
_RECOUNT_S, _FEW_FILES = 10.0, 500


class LimitsReader:
    def __init__(self, root: str = "") -> None:
        self._root = root
        self._counted = (0.0, 0)

    def read(self, pid: int) -> LimitsReading:
        groups = Cgroups(pid, self._root)
        limits = (*_cpu(groups), *_memory(groups), *_tasks(groups), *self._files(pid))
        folders = (os.path.dirname(limit.file) for limit in limits if limit.file.endswith("limit_in_bytes"))
        is_out_of_memory = any(_keyed(f"{folder}/memory.oom_control").get("under_oom") for folder in folders)
        return LimitsReading(time.monotonic(), limits, next(_frozen(groups), None), is_out_of_memory)

    def _files(self, pid: int) -> Iterator[Limit]:
        file = f"{self._root}/proc/{pid}/limits"
        if (most := _OPEN_FILES.search(read_text(file))) and (used := self._descriptors(pid)):
            yield Limit(FILES, int(most[1]), file, used)

    def _descriptors(self, pid: int) -> int:
        folder = f"{self._root}/proc/{pid}/fd"
        with suppress(OSError):
            if count := os.stat(folder).st_size:  # Since Linux 6.2.
                return count
        if time.monotonic() >= self._counted[0] or self._counted[1] < _FEW_FILES:
            self._counted = time.monotonic() + _RECOUNT_S, len(list_directory(folder))
        return self._counted[1]


def _number(path: str) -> int | None:
    text = read_short(path).strip()
    return int(text) if text.isdigit() and int(text) < _UNLIMITED else None


def _keyed(path: str) -> dict[str, int]:
    pairs = (line.split() for line in decode(read_short(path)).splitlines())
    return {pair[0]: int(pair[1]) for pair in pairs if len(pair) == 2 and pair[1].isdigit()}


def _cpu(groups: Cgroups) -> Iterator[Limit]:
    for file, cores in groups.cpu_quotas():
        stat = _keyed(f"{os.path.dirname(file)}/cpu.stat")
        stopped_ms = stat.get("throttled_usec", stat.get("throttled_time", 0) // 1000) // 1000
        totals = {"hits": stat.get("nr_throttled", 0), "periods": stat.get("nr_periods", 0), "stopped_ms": stopped_ms}
        yield Limit(CPU, cores, file, None, totals)


def _memory(groups: Cgroups) -> Iterator[Limit]:
    for folder in groups.folders(""):
        for name in ("high", "max"):
            if most := _number(file := f"{folder}/memory.{name}"):
                totals = {"hits": _keyed(f"{folder}/memory.events").get(name, 0), **_refaults(folder)}
                yield Limit(MEMORY, most, file, _number(f"{folder}/memory.current"), totals)
    for folder in groups.folders("memory"):
        if most := _number(file := f"{folder}/memory.limit_in_bytes"):
            # The limit on memory and swap together is tried first, and Kubernetes makes the two equal.
            hits = sum(_number(f"{folder}/memory.{name}") or 0 for name in ("failcnt", "memsw.failcnt"))
            totals = {"hits": hits, **_refaults(folder)}
            yield Limit(MEMORY, most, file, _number(f"{folder}/memory.usage_in_bytes"), totals)


def _refaults(folder: str) -> dict[str, int]:
    """Pages that are read again soon after they were evicted. Older kernels have no such count in v1."""
    stat = _keyed(f"{folder}/memory.stat")
    counts = [count for name, count in stat.items() if name.startswith("workingset_refault")]
    return {"refaults": sum(counts)} if counts else {}


def _tasks(groups: Cgroups) -> Iterator[Limit]:
    for folder in (*groups.folders(""), *groups.folders("pids")):
        if most := _number(file := f"{folder}/pids.max"):
            totals = {"hits": _keyed(f"{folder}/pids.events").get("max", 0)}
            yield Limit(TASKS, most, file, _number(f"{folder}/pids.current"), totals)


def _frozen(groups: Cgroups) -> Iterator[str]:
    yield from (file for folder in groups.folders("") if _number(file := f"{folder}/cgroup.freeze"))
    for folder in groups.folders("freezer"):
        if _number(f"{folder}/freezer.self_freezing"):
            yield f"{folder}/freezer.state"


def _start(context: Context) -> Read:
    reader = LimitsReader()

    def read() -> Iterator[LimitsReading]:
        if process := context.locator.locate().process:
            yield reader.read(process.pid)

    return read


SOURCE = Source("the server's limits", _start, calm_every_s=CALM_S)
