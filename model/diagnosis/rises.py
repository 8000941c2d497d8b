"""Which statements make their clients worse off than in the baseline. More load alone does not."""

import math
from typing import NamedTuple

from ..profile.baseline import gets_less_done, rate_of
from ..profile.moments import QPS, connections_of, load_of
from ..waits import ON_CPU
from . import symptoms
from .account import ENOUGH_CALLS, Entry, least_latency_s
from .cause import Thresholds
from .facts import Facts
from .symptoms import Symptom, top_wait_of

FAR = 10
"""So many times its baseline is no variation of a statement, but a change."""
_LEAST_LOAD, _LEAST_LOAD_IF_FAR = 0.5, 0.05
_FEWEST_CONNECTIONS, _FEWEST_IF_FAR = 3, 2
_ROWS_LOWER_THE_FLOOR, _MANY_ROWS = 5, 1000
_SINCE_START_MARGIN = 2
_TIMES_ITS_LOAD, _MAIN_PART = 5, 4
_CHURN_PER_S, _YOUNG_S = 1.0, 2.0
_SHORT_PAST_S, _MUCH_SAMPLED_S, _MOSTLY = 60.0, 10.0, 0.75
_MILD, _MILD_FOR_S = 2, 6  # A few seconds just over the line are the noise of any busy box.


class Rise(NamedTuple):
    entry: Entry
    extra_load: float
    times: float | None
    """How many times as long a call takes. None where its clients send it in place of quicker ones, or besides."""
    is_far: bool = False
    """Its own figures prove that it has changed, so a light load is enough."""


def slower(facts: Facts, thresholds: Thresholds) -> list[Symptom]:
    """One for each wait that leads in some of the risen statements, the largest first."""
    by_wait: dict[str | None, list[Rise]] = {}
    for entry in facts.account.values():
        found = (_dearer(facts, entry, thresholds), _more_of_it(facts, entry, thresholds)) if entry.is_ongoing else ()
        if rise := max(filter(None, found), key=lambda rise: rise.is_far, default=None):
            wait = entry.top_wait
            by_wait.setdefault(ON_CPU[0] if wait in ON_CPU else wait, []).append(rise)
    groups = sorted(by_wait.values(), key=lambda rises: -sum(rise.extra_load for rise in rises))
    return [symptom for rises in groups if (symptom := _symptom(facts, rises, thresholds))]


def _symptom(facts: Facts, rises: list[Rise], thresholds: Thresholds) -> Symptom | None:
    floor_s = thresholds["slower_s"]
    # Many statements that share the load may each be too rare to tell by, as when a resource is short.
    untimed = [rise.entry for rise in rises if not rise.entry.is_timed]
    shared_s = least_latency_s(untimed[0].statement, sum(e.load for e in untimed), facts.now.rates) if untimed else 0.0
    # What costs the same clients much of their throughput is slow, however quick each call may be.
    costly = [rise for rise in rises if _costs_throughput(facts, rise)]
    rises = [
        rise
        for rise in rises
        if rise in costly
        or max(rise.entry.latency_s, 0 if rise.entry.is_timed else shared_s) >= _floor_s(rise, floor_s)
    ]
    far = [rise for rise in rises if rise.is_far or rise in costly]
    if not (
        _are_enough(rises, facts.leniency * _LEAST_LOAD, _FEWEST_CONNECTIONS)
        or _are_enough(far, facts.leniency * _LEAST_LOAD_IF_FAR, _FEWEST_IF_FAR)
    ):
        return None
    main, load = max(rises, key=lambda rise: rise.extra_load), sum(rise.entry.load for rise in rises)
    parts = [part for rise in rises for part in (rise.entry.parts if load >= 1 else rise.entry.recent)]
    subject = "One statement takes" if main.entry.load >= _MOSTLY * load else "Statements take"
    how = f"{main.times:.0f} times as long as" if main.times and main.times < 1000 else "far longer than"
    phrase = f"{subject} {how} in the baseline" if main.times else "The same clients spend far more time in statements"
    is_sure = main.entry.is_timed or main in costly or max(main.entry.latency_s, shared_s) >= _MILD * floor_s
    return Symptom(
        symptoms.SLOWER,
        phrase,
        top_wait=top_wait_of(parts),
        threads=max(1, round(load)),
        for_s=3 if is_sure else _MILD_FOR_S,
        load=load,
        statements=tuple(rise.entry.statement for rise in rises),
        is_relative=True,
    )


def _costs_throughput(facts: Facts, rise: Rise) -> bool:
    is_main = rise.extra_load >= max(facts.leniency * _LEAST_LOAD, load_of(facts.clients) / _MAIN_PART)
    return is_main and gets_less_done(facts.tick.baseline, facts.now) and _is_of_settled_clients(facts, rise.entry)


def _floor_s(rise: Rise, floor_s: float) -> float:
    """A scan of cached rows can be quick, and still be a hundred times what the call was.

    Rows that are deleted and not yet purged are counted nowhere, so a scan of those shows only in its time on a CPU.
    """
    is_wading = (rise.times or 0) >= FAR and rise.entry.top_wait in ON_CPU and rise.extra_load >= _LEAST_LOAD
    is_scanning = rise.is_far and (is_wading or (rise.entry.comparison.now.rows_a_call or 0) >= _MANY_ROWS)
    return floor_s / _ROWS_LOWER_THE_FLOOR if is_scanning else floor_s


def _are_enough(rises: list[Rise], least_load: float, fewest_connections: int) -> bool:
    connections = {connection for rise in rises for connection in rise.entry.connections}
    return sum(rise.extra_load for rise in rises) >= least_load and len(connections) >= fewest_connections


def _dearer(facts: Facts, entry: Entry, thresholds: Thresholds) -> Rise | None:
    """A call takes longer than it did."""
    past, (now, before) = entry.baseline, entry.comparison
    if past and past.is_long:
        return None
    qps, usual_qps = facts.now.rates.get(QPS), facts.tick.baseline.rate(QPS)
    # More clients queue longer, and that alone is no harm.
    traffic = qps / usual_qps if qps and usual_qps else 1.0
    factor = thresholds["slower_factor"] * max(1.0, traffic)
    if past and before and entry.is_timed and (times := entry.comparison.latency_ratio):
        factor *= _SINCE_START_MARGIN if past.is_since_start else 1
        # An estimate that the load agrees with needs less of a margin.
        is_heavier = entry.load >= max(factor * before.load, before.load + _LEAST_LOAD)
        factor *= math.sqrt(entry.comparison.noise) if is_heavier else entry.comparison.noise
        # An estimate may rest on calls that a hiccup held. Calls that are still slow add to the load.
        if now.is_estimate and entry.load < math.sqrt(min(times, FAR**2)) * before.load * min(1.0, traffic):
            return None
        has_changed = times >= FAR * factor / 2 or (times >= factor and (entry.comparison.rows_ratio or 0) >= FAR)
        is_far = has_changed and now.timed >= ENOUGH_CALLS
        return Rise(entry, entry.load * (1 - 1 / times), times, is_far) if times >= factor else None
    expected = _expected_load(facts, entry) if qps and usual_qps and facts.tick.baseline.load is not None else None
    if expected is None or entry.load < factor * expected or _may_be_more_calls(facts, entry):
        return None
    return Rise(entry, entry.load - expected, entry.load / expected if expected else math.inf)


def _expected_load(facts: Facts, entry: Entry) -> float | None:
    """Without figures: its load at its baseline speed, if it keeps its share of its kind. None for a new one."""
    baseline, past = facts.tick.baseline, entry.baseline
    rate = rate_of(entry.statement, facts.now.rates) or 0.0
    if past and past.is_known and past.peers:
        return past.load * rate / (past.peers / past.watched_s)
    # Samples may not yet have caught a brief statement, where the server does not count it.
    usual_rate = rate_of(entry.statement, baseline.rates) or 0.0
    may_be_missed = not facts.counts_calls and (baseline.sampled_s < _SHORT_PAST_S or rate < usual_rate / 2)
    is_of_old_clients = max(entry.connections, default=math.inf) <= (baseline.newest_connection or 0)
    is_brief = not any(part.is_long for part in entry.parts)
    return 0.0 if may_be_missed and is_of_old_clients and is_brief and rate <= 1.5 * usual_rate else None


def _may_be_more_calls(facts: Facts, entry: Entry) -> bool:
    """On a CPU, more calls look like dearer ones until the figures tell. Those of new clients are the likelier."""
    if entry.comparison.now.waiting_share > 1 - _MOSTLY:
        return False
    if facts.counts_calls or entry.is_timed:
        return load_of(part for part in facts.clients if part.wait in ON_CPU) < 3 * _LEAST_LOAD or entry.is_timed
    return not _is_of_settled_clients(facts, entry) and entry.load < 3 * _LEAST_LOAD


def _more_of_it(facts: Facts, entry: Entry, thresholds: Thresholds) -> Rise | None:
    """Clients that were there before now spend far more time, in a statement that is new or sent more often."""
    baseline, before = facts.tick.baseline, entry.comparison.before
    if not entry.is_timed or baseline.load is None or not _is_of_settled_clients(facts, entry):
        return None
    if entry.load < _TIMES_ITS_LOAD * (before.load if before else 0) or (entry.baseline and entry.baseline.is_long):
        return None
    # A trigger or a procedure runs as its definer, on its caller's connection.
    connections = entry.connections
    users = {part.work.user or "" for part in facts.recent_clients if not connections.isdisjoint(part.connections)}
    usual_load = max((baseline.users.get(user, 0.0) for user in users), default=0.0)
    qps, usual_qps = facts.now.rates.get(QPS, 0), baseline.rate(QPS) or math.inf
    times = thresholds["slower_factor"] * max(1.0, qps / usual_qps)
    # A user whom many samples never caught is a job that has woken up, and nobody that was served quickly.
    was_idle = not usual_load and baseline.load * baseline.sampled_s >= _MUCH_SAMPLED_S
    usual_load *= qps / usual_qps if gets_less_done(baseline, facts.now) else 1
    if was_idle or entry.load < (times - 1) * usual_load:
        return None
    # Fewer calls that take longer prove nothing here. `_dearer` judges those, with a margin for their noise.
    is_more = (entry.comparison.calls_ratio or math.inf) > 1
    is_far = is_more and entry.comparison.now.timed >= ENOUGH_CALLS and len(entry.connections) >= _FEWEST_CONNECTIONS
    return Rise(entry, entry.comparison.extra_load, None, is_far)


def _is_of_settled_clients(facts: Facts, entry: Entry) -> bool:
    """Whether its senders were there before: the same connections, or an application that connects for each request."""
    baseline, logins = facts.tick.baseline, facts.now.rates.get("connections", 0)
    if sum(map(baseline.is_settled, entry.connections)) > len(entry.connections) / 2:
        return True
    if not _CHURN_PER_S <= logins <= 1.5 * (baseline.rate("connections") or 0):
        return False
    young_from, now = (
        (facts.activity.counter("connections") or math.inf) - _YOUNG_S * logins,
        connections_of(entry.parts),
    )
    return sum(connection >= young_from for connection in now) > max(_FEWEST_IF_FAR, len(now) / 2)
