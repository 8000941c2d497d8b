"""A tick's cost by the number of devices, and the screen with 5,000 connections and 500 busy devices."""

import statistics
import tempfile
import time
from pathlib import Path

from measure import print_table, tree_usage

from dbtop.collectors.disks.diskstats import DiskReader
from dbtop.export.records import record_json
from dbtop.model.step import State, step
from dbtop.model.streams import Sample, streams_of
from lab.disks import busy_devices
from lab.servers import Server
from lab.synthetic import INTEL_750, reading_second, running_totals
from lab.terminal import terminal


def tick_ms(devices: int) -> float:
    """Parsing, the model and JSON, with every device busy."""
    state, times = State(), []
    with tempfile.TemporaryDirectory() as root:
        Path(root, "proc").mkdir()
        reader = DiskReader(root)
        for at, totals in enumerate(running_totals([reading_second(*INTEL_750[16])] * 15)):
            Path(root, "proc/diskstats").write_text(
                "".join(f"8 {n} d{n} {' '.join(map(str, totals))}\n" for n in range(devices))
            )
            began = time.process_time()
            state, tick, _ = step(state, Sample(at, at, streams_of([reader.read()])))
            record_json(tick)
            times.append(time.process_time() - began)
    return statistics.median(times) * 1000


def crowded_screen() -> list[list[str]]:
    options = ["--max-connections=6000", "--open-files-limit=20000"]
    with Server("mysql-8.4", *options) as server, busy_devices(500), terminal(160, 50) as screen:
        for _ in range(5000):
            server.session()
        screen.run(*server.flags)
        screen.shows("more busy devices")
        time.sleep(5)
        pid = screen.processes()[0].pid
        before = tree_usage(pid)
        time.sleep(10)
        after = tree_usage(pid)
    return [[f"{(after[0] - before[0]) * 10:.1f}%"]]


def main() -> None:
    costs = {count: tick_ms(count) for count in (250, 500, 1000, 2000)}
    rows = [[count, f"{ms:.0f} ms", f"{1000 * ms / count:.0f} µs"] for count, ms in costs.items()]
    print_table("A tick", ["Busy devices", "CPU", "For each"], rows)
    print_table(
        "5,000 connections and 500 busy devices",
        ["CPU, overview"],
        crowded_screen(),
    )


if __name__ == "__main__":
    main()
