"""Real devices under fio, with iostat as the oracle."""

import contextlib
import functools
import json
import os
import subprocess
import time

import pytest

from lab.disks import LoopDisk, fio_command
from lab.needs import tool, until
from lab.programs import running
from lab.watching import watching

NO_SERVER = ("--no-defaults", "-S", "/nonexistent/socket")
IOSTAT_NAMES = {
    "util_pct": "util", "queue": "aqu-sz", "read_iops": "r/s", "write_iops": "w/s", "read_await_ms": "r_await",
    "write_await_ms": "w_await", "flush_iops": "f/s", "flush_await_ms": "f_await",
}  # fmt: skip


def disk_in(record, disk):
    return next(found for found in record["disks"] if found["name"] == disk.name)


def on_a_shared_disk(test):
    """Other machines load the disk below at times. A fault of dbtop's fails every try."""

    @functools.wraps(test)
    def tried_thrice():
        os.sync()
        for _ in range(2):
            with contextlib.suppress(AssertionError):
                return test()
        return test()

    return tried_thrice


@on_a_shared_disk
def test_figures_agree_with_iostat():
    with LoopDisk(400, direct=True) as disk:
        subprocess.run(fio_command(disk.mount / "file", 1, "--create_only=1"), check=True)
        load = fio_command(disk.mount / "file", 8, "--rate_iops=2000,1000", "--fsync=50", mode="randrw")
        with running(*load), watching(*NO_SERVER, "--interval", 5) as watcher:
            # Both windows start at dbtop's first record, and last five seconds.
            first = watcher.first(bool, "the first record")
            command = [tool("iostat"), "-dxy", "-o", "JSON", disk.name, "5", "1"]
            theirs = json.loads(subprocess.check_output(command))["sysstat"]["hosts"][0]["statistics"][0]["disk"][0]
            ours = disk_in(watcher.first(bool, "the second record", first["arrived"]), disk)
    assert ours["read_iops"] > 100
    for name, column in IOSTAT_NAMES.items():
        assert ours[name] == pytest.approx(theirs[column], rel=0.1, abs=0.02), (name, ours, theirs)
    assert ours["read_bytes_per_s"] == pytest.approx(theirs["rkB/s"] * 1024, rel=0.05)


@on_a_shared_disk
def test_a_sweep_of_queue_depths_shows_a_knee_and_saturation():
    with LoopDisk(400, direct=True) as disk, watching(*NO_SERVER, "--interval", 0.5) as watcher:
        subprocess.run(fio_command(disk.mount / "file", 1, "--create_only=1"), check=True)
        seen = {}
        for depth in (1, 4, 16, 64, 256):
            with running(*fio_command(disk.mount / "file", depth)):
                time.sleep(2.5)
                ticks = [disk_in(record, disk) for record in watcher.records[-3:]]
                seen[depth] = sorted(ticks, key=lambda tick: tick["read_await_ms"] or 0)[1]
    assert (seen[1]["state"], seen[256]["state"]) == ("ok", "saturated")
    assert seen[1]["read_saturation"] == pytest.approx(1, abs=0.5)
    assert seen[256]["read_baseline_source"] == "learned"
    assert seen[256]["read_await_ms"] > 4 * seen[4]["read_await_ms"]
    assert seen[256]["read_iops"] < 3 * seen[16]["read_iops"]


def test_a_device_that_is_plugged_in_and_then_hangs():
    with watching(*NO_SERVER) as watcher:
        until(lambda: watcher.records, "the first record")
        with LoopDisk(600) as outer, LoopDisk(300, parent=outer.mount) as inner:
            with running(*fio_command(inner.mount / "file", 8, "--rate_iops=500", mode="randwrite", size="16M")):
                watcher.first(lambda r: any(d["name"] == inner.name and d["write_iops"] for d in r["disks"]), "writes")
                with outer.frozen():
                    frozen_at = time.time()
                    record = watcher.first(lambda r: disk_in(r, inner)["state"] == "hung", "the hang")
            assert record["time"] - frozen_at <= 3
            assert disk_in(record, inner)["write_await_ms"] is None
        watcher.first(lambda r: inner.name not in [d["name"] for d in r["disks"]], "the device to go")
    assert record["server"]["state"] == "absent"
