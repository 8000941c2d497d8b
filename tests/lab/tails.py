"""dbtop's percentiles of a device's latency, and those of fio."""

import json
import statistics
import subprocess
import time

from .disks import fio_command
from .programs import NO_SERVER
from .watching import watching

SHARES = (50, 99)


def fio(path, depth, seconds, mode="randread", *more):
    """Its figures for that direction."""
    command = fio_command(path, depth, *more, mode=mode, seconds=seconds)
    command.remove("--output=/dev/null")
    report = subprocess.check_output([*command, "--output-format=json"], start_new_session=True)
    return json.loads(report)["jobs"][0][mode.removeprefix("rand")]


def percentiles_of(figures):
    return [figures["clat_ns"]["percentile"][f"{share:.6f}"] / 1e6 for share in SHARES]


def seen_during(name, direction, work, *flags):
    """What `work` returns, the median of each percentile over its whole ticks, and those ticks' records."""
    with watching(*NO_SERVER, *flags) as watcher:
        watcher.first(bool, "the first record")
        began = time.time()
        result = work()
        ended = time.time()
    records = [record for record in watcher.records if began + record["interval_s"] < record["time"] < ended]
    disks = [disk for record in records for disk in record["disks"] if disk["name"] == name]
    known = [disk for disk in disks if disk[f"{direction}_p99_ms"]]
    return result, [statistics.median(disk[f"{direction}_p{share}_ms"] for disk in known) for share in SHARES], records
