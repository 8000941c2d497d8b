"""Decides what is worth looking at next."""

import math

from msgspec.structs import replace

from ..plan import Plan
from ..profile.baseline import is_doubtful, reads_more_rows
from ..profile.samples import ActivitySample
from ..profile.waits import wait_of_state
from ..stacks.waits import is_frozen
from ..waits import GROUP_COMMIT, IN_INNODB, LOCKS, METADATA_LOCKS, MUTEX, ROW_LOCK
from . import symptoms
from .blocking_tree import blocking_tree
from .cause import HANGS, SUSPECT, tuned
from .facts import Facts
from .failures import do_logins_fail
from .finding import SLOW
from .row_queue import WAITS
from .slowness import is_cpu_exhausted
from .tuning import leading_statements
from .verdict import Verdict, causes_on

_BUSY_PCT, _FULL_PCT, _QUEUE_A_CORE = 85, 95, 6
_STAYED_S, _SLOW_TURN_S = 1.0, 0.25
_FLOOD_PER_S, _MOST_HOLDERS, _LARGEST_TREE = 250, 6, 500
_RARE_DUMPS_S, _CHANGES_S = 30, 10
_CALM_AFTER_S, _HICCUPS_RECUR_S = 10, 30
_CROWD, _TIGHT_PCT, _SERVED_WITHIN_S = 100, 70, 4


def plan_of(facts: Facts, verdict: Verdict) -> Plan:
    """What the four steps need, and every cause's probes."""
    probes = {
        probe.name: True
        for cause in causes_on(facts.config)
        for probe in cause.probes
        if (
            probe.when(facts, tuned(cause.name, cause.thresholds, facts.config))
            if probe.when
            else cause.name in verdict.pending or cause.name in verdict.warnings
        )
    }
    return replace(_general_plan(facts, verdict), **probes)


def _general_plan(facts: Facts, verdict: Verdict) -> Plan:
    running, redo, host = facts.activity.running, facts.redo, facts.tick.host
    cpu_pct, cores = host.cpu_pct or 0, host.reading.cores if host.reading else 1
    storage = {cause.storage for cause in causes_on(facts.config) if cause.name in verdict.pending}
    storage_hangs = (
        HANGS in storage or any(is_frozen(entry.thread.kernel) for entry in facts.blocked) or bool(facts.stuck)
    )
    # A finding that is not yet raised may be a blip, and is worth the cheap evidence alone.
    stalled = (
        any(followed.raised or followed.ticks > 1 for followed in verdict.pending.values())
        or facts.lost_progress
        or bool(facts.stuck or facts.stuck_in_commit)
        or facts.tick.link.state == "unresponsive"
    )
    # While hundreds of statements arrive a second the server needs every core, and a sweep of them all takes one.
    is_flooded = facts.activity.rates.get("threads_running", 0) >= _FLOOD_PER_S
    is_served = (running or 0) <= _SERVED_WITHIN_S * (facts.activity.qps or 0) and not facts.lost_progress
    sparingly = (running or 0) >= _CROWD and is_served and cpu_pct >= _TIGHT_PCT
    # The stacks of a queue at a hot row say no more than its counter.
    is_hot_row = sparingly and 2 * (facts.activity.counter(WAITS) or 0) >= (running or 0)
    # While clients are served the profile has the stacks that matter, and every dump is taken from them.
    is_profiled = is_served and _is_only_slow(verdict) and facts.tick.load.has_threads
    is_dump_due = not is_profiled or facts.tick.at - (facts.tick.sweep_at or -math.inf) >= _RARE_DUMPS_S
    baseline, is_news = facts.tick.baseline, not sparingly and facts.troubled_s <= _CHANGES_S
    suspected = tuple(each.finding.statement for each in verdict.pending.values() if each.finding.statement)
    return Plan(
        is_calm=not (stalled or verdict.pending or cpu_pct >= _BUSY_PCT) and _is_calm(facts),
        stalled=stalled,
        stacks=(stalled and is_dump_due and not is_flooded and not is_hot_row)
        or facts.tick.is_triggered
        or _is_patrol_due(facts),
        threads=(stalled or bool(verdict.pending) or cpu_pct >= _BUSY_PCT) and not _is_lock_pile_up(facts, verdict),
        sessions=facts.is_anything_running,
        row_locks=_may_row_wait_last(facts),
        metadata_locks=_may_metadata_wait_last(facts),
        transactions=not sparingly and _is_row_queue_slow(facts),
        holders=_holders(facts, verdict),
        errors=facts.suffers(symptoms.FAILING, symptoms.REFUSED) is not None or do_logins_fail(facts),
        changes=bool(verdict.pending) and facts.troubled_s <= _CHANGES_S,
        sparingly=sparingly,
        cores_are_full=is_served and cpu_pct >= _FULL_PCT and (facts.tick.load.now or 0) >= _QUEUE_A_CORE * cores,
        call_ages=is_cpu_exhausted(facts) and (facts.tick.load.now or 0) >= 1,
        figures_closely=is_news and (bool(verdict.pending) or is_doubtful(baseline, facts.now)),
        samples_closely=is_news and not facts.counts_calls and reads_more_rows(baseline, facts.now),
        inspected=leading_statements(facts, suspected),
        suspected=suspected,
        redo_closely=redo is not None and redo.async_at is not None and redo.peak_age >= 0.8 * redo.async_at,
        storage_suspect=storage_hangs or SUSPECT in storage or bool(facts.stuck_in_commit),
        storage_hangs=storage_hangs,
    )


def _is_calm(facts: Facts) -> bool:
    tick = facts.tick
    has_hiccuped = any(tick.time - hiccup.end < _HICCUPS_RECUR_S for hiccup in tick.hiccups.recent[-1:])
    is_in_doubt = facts.symptoms or has_hiccuped or tick.is_triggered or is_doubtful(tick.baseline, facts.now)
    return tick.has_status and tick.baseline.calm_s >= _CALM_AFTER_S and not is_in_doubt


def _is_lock_pile_up(facts: Facts, verdict: Verdict) -> bool:
    """The states of so many threads cost much, and tell nothing once an idle holder explains them all."""
    findings = [followed.finding for followed in verdict.pending.values() if not followed.is_explained]
    is_explained = bool(findings) and all(finding.wait in LOCKS and finding.blocker for finding in findings)
    if not is_explained or (facts.activity.running or 0) <= _LARGEST_TREE:
        return False
    return {finding.blocker for finding in findings}.isdisjoint(session.id for session in facts.active)


def _is_only_slow(verdict: Verdict) -> bool:
    """And not in a wait whose other end only a dump shows."""
    findings = (followed.finding for followed in verdict.pending.values())
    is_plain = all(finding.severity == SLOW and finding.wait not in (MUTEX, GROUP_COMMIT) for finding in findings)
    return bool(verdict.pending) and is_plain


def _holders(facts: Facts, verdict: Verdict) -> tuple[int, ...]:
    """The findings' own first, and then the others that the blocking tree shows."""
    findings = [followed.finding for followed in (*verdict.pending.values(), *verdict.warnings.values())]
    named = [n for finding in findings for n in (finding.blocker, *finding.candidates[:1])]
    has_tree = any(finding.blocker for finding in findings) and len(facts.active) <= _LARGEST_TREE
    tree = blocking_tree(facts) if has_tree else []
    others = (*tree, *(branch for root in tree for branch in root.holders()))
    holders = dict.fromkeys(n for n in (*named, *(branch.node for branch in others)) if n and isinstance(n, int))
    return tuple(holders)[:_MOST_HOLDERS]


def _may_row_wait_last(facts: Facts) -> bool:
    # The counter leaves out waits for AUTO_INCREMENT and for a whole table.
    if any(part.is_long and part.wait in (ROW_LOCK, IN_INNODB) for part in facts.now.parts):
        return True
    # It is known to drift from zero, so it counts only while something runs.
    if not (facts.is_anything_running and facts.activity.counter(WAITS)):
        return False
    if facts.listing is None or any(session.time_s for session in facts.active):
        return True
    return facts.is_list_held_back and facts.activity.rates.get("innodb_row_lock_time") == 0


def _is_row_queue_slow(facts: Facts) -> bool:
    """Its waits may be short only because they time out, or because one job lets go between its batches."""
    top = facts.top_wait_in(ROW_LOCK)
    return top is not None and top.load >= _SLOW_TURN_S * facts.now.rates.get("innodb_row_lock_waits", 0)


def _may_metadata_wait_last(facts: Facts) -> bool:
    waiters = [session for session in facts.active if wait_of_state(session.state) in METADATA_LOCKS]
    if not facts.is_list_held_back:
        return any(session.time_s for session in waiters)
    samples, standbys = facts.tick.load.samples, set(facts.tick.baseline.standbys)
    earlier = next((sample for sample in reversed(samples) if samples[-1].time - sample.time >= _STAYED_S), None)
    return bool(waiters or (earlier and _lock_waiters(earlier) & _lock_waiters(samples[-1]) - standbys))


def _lock_waiters(sample: ActivitySample) -> set[int | None]:
    return {row.connection for row in sample.rows if wait_of_state(row.work.state) in METADATA_LOCKS}


def _is_patrol_due(facts: Facts) -> bool:
    """Without a process list, a wait for a lock or a replica shows nowhere but in the stacks."""
    link = facts.tick.link
    is_blind = link.state != "ok" or (not link.sees_others and bool(facts.activity.running))
    return is_blind and not facts.tick.priming and (facts.sweep is None or bool(facts.held_waits))
