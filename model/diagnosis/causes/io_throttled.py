"""A cgroup limit holds I/O back before it reaches the device, which therefore looks healthy."""

from ...disks.throttles import Throttle
from ...profile.moments import load_of
from ...stacks import signatures as waits
from ...text import number
from .. import storage_evidence, wording
from ..cause import Cause, Thresholds
from ..facts import Facts
from ..finding import Finding, Rank

_WRITING = (waits.LOG_FLUSH, waits.GROUP_COMMIT, waits.DISK_SYNC, waits.DISK_WRITE)
_IDLE_QUEUE, _FEW_A_SECOND, _FAIR_SHARE, _ALWAYS_ONE = 0.3, 100, 0.35, 0.9


def binding_throttle(facts: Facts) -> Throttle | None:
    own = (throttle for throttle in facts.tick.throttles if facts.blocked or not throttle.inferred)
    return next((throttle for throttle in own if throttle.is_binding or _holds_back(facts, throttle)), None)


def _holds_back(facts: Facts, throttle: Throttle) -> bool:
    """The kernel deals a low limit out in slices and to flushes too, so a lone writer stays well below it."""
    disk = next((disk for disk in facts.tick.disks if disk.name == throttle.device), None)
    if disk is None or (disk.rates.iops or 0) >= _FEW_A_SECOND:
        return False
    is_idle = all((each.rates.queue or 0) < _IDLE_QUEUE and each.state in ("idle", "ok") for each in facts.server_disks)
    wanted = (waits.DISK_READ,) if throttle.kind.startswith("r") else _WRITING
    # Those that queue behind one waiter may show no wait of their own.
    is_one_waiting = facts.suffered and load_of(part for part in facts.clients if part.wait in wanted) >= _ALWAYS_ONE
    is_waited_for = facts.lead_in(*wanted) is not None or bool(is_one_waiting)
    return is_idle and is_waited_for and (throttle.rate or 0) >= _FAIR_SHARE * throttle.limit


def check(facts: Facts, _: Thresholds) -> Finding | None:
    throttle = binding_throttle(facts)
    if throttle is None or not (facts.blocked or facts.lost_progress or facts.activity.running or not facts.has_scan):
        return None
    evidence = [f"The group does {number(throttle.rate)} {throttle.unit} against its limit of {throttle.limit}."]
    if throttle.file:
        evidence.insert(0, f"The limit is in {throttle.file}")
    for disk in facts.tick.disks:
        if disk.name == throttle.device and disk.rates.util_pct is not None:
            evidence.append(f"{disk.name} itself is {disk.rates.util_pct:.0f}% busy, queue {number(disk.rates.queue)}.")
    return Finding(
        "io_throttled",
        Rank.THROTTLED,
        f"A cgroup limits the server to {throttle.limit} {throttle.unit} on {throttle.device}: "
        f"{wording.waiting(facts.held_threads)} behind it.",
        (
            *evidence,
            *storage_evidence.busiest_files(facts),
            *wording.blocked_threads(facts.blocked),
            *facts.common_evidence(),
        ),
        "Raise the limit where it is set: in the systemd unit, the container's options, io.max or blkio.throttle.",
        facts.held_threads,
        object=throttle.device,
    )


CAUSE = Cause("io_throttled", check, 2, is_proof=True)
