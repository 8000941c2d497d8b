"""The box's CPU use and I/O pressure."""

import os
import re
import time

from ...model.sample import HostReading
from ...system.procfs import read_short

_PRESSURE = re.compile(rb"total=(\d+)")


def read_host() -> HostReading:
    ticks = [int(word) for word in read_short("/proc/stat").partition(b"\n")[0].split()[1:9]]
    waiting = [int(total) for total in _PRESSURE.findall(read_short("/proc/pressure/io"))]
    some, full = waiting if len(waiting) == 2 else (None, None)
    busy = sum(ticks) - sum(ticks[3:5])  # Less idle and iowait.
    return HostReading(time.monotonic(), os.uname().nodename, os.cpu_count() or 1, busy, sum(ticks), some, full)
