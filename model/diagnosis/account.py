"""The account of the clients' time: each statement's load and figures, against its baseline."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ..profile.baseline import Baseline, StatementBaseline, rate_of
from ..profile.calls import Calls, DigestReading
from ..profile.compare import Comparison, figures_of
from ..profile.moments import Part, connections_of, load_by, load_of
from ..profile.statements import tables_of

ENOUGH_CALLS = 4
_LEAST_LOAD, _UNMISSABLE_LOAD, _VARYING = 0.002, 0.7, 4
_SAMPLING_ERROR = 0.25  # In load: what a second's samples may have too many.


class Entry(NamedTuple):
    """One statement's part of the account."""

    statement: str
    parts: Sequence[Part]
    """Its samples of about the last second."""
    recent: Sequence[Part]
    """Its samples of the last few seconds."""
    calls: Calls
    """Its latest calls that have ended."""
    comparison: Comparison
    baseline: StatementBaseline | None
    is_timed: bool
    """Those calls account for its load. They do not while its calls pile up, or just after they have changed."""
    latency_s: float
    """What a call takes. Where it is not timed, the least that a call can take."""
    is_ongoing: bool
    """The latest reading has such calls too, and samples agree, so they are not those of one hiccup."""
    schema: str | None
    """Where most of its time is spent."""

    @property
    def load(self) -> float:
        return self.comparison.now.load

    @property
    def connections(self) -> set[int]:
        return connections_of(self.recent)

    @property
    def table(self) -> str | None:
        return next(iter(tables_of(self.statement, self.schema)), None)

    @property
    def top_wait(self) -> str | None:
        return next((wait for wait, _ in _waits(self.parts, self.recent).most_common(1)), None)


def account_of(
    parts: Iterable[Part],
    recent: Iterable[Part],
    readings: Sequence[DigestReading],
    rates: Mapping[str, float],
    baseline: Baseline,
    enough_calls: float = ENOUGH_CALLS,
) -> dict[str, Entry]:
    """By statement, the largest load first. Each has as few of the latest `readings` as hold `enough_calls`."""
    sampled, sampled_lately = _by_statement(parts), _by_statement(recent)
    # A reading has a statement's largest schema first.
    counted_in = dict(reversed([key for reading in readings[-1:] for key, _ in reading.by_schema()]))

    def entry_of(statement: str) -> Entry:
        own, lately = sampled.get(statement, []), sampled_lately.get(statement, [])
        calls, counted_s = _latest_calls(statement, readings, enough_calls)
        counted = calls.seconds / counted_s if counted_s else 0.0
        is_timed = bool(calls.count) and counted >= load_of(own) / 2 - _SAMPLING_ERROR
        load = counted if is_timed else load_of(own)
        latency_s = max(calls.latency_s or 0.0, 0.0 if is_timed else least_latency_s(statement, load, rates))
        latest = readings[-1].calls.get(statement) if readings else None
        is_ongoing = not is_timed or bool(latest and (latest.latency_s or 0) >= latency_s / _VARYING)
        is_ongoing |= latest is None and load_of(own) >= max(_UNMISSABLE_LOAD, load / 2)
        # A load that samples could not miss, and do not find, is that of a stall which has just ended.
        is_ongoing &= load < _UNMISSABLE_LOAD or load_of(own) >= load / _VARYING
        now = figures_of(_waits(own, lately), calls, counted_s)._replace(load=load)
        past = baseline.statements.get(statement)
        comparison = Comparison(now, past.figures if past else None)
        schemas = load_by(lately, lambda part: part.work.schema)
        schema = max(schemas, key=schemas.__getitem__, default=counted_in.get(statement) or None)
        return Entry(statement, own, lately, calls, comparison, past, is_timed, latency_s, is_ongoing, schema)

    counted = (s for r in readings[-1:] for s, calls in r.calls.items() if calls.seconds >= _LEAST_LOAD * r.seconds)
    entries = (entry for entry in map(entry_of, {*sampled, *sampled_lately, *counted}) if entry.load)
    return {entry.statement: entry for entry in sorted(entries, key=lambda entry: (-entry.load, entry.statement))}


def least_latency_s(statement: str | None, load: float, rates: Mapping[str, float]) -> float:
    """By Little's law, if every statement of its kind, such as UPDATE, were a call of this one."""
    rate = rate_of(statement, rates)
    return 0.0 if rate is None or not load else load / rate if rate else math.inf


def _by_statement(parts: Iterable[Part]) -> dict[str, list[Part]]:
    grouped: dict[str, list[Part]] = {}
    for part in parts:
        if part.work.statement:
            grouped.setdefault(part.work.statement, []).append(part)
    return grouped


def _latest_calls(statement: str, readings: Sequence[DigestReading], enough: float) -> tuple[Calls, float]:
    calls, counted_s = Calls(), 0.0
    for reading in reversed(readings):
        if calls.timed >= enough:
            break
        counted_s += reading.seconds
        if more := reading.calls.get(statement):
            calls = calls + more if calls.count else more
    return calls, counted_s


def _waits(parts: Sequence[Part], recent: Sequence[Part]) -> "Counter[str]":
    """A light load takes a few seconds of samples to show."""
    return load_by(parts if load_of(parts) >= 1 else recent, lambda part: part.wait)
