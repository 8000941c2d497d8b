"""What the server is like while nothing looks wrong. It learns a moment only once the next ones were calm too.

A statement's baseline begins as the server's own totals, so that a dbtop that arrives late still has a past.
"""

import math
from collections.abc import Mapping, Sequence
from operator import add

from msgspec import Struct
from msgspec.structs import astuple, replace

from ..waits import ON_CPU
from .calls import ROWS_READ, TIMER_WRAPS_S, Calls, DigestReading, Totals
from .compare import Figures
from .moments import QPS, Moment, load_by, load_of
from .samples import CLIENT
from .statements import counters_of

STATEMENTS_FADE_S = 900.0

_PROBATION_S, _DOUBTFUL_PROBATION_S, _ENOUGH_S = 1.9, 7.9, 2.9
_DOUBTFUL, _FEW_ROWS_PER_S, _LITTLE_LOAD, _AS_BUSY = 3, 20_000, 0.5, 0.7
_RECENT_S, _STOPPED_S = 120.0, 1.0
_MOST_STATEMENTS, _MOST_USERS, _OFTEN = 150, 100, 0.1
_QUICKEST_CALL_S, _QUICK_S, _MANY_CALLS = 1e-3, 0.1, 100


class CallSums(Struct, frozen=True, array_like=True, gc=False):
    """The figures of a statement's calls, as sums that can fade."""

    counted_s: float = 0.0
    count: float = 0.0
    seconds: float = 0.0
    errors: float = 0.0
    timed: float = 0.0
    rows_examined: float = 0.0
    with_rows: float = 0.0
    """The calls whose rows are known."""
    log_latency: float = 0.0
    """The sum of the logarithm of each timed call's latency."""

    def plus(self, other: "CallSums", keep: float = 1.0) -> "CallSums":
        return CallSums(
            *map(add, astuple(self) if keep == 1 else [keep * own for own in astuple(self)], astuple(other))
        )


def _sums(calls: Calls, seconds: float) -> CallSums:
    with_rows = calls.count - calls.rowless
    logs = calls.timed * math.log(calls.latency_s) if calls.latency_s else 0.0
    return CallSums(
        seconds, calls.count, calls.seconds, calls.errors, calls.timed, calls.rows_examined, with_rows, logs
    )


class StatementBaseline(Struct, frozen=True, array_like=True):
    """Sums for one statement since it was first seen, which fade over `STATEMENTS_FADE_S`."""

    watched_s: float = 0.0
    spent_s: float = 0.0
    long_s: float = 0.0
    """The part of that in long calls."""
    waiting_s: float = 0.0
    peers: float = 0.0
    """The statements of its kind, such as SELECT, that were sent meanwhile."""
    unseen_s: float = 0.0
    """What it would have spent since a sample last caught it. After much of that it has stopped, and would be new."""
    own: CallSums = CallSums()
    """What dbtop has seen of its calls."""
    earlier: CallSums = CallSums()
    """The server's totals from before that."""

    @property
    def is_known(self) -> bool:
        return self.watched_s >= _ENOUGH_S

    @property
    def is_long(self) -> bool:
        return self.long_s > _OFTEN * self.spent_s

    @property
    def is_since_start(self) -> bool:
        """Whether its figures are the server's totals alone, which mix all hours of the day."""
        return bool(self.earlier.count) and self.own.counted_s < _ENOUGH_S

    @property
    def load(self) -> float:
        """Samples may have missed a brief statement, and the figures lack a call that has not ended."""
        recent = self.earlier if self.is_since_start else self.own
        sampled = self.spent_s / self.watched_s if self.is_known else 0.0
        return max(sampled, recent.seconds / recent.counted_s if recent.counted_s else 0.0)

    @property
    def errors_per_s(self) -> float:
        return self.own.errors / self.own.counted_s if self.own.counted_s else 0.0

    @property
    def was_quick(self) -> bool:
        sums = self.own.plus(self.earlier)
        return sums.timed >= _MANY_CALLS and sums.seconds < _QUICK_S * sums.count

    @property
    def failing_share(self) -> float | None:
        sums = self.own.plus(self.earlier)
        return sums.errors / sums.count if sums.count else None

    @property
    def figures(self) -> Figures:
        sums, waiting_share = self.own.plus(self.earlier), self.waiting_s / self.spent_s if self.spent_s else 0.0
        if not sums.count:
            return Figures(self.load, waiting_share=waiting_share)
        rate, rows = sums.count / sums.counted_s, None
        if self.own.count and not self.is_since_start:
            rate = self.own.count / self.own.counted_s
        if sums.with_rows > sums.count / 2:
            rows = sums.rows_examined / sums.with_rows
        latency_s, is_estimate = sums.seconds / sums.count, sums.timed < 0.9 * sums.count
        if is_estimate and sums.seconds:
            # A slow call that was caught as it ended stands for hundreds of quick ones, which would swamp a mean.
            typical_s = math.exp(sums.log_latency / sums.timed)
            rate, latency_s = rate * latency_s / typical_s, typical_s
        return Figures(self.load, rate, latency_s, rows, waiting_share, sums.timed, is_estimate)


class Baseline(Struct, frozen=True, omit_defaults=True):
    pending: tuple[Moment, ...] = ()
    pending_readings: tuple[DigestReading, ...] = ()
    calm_s: float = 0.0
    """Since anything last looked wrong."""
    counted_s: float = 0.0
    sampled_s: float = 0.0
    figured_s: float = 0.0
    """The time that the readings of the statements' figures cover."""
    rates: dict[str, float] = {}
    waits: dict[str, float] = {}
    """The load in each."""
    users: dict[str, float] = {}
    """The load of each."""
    statements: dict[str, StatementBaseline] = {}
    newest_connection: int | None = None
    settled_connection: float = 0.0
    """The mean of that, which connections of the last minutes are above."""
    served_s: float = 0.0
    """For how long clients have been served well."""
    known_standbys: tuple[int, ...] = ()
    """Connections that waited in GET_LOCK while others were served well, and wait still."""
    standbys: tuple[int, ...] = ()
    """Connections waiting in GET_LOCK that are confirmed or suspected standbys."""
    accepted_at: float | None = None
    """When the one before was dropped, since a change had lasted."""

    @property
    def load(self) -> float | None:
        return sum(self.waits.values()) if self.sampled_s >= _ENOUGH_S else None

    def rate(self, name: str) -> float | None:
        return self.rates.get(name) if self.counted_s >= _ENOUGH_S else None

    def is_settled(self, connection: int) -> bool:
        """Whether it was there for most of the time that the baseline covers."""
        return connection <= self.settled_connection + 0.5

    def without_pending(self) -> "Baseline":
        return replace(self, pending=(), pending_readings=(), calm_s=0.0)


def rate_of(statement: str | None, rates: Mapping[str, float]) -> float | None:
    """Of all statements of its kind, or else of all."""
    known = [rates[name] for name in counters_of(statement or "") if name in rates]
    return sum(known) if known else rates.get(QPS)


def with_totals(baseline: Baseline, readings: Sequence[DigestReading]) -> Baseline:
    """They serve at once, and also while something looks wrong, but only for a statement that has no past yet."""
    statements = baseline.statements
    for statement, totals in (each for reading in readings for each in reading.earlier.items()):
        known = statements.get(statement, StatementBaseline())
        if not (known.own.count or known.earlier.count or _may_have_wrapped(totals)):
            sums = _sums(totals.calls, max(1.0, totals.seconds))
            earlier = sums.plus(CallSums(), keep=min(1.0, STATEMENTS_FADE_S / sums.counted_s))
            statements = statements | {statement: replace(known, earlier=earlier)}
    return baseline if statements is baseline.statements else replace(baseline, statements=statements)


def _may_have_wrapped(totals: Totals) -> bool:
    """The server's timer holds 213 days. Nothing tells that it has wrapped, so one that could have is left out."""
    calls = totals.calls
    return max(calls.seconds, calls.count * _QUICKEST_CALL_S, calls.rows_examined * 1e-6) >= TIMER_WRAPS_S / 2


def reads_more_rows(baseline: Baseline, moment: Moment) -> bool:
    rows, usual = (sum(rates.get(name, 0) for name in ROWS_READ) for rates in (moment.rates, baseline.rates))
    return baseline.counted_s > 0 and rows > _DOUBTFUL * usual + _FEW_ROWS_PER_S


def gets_less_done(baseline: Baseline, moment: Moment) -> bool:
    """Whether the server is as busy as ever for far fewer queries.

    Clients that send as fast as they are answered cannot add to the load, so a slowdown shows only in this way.
    """
    qps, usual_qps, load = moment.rates.get(QPS), baseline.rate(QPS), load_of(moment.parts)
    if qps is None or not usual_qps or baseline.load is None:
        return False
    return qps <= usual_qps / 2 and load >= max(_LITTLE_LOAD, _AS_BUSY * baseline.load)


def is_doubtful(baseline: Baseline, moment: Moment) -> bool:
    """Whether it is far busier than the baseline, which may turn out to be a trouble's beginning."""
    is_loaded = baseline.load is not None and load_of(moment.parts) > _DOUBTFUL * baseline.load + _LITTLE_LOAD
    return is_loaded or reads_more_rows(baseline, moment) or gets_less_done(baseline, moment)


def advance_baseline(baseline: Baseline, moment: Moment, readings: Sequence[DigestReading]) -> Baseline:
    """With a calm moment."""
    pending, calm_s = [*baseline.pending, moment], baseline.calm_s + moment.seconds
    # A reading reaches back over moments that may not have been calm.
    calm = (r for r in readings if baseline.pending and r.time - r.seconds >= moment.time - calm_s - _PROBATION_S)
    waiting = [*baseline.pending_readings, *calm]
    probation_s = _DOUBTFUL_PROBATION_S if baseline.load is not None and is_doubtful(baseline, moment) else _PROBATION_S
    while moment.time - pending[0].time >= probation_s or moment.time < pending[0].time:
        baseline = _with_moment(baseline, pending.pop(0))
    while waiting and not -_PROBATION_S < moment.time - waiting[0].time < probation_s - 1:
        baseline = _with_reading(baseline, waiting.pop(0))
    return replace(baseline, pending=tuple(pending), pending_readings=tuple(waiting), calm_s=calm_s)


def _kept_after(seconds: float) -> float:
    return max(0.0, 1 - seconds / STATEMENTS_FADE_S)


def _with_reading(baseline: Baseline, reading: DigestReading) -> Baseline:
    """A statement that no earlier reading had was not called then, or took too little time to matter."""
    keep, statements = _kept_after(reading.seconds), {}
    unread = StatementBaseline(own=CallSums(baseline.figured_s))
    for statement, old in (dict.fromkeys(reading.calls, unread) | baseline.statements).items():
        own = old.own if old.own.counted_s else unread.own
        own = own.plus(_sums(reading.calls.get(statement, Calls()), reading.seconds), keep)
        earlier = old.earlier.plus(CallSums(), keep) if old.earlier.count else old.earlier
        statements[statement] = replace(old, own=own, earlier=earlier)
    return replace(baseline, statements=statements, figured_s=keep * baseline.figured_s + reading.seconds)


def _with_moment(baseline: Baseline, moment: Moment) -> Baseline:
    seconds = moment.seconds
    if moment.rates:
        weight = seconds / min(baseline.counted_s + seconds, max(seconds, _RECENT_S))
        settled = (1 - weight) * baseline.settled_connection + weight * (moment.newest_connection or 0)
        baseline = replace(
            baseline,
            counted_s=baseline.counted_s + seconds,
            rates=_blended(baseline.rates, moment.rates, weight),
            newest_connection=moment.newest_connection,
            settled_connection=settled,
        )
    if not moment.samples:
        return baseline
    weight = seconds / min(baseline.sampled_s + seconds, max(seconds, _RECENT_S))
    waits = _blended(baseline.waits, load_by(moment.parts, lambda part: part.wait), weight)
    users = _blended(baseline.users, load_by(moment.parts, lambda part: part.work.user or ""), weight)
    return replace(
        baseline,
        sampled_s=baseline.sampled_s + seconds,
        waits={wait: load for wait, load in waits.items() if load >= 1e-4},
        users={user: load for user, load in sorted(users.items(), key=lambda u: -u[1])[:_MOST_USERS] if load >= 1e-4},
        statements=_with_samples(baseline.statements, moment) if moment.rates else baseline.statements,
    )


def _blended(old: Mapping[str, float], new: Mapping[str, float], weight: float) -> dict[str, float]:
    return {name: (1 - weight) * old.get(name, 0) + weight * new.get(name, 0) for name in sorted({*old, *new})}


def _with_samples(statements: dict[str, StatementBaseline], moment: Moment) -> dict[str, StatementBaseline]:
    parts = [part for part in moment.parts if part.work.role == CLIENT and part.work.statement]
    loads, long, waiting = (
        load_by(some, lambda part: part.work.statement or "")
        for some in (parts, (p for p in parts if p.is_long), (p for p in parts if p.wait not in ON_CPU))
    )
    seconds, keep = moment.seconds, _kept_after(moment.seconds)
    learned = {}
    for statement in dict.fromkeys((*statements, *loads)):
        old, peers = statements.get(statement, StatementBaseline()), seconds * (rate_of(statement, moment.rates) or 0)
        unseen_s = old.unseen_s + peers * old.spent_s / old.peers if old.peers and not loads[statement] else 0.0
        if unseen_s >= _STOPPED_S and not (old.own.count or old.earlier.count):
            continue
        learned[statement] = replace(
            old,
            watched_s=keep * old.watched_s + seconds,
            spent_s=keep * old.spent_s + seconds * loads[statement],
            long_s=keep * old.long_s + seconds * long[statement],
            waiting_s=keep * old.waiting_s + seconds * waiting[statement],
            peers=keep * old.peers + peers,
            unseen_s=unseen_s,
        )
    if len(learned) <= _MOST_STATEMENTS:
        return learned
    by_time = sorted(
        learned.items(), key=lambda item: -max(item[1].spent_s, item[1].own.seconds + item[1].earlier.seconds)
    )
    return dict(by_time[:_MOST_STATEMENTS])
