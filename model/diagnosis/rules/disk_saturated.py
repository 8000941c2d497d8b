"""A device past its knee, where more requests only wait longer, while the server depends on it."""

from ...disks.baseline import PROVISIONAL
from ...disks.device import Disk
from ...text import number
from .. import wording
from ..facts import Facts
from ..finding import Finding, Rank


def saturated_disk(facts: Facts) -> Disk | None:
    return next((disk for disk in reversed(facts.server_disks) if disk.state == "saturated"), None)


def check(facts: Facts) -> Finding | None:
    disk = saturated_disk(facts)
    if disk is None or disk.saturation is None:
        return None
    if facts.has_scan and not (facts.blocked or facts.activity.running or facts.lost_progress):
        return None  # The server is not waiting for it.
    saturation, rates = disk.saturation, disk.rates
    origin = "the average since boot, so provisional" if saturation.source == PROVISIONAL else saturation.source
    evidence = [
        f"Queue {number(rates.queue)} at {number(rates.iops)} requests a second: they take "
        f"{number(saturation.ratio * saturation.baseline_ms)} ms against {number(saturation.baseline_ms)} ms ({origin})."
    ]
    if disk.knee:
        evidence.append(f"Its throughput stops growing at a queue of {disk.knee[0]} to {disk.knee[1]}.")
    own = facts.tick.process.io_bytes_per_s
    share = min(1.0, own / rates.bytes_per_s) if own is not None and rates.bytes_per_s else None
    if share is not None:
        evidence.append(f"The server makes at most {share:.0%} of its traffic.")
    by_others = share is not None and share < 0.5
    return Finding(
        "disk_saturated",
        Rank.DISK_TAKEN_BY_OTHERS if by_others else Rank.DISK_FILLED_BY_SERVER,
        f"Device {wording.device(disk)} is saturated{' by other processes' if by_others else ''}: "
        f"requests take {saturation.ratio:.0f} times as long as when it is unloaded.",
        (*evidence, *wording.blocked_threads(facts.blocked), *facts.common_evidence()),
        "Find the other process with `pidstat -d 1` or `iotop`, and slow it or move it."
        if by_others
        else "Cut the server's I/O (large scans, a small buffer pool, a high innodb_io_capacity), or use a faster device.",
        facts.held_threads,
    )
