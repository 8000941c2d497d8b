"""The box's CPU, memory, swap, network and I/O pressure."""

import os
import re
import time
import warnings

import psutil

from ...model.sample import HostReading
from ...system.procfs import read_short, read_text
from ..source import Source

_PRESSURE = re.compile(rb"total=(\d+)")
_OOM_KILLS = re.compile(r"\noom_kill (\d+)")

warnings.filterwarnings("ignore", ".*memory stats couldn't be determined", RuntimeWarning)  # Some containers.


def read_host() -> HostReading:
    cpu, memory, swap = psutil.cpu_times(), psutil.virtual_memory(), psutil.swap_memory()
    total_s = sum(cpu) - cpu.guest - cpu.guest_nice  # Those are also in the user's time.
    waiting = [int(total) for total in _PRESSURE.findall(read_short("/proc/pressure/io"))]
    some, full = waiting if len(waiting) == 2 else (None, None)
    links = [link for name, link in psutil.net_io_counters(pernic=True, nowrap=False).items() if name != "lo"]
    return HostReading(
        time.monotonic(),
        os.uname().nodename,
        os.cpu_count() or 1,
        round(100 * (total_s - cpu.idle - cpu.iowait)),
        round(100 * total_s),
        some,
        full,
        (memory.available, memory.total),
        (swap.used, swap.total),
        (swap.sin, swap.sout),
        (sum(link.bytes_recv for link in links), sum(link.bytes_sent for link in links)),
        round(100 * cpu.steal),
        next((int(count) for count in _OOM_KILLS.findall(read_text("/proc/vmstat"))), None),
    )


SOURCE = Source("the host", lambda _: lambda: [read_host()])
