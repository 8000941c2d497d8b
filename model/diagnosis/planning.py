"""Decides what is worth looking at next."""

import math

from ..plan import Plan
from ..profile.looks import Look
from ..profile.waits import wait_of_state
from ..stacks.signatures import GLOBAL_LOCK, METADATA_LOCK, TABLE_FLUSH
from ..stacks.waits import is_frozen
from .facts import Facts
from .verdict import Verdict

_HANGS = ("fs_frozen", "disk_hung", "disk_full")
_BUSY_PCT, _FULL_PCT, _QUEUE_A_CORE = 85, 95, 6
_ROW_WAITS = "innodb_row_lock_current_waits"
_METADATA_WAITS = (METADATA_LOCK, GLOBAL_LOCK, TABLE_FLUSH)
_STAYED_S = 1.0
_FLOOD_PER_S = 250
_RARE_DUMPS_S = 30
_CROWD, _TIGHT_PCT, _SERVED_WITHIN_S = 100, 70, 4


def plan_of(facts: Facts, verdict: Verdict) -> Plan:
    running, redo, host = facts.activity.running, facts.redo, facts.tick.host
    cpu_pct, cores = host.cpu_pct or 0, host.reading.cores if host.reading else 1
    storage_hangs = (
        any(cause in verdict.suspicions for cause in _HANGS)
        or any(is_frozen(entry.thread.kernel) for entry in facts.blocked)
        or bool(facts.stuck)
    )
    # A suspicion that is not yet raised may be a blip, and is worth the cheap evidence alone.
    stalled = (
        any(suspicion.raised or suspicion.sightings > 1 for suspicion in verdict.suspicions.values())
        or facts.lost_progress
        or bool(facts.stuck or facts.stuck_in_commit)
        or facts.tick.link.state == "unresponsive"
    )
    # While hundreds of statements arrive a second the server needs every core, and a sweep of them all takes one.
    is_flooded = facts.activity.rates.get("threads_running", 0) >= _FLOOD_PER_S
    is_served = (running or 0) <= _SERVED_WITHIN_S * (facts.activity.qps or 0) and not facts.lost_progress
    sparingly = (running or 0) >= _CROWD and is_served and cpu_pct >= _TIGHT_PCT
    # The stacks of a queue at a hot row say no more than its counter.
    is_hot_row = sparingly and 2 * (facts.activity.counter(_ROW_WAITS) or 0) >= (running or 0)
    # On full cores the profile has the stacks that matter, and every dump is taken from the clients.
    is_profiled = is_served and verdict.suspicions.keys() == {"cpu_saturated"} and facts.tick.load.has_threads
    is_dump_due = not is_profiled or facts.tick.at - (facts.tick.sweep_at or -math.inf) >= _RARE_DUMPS_S
    return Plan(
        stalled=stalled,
        stacks=(stalled and is_dump_due and not is_flooded and not is_hot_row)
        or facts.tick.is_triggered
        or _is_patrol_due(facts),
        threads=stalled or bool(verdict.suspicions) or cpu_pct >= _BUSY_PCT,
        sessions=running != 0,
        row_locks=_may_row_wait_last(facts),
        metadata_locks=_may_metadata_wait_last(facts),
        neighbours=not verdict.suspicions.keys().isdisjoint(("disk_saturated", "cpu_saturated")),
        sparingly=sparingly,
        cores_are_full=is_served and cpu_pct >= _FULL_PCT and (facts.tick.load.now or 0) >= _QUEUE_A_CORE * cores,
        redo_closely=redo is not None and redo.async_at is not None and redo.peak_age >= 0.8 * redo.async_at,
        storage_suspect=storage_hangs or "io_throttled" in verdict.suspicions or bool(facts.stuck_in_commit),
        storage_hangs=storage_hangs,
    )


def _may_row_wait_last(facts: Facts) -> bool:
    # The counter is known to drift from zero, so it counts only while something runs.
    if not (facts.activity.running and facts.activity.counter(_ROW_WAITS)):
        return False
    if facts.listing is None or any(session.time_s for session in facts.active):
        return True
    return facts.is_list_held_back and facts.activity.rates.get("innodb_row_lock_time") == 0


def _may_metadata_wait_last(facts: Facts) -> bool:
    waiters = [session for session in facts.active if wait_of_state(session.state) in _METADATA_WAITS]
    if not facts.is_list_held_back:
        return any(session.time_s for session in waiters)
    looks = facts.tick.load.looks
    earlier = next((look for look in reversed(looks) if looks[-1].time - look.time >= _STAYED_S), None)
    return bool(waiters or (earlier and _lock_waiters(earlier) & _lock_waiters(looks[-1])))


def _lock_waiters(look: Look) -> set[int | None]:
    return {row.connection for row in look.rows if wait_of_state(row.work.state) in _METADATA_WAITS}


def _is_patrol_due(facts: Facts) -> bool:
    """Without a process list, a wait for a lock or a replica shows nowhere but in the stacks."""
    link = facts.tick.link
    is_blind = link.state != "ok" or (not link.sees_others and bool(facts.activity.running))
    return is_blind and not facts.tick.priming and (facts.sweep is None or bool(facts.held_waits))
