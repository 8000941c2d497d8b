"""The box's CPU, memory, swap, network and I/O pressure."""

import os
import re
import time

from ...model.sample import HostReading
from ...system.procfs import PAGE_BYTES, read_short, read_text
from ..source import Source

_PRESSURE = re.compile(rb"total=(\d+)")
_LINK = re.compile(r"^ *(?!lo:)\S+: *(\d+)(?: +\d+){7} +(\d+)", re.MULTILINE)
_IDLE, _IOWAIT, _STOLEN = 3, 4, 7


def read_host() -> HostReading:
    # In hundredths of a second. The guests' columns, which follow, are also in the user's time.
    cpu = [int(time) for time in read_short("/proc/stat").split(maxsplit=_STOLEN + 2)[1 : _STOLEN + 2]] or [0] * 8
    memory, paging = f"\n{read_text('/proc/meminfo')}", read_text("/proc/vmstat")
    waiting = [int(total) for total in _PRESSURE.findall(read_short("/proc/pressure/io"))]
    some, full = waiting if len(waiting) == 2 else (None, None)
    links, swap = _LINK.findall(read_text("/proc/net/dev")), _pair(memory, "SwapFree:", "SwapTotal:", 1024)
    return HostReading(
        time.monotonic(),
        os.uname().nodename,
        os.cpu_count() or 1,
        sum(cpu) - cpu[_IDLE] - cpu[_IOWAIT],
        sum(cpu),
        some,
        full,
        _pair(memory, "MemAvailable:", "MemTotal:", 1024),
        swap and (swap[1] - swap[0], swap[1]),
        _pair(paging, "pswpin", "pswpout", PAGE_BYTES),
        (sum(int(received) for received, _ in links), sum(int(sent) for _, sent in links)),
        cpu[_STOLEN],
        _figure(paging, "oom_kill"),
    )


def _figure(table: str, name: str) -> int | None:
    found = table.partition(f"\n{name} ")[2].split(maxsplit=1)
    return int(found[0]) if found else None


def _pair(table: str, first: str, second: str, unit: int) -> tuple[int, int] | None:
    one, other = _figure(table, first), _figure(table, second)
    return None if one is None or other is None else (one * unit, other * unit)


SOURCE = Source("the host", lambda _: lambda: [read_host()])
