"""dbtop's p50 and p99 of this machine's disk against fio's, and what tracing costs."""

import itertools
import math
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import psutil
from measure import print_table

from dbtop.collectors.disks.block_events import BlockEvents
from dbtop.collectors.disks.thinning import Traffic, thinning_for
from lab.disks import fio_command
from lab.programs import NO_SERVER, running
from lab.tails import fio, percentiles_of, seen_during
from lab.watching import watching

PAIRS, WINDOW_S, SETTLING_S = 700, 0.06, 0.03


def accuracy(path: str, name: str, _: str) -> None:
    rows = []
    for depth, direction in itertools.product((1, 64, 256), ("read", "write")):
        # With small requests the queue is fio's own: it times what has ended, and waits for it to collect.
        load = partial(fio, path, depth, 10, f"rand{direction}", f"--bs={16 if depth == 1 else 128}k")
        theirs, ours, _ = seen_during(name, direction, load)
        rows.append([f"{depth}, {direction}s", round(theirs["iops"]), *ours, *percentiles_of(theirs)])
    head = ["Queue", "Requests/s", "dbtop's p50, ms", "p99", "fio's p50", "p99"]
    print_table("Percentiles", head, [[round(c, 3) if isinstance(c, float) else c for c in row] for row in rows])


def own_cpu_pct(*flags: str) -> float:
    with watching(*NO_SERVER, *flags) as watcher:
        time.sleep(3)
        clock, began = ~watcher.process.pid << 3 | 2, time.monotonic()
        before = time.clock_gettime(clock)
        time.sleep(15)
        return 100 * (time.clock_gettime(clock) - before) / (time.monotonic() - began)


def rate_of(name: str) -> float:
    time.sleep(SETTLING_S)  # Switching a tracepoint on or off patches the kernel, which dbtop does once.
    before, began = psutil.disk_io_counters(perdisk=True)[name].read_count, time.monotonic()
    time.sleep(WINDOW_S)
    return (psutil.disk_io_counters(perdisk=True)[name].read_count - before) / (time.monotonic() - began)


def traced_rate_of(name: str, condition: str) -> float:
    with closing(BlockEvents()) as events:
        events.listen(condition)
        return rate_of(name)


def cost(path: str, name: str, number: str) -> None:
    """The device's rate drifts by far more than tracing costs, so short windows take turns within one run of fio."""
    major, minor = map(int, number.split(":"))
    rows = []
    for depth in (1, 64):
        with running(*fio_command(path, depth)):
            cpu_pct, usual = own_cpu_pct() - own_cpu_pct("--sample-rate=0"), round(rate_of(name))
            condition = thinning_for({major << 20 | minor: Traffic(usual, 32 * usual)}, 1200).condition
            bare, traced = [], []
            for _ in range(PAIRS):
                for is_traced in random.sample((False, True), 2):
                    if is_traced:
                        traced.append(traced_rate_of(name, condition))
                    else:
                        bare.append(rate_of(name))
        rate = statistics.mean(bare)
        kept = [100 + 100 * (ours - theirs) / rate for ours, theirs in zip(traced, bare, strict=True)]
        margin = 1.96 * statistics.stdev(kept) / math.sqrt(PAIRS)
        rows.append([depth, round(rate), f"{cpu_pct:.2f}%", f"{statistics.mean(kept):.1f}% ± {margin:.1f}"])
    print_table("Cost", ["Queue", "Requests/s", "Of a core", "fio's rate kept, at 95% confidence"], rows)


def main() -> None:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        path, device = f"{folder}/file", os.stat(folder).st_dev
        subprocess.run(["dd", "if=/dev/urandom", f"of={path}", "bs=1M", "count=256", "conv=fsync", "status=none"])
        place = Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}").resolve()
        disk = place.parent if (place / "partition").exists() else place
        for part in (accuracy, cost):
            if not sys.argv[1:] or part.__name__ in sys.argv:
                part(path, disk.name, (disk / "dev").read_text().strip())


if __name__ == "__main__":
    main()
