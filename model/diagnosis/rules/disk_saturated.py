"""A device past its knee, where more requests only wait longer, while the server depends on it."""

from ...disks.baseline import PROVISIONAL
from ...disks.device import Disk
from ...text import number
from .. import wording
from ..facts import Facts
from ..finding import Finding, Rank

_PAST_MOST_KNEES = 64


def saturated_disk(facts: Facts) -> Disk | None:
    return next((disk for disk in facts.server_disks if disk.state == "saturated"), None)


def _swamped_disk(facts: Facts) -> Disk | None:
    """A long overload swamps the averages since boot, and then only the queue's sheer length gives it away."""
    for disk in facts.server_disks:
        has_baseline = disk.saturation is not None and disk.saturation.source != PROVISIONAL
        if disk.roles and not has_baseline and (disk.rates.queue or 0) >= _PAST_MOST_KNEES:
            return disk
    return None


def check(facts: Facts) -> Finding | None:
    disk = saturated_disk(facts) or _swamped_disk(facts)
    if disk is None or (facts.has_scan and not (facts.blocked or facts.activity.running)):
        return None
    saturation, rates, own = disk.saturation, disk.rates, facts.tick.process.io_bytes_per_s
    share = min(1.0, own / rates.bytes_per_s) if own is not None and rates.bytes_per_s else None
    by_others = share is not None and share < 0.5
    how = " by other processes" if by_others else ""
    evidence = [f"Its queue is {number(rates.queue)}, at {number(rates.iops)} requests a second."]
    if saturation and disk.state == "saturated":
        verdict = f"is saturated{how}: requests take {saturation.ratio:.0f} times as long as when it is unloaded"
        origin = "a provisional estimate" if saturation.source == PROVISIONAL else saturation.source
        now_ms = saturation.ratio * saturation.baseline_ms
        evidence.append(f"They take {number(now_ms)} ms against {number(saturation.baseline_ms)} ms ({origin}).")
    elif by_others:
        verdict = f"is probably saturated{how}: {rates.queue:.0f} requests are queued"
        evidence.append("Its unloaded latency is not known, so this rests on the queue alone. --baseline gives it.")
    else:
        return None  # The server's own flushing keeps long queues by design.
    if disk.knee:
        evidence.append(f"Its throughput stops growing at a queue of {disk.knee[0]} to {disk.knee[1]}.")
    if share is not None:
        evidence.append(f"The server makes at most {share:.0%} of its traffic.")
    return Finding(
        "disk_saturated",
        Rank.DISK_TAKEN_BY_OTHERS if by_others else Rank.DISK_FILLED_BY_SERVER,
        f"Device {wording.device(disk)} {verdict}.",
        (*evidence, *wording.blocked_threads(facts.blocked), *facts.common_evidence()),
        "Find the other process with `pidstat -d 1` or `iotop`, and slow it or move it."
        if by_others
        else "Cut the server's I/O (scans, a small buffer pool, a high innodb_io_capacity), or use a faster device.",
        facts.held_threads,
    )
