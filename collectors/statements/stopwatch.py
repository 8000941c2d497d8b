"""Timing calls that the server does not count, by listing their connections again until they have ended.

A sample catches a call at a random point, and the rest of it is timed. The statement's load over the time of a call
gives its calls. MariaDB's information_schema has each call's age, but writes a file, and would hang with the storage.
So that is read only for a connection that sends one text again and again, whose calls no list tells apart.
"""

import math
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import geometric_mean
from typing import NamedTuple

from ...model.profile.calls import Calls
from ...model.profile.samples import CLIENT, ActivitySample
from ...model.profile.statements import counters_of, tables_of
from ...model.sessions import LASTING_S
from ..budget import Budget
from .gains import Gains

_GROWTH = 3.0
"""Each list comes this many times as long after the sample as the one before."""
_MOST_FOLLOWED, _RECENT_SAMPLES, _POOLED_READINGS, _MOSTLY = 16, 10, 30, 0.9
_POOLED_CALLS, _KEPT_CALLS, _POOLED_S, _FEW_SAMPLES, _UNLIKE = 6, 24, 20.0, 3, 30
_AGES_EVERY_S = 1.0
_SLOWEST_ROW_S, _BRIEFEST_S, _LEAST_SCAN_S, _MAIN_SHARE = 20e-6, 50e-6, 0.002, 0.3

Kind = tuple[str, ...]
"""The status variables that count a kind of statement. Empty for all those that have none."""


class _Timed(NamedTuple):
    ended_at: float
    seconds: float
    is_brief: bool
    """It was over before the next list, so its time is only an upper bound."""


@dataclass
class _Call:
    statement: str
    text: str
    caught_at: float
    seen_at: float
    unwatched_s: float
    """The time since the sample before, in which it began."""

    def timed(self, gone_at: float) -> _Timed:
        least_s, most_s = self.seen_at - self.caught_at, gone_at - self.caught_at
        # The geometric mean of a random part of a call is 1/e of it.
        rest_s = math.sqrt(least_s * most_s) or most_s / math.e
        return _Timed(gone_at, max(_BRIEFEST_S, min(math.e * rest_s, rest_s + self.unwatched_s / 2)), not least_s)


@dataclass
class _Sampled:
    """One statement's samples since the last reading."""

    spent_s: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    """By schema."""
    sightings: int = 0
    working: Counter[tuple[bool, bool]] = field(default_factory=Counter)
    """Its sightings, by whether their thread was read and whether they seemed to work."""

    @property
    def working_s(self) -> float:
        """The few threads that were read stand for the rest."""
        were_read = bool(self.working[True, True] or self.working[True, False])
        works, waits = self.working[were_read, True], self.working[were_read, False]
        return self.total_s * works / max(1, works + waits)

    @property
    def total_s(self) -> float:
        return sum(self.spent_s.values())


class Stopwatch:
    """The sampler's thread feeds it, and that of the figures takes its `gains`."""

    def __init__(self) -> None:
        self.counted: Collection[str] | None = None
        """The statements that the server has figures for. None while that is not known."""
        self.budget = Budget(0.005, burst_s=0.1)
        self._lock = threading.Lock()
        self._followed: dict[int, _Call] = {}
        self._samples: deque[Mapping[int, str]] = deque(maxlen=_RECENT_SAMPLES)
        self._sampled_at = self._ages_at = 0.0
        self._runs: dict[tuple[int, str], float] = {}
        """Since when each connection has been seen with its text."""
        self._quick: defaultdict[Kind, deque[tuple[float, float]]] = defaultdict(lambda: deque(maxlen=_POOLED_READINGS))
        """For each of the last readings, the time in quick calls and their number."""
        self._times: dict[str, list[_Timed]] = {}
        """Each statement's last calls."""
        self._sampled: defaultdict[str, _Sampled] = defaultdict(_Sampled)

    @property
    def followed(self) -> list[int]:
        return list(self._followed)

    def due_at(self) -> float:
        """When the next list is wanted."""
        ages = ((call.caught_at, call.seen_at - call.caught_at) for call in self._followed.values())
        return min((caught_at + _GROWTH * age_s for caught_at, age_s in ages), default=math.inf)

    def sampled(self, texts: Mapping[int, str], young: Mapping[int, str], at: float) -> None:
        """Takes the text of each connection, and the statement of those whose call may be over in a moment."""
        self.listed(texts, self.followed, at)
        with self._lock:
            # One call would have aged by now, so its connection has begun to repeat the text.
            for connection in self._followed.keys() & young.keys():
                if at - self._followed[connection].caught_at >= LASTING_S:
                    del self._followed[connection]
        for connection, statement in young.items() if self.budget.allows() else ():
            text = texts[connection]
            # A text that its connection sends again and again cannot be told from one long call.
            repeats = [sample.get(connection) == text for sample in self._samples]
            is_distinct = bool(repeats) and not repeats[-1] and 2 * sum(repeats) < len(repeats)
            is_wanted = self.counted is not None and statement not in self.counted
            if is_distinct and is_wanted and len(self._followed) < _MOST_FOLLOWED:
                with self._lock:
                    self._followed.setdefault(connection, _Call(statement, text, at, at, at - self._sampled_at))
        # One sample may fall between two calls.
        seen = (*self._samples[-1].items(), *texts.items()) if self._samples else texts.items()
        self._runs = {run: self._runs.get(run, at) for run in seen}
        self._samples.append(texts)
        self._sampled_at = at

    def repeating(self, young: Mapping[int, str]) -> list[int]:
        """Of the last sample's connections, those whose calls' ages are wanted now."""
        at, texts, counted = self._sampled_at, self._samples[-1], self.counted
        if counted is None or at < self._ages_at:
            return []
        wanted = (connection for connection, statement in young.items() if statement not in counted)
        return [each for each in wanted if at - self._runs[each, texts[each]] >= LASTING_S][:_MOST_FOLLOWED]

    def aged(self, calls: Iterable[tuple[str, float]], at: float) -> None:
        """Takes the statement and the age of calls that were caught at a random point."""
        with self._lock:
            for statement, age_s in calls:
                self._times.setdefault(statement, []).append(_Timed(at, max(_BRIEFEST_S, math.e * age_s), False))
        self._ages_at = at + _AGES_EVERY_S

    def listed(self, texts: Mapping[int, str], asked: Collection[int], at: float) -> None:
        """One list may cut a text that another has whole."""
        with self._lock:
            for connection in self._followed.keys() & asked:
                call, text = self._followed[connection], texts.get(connection)
                if text and (text.startswith(call.text) or call.text.startswith(text)):
                    call.seen_at = at
                else:
                    self._times.setdefault(call.statement, []).append(call.timed(at))
                    del self._followed[connection]

    def note_load(self, sample: ActivitySample) -> None:
        with self._lock:
            for row in sample.rows if self.counted is not None else ():
                work, seconds = row.work, sample.weight * sample.scale
                if work.statement and work.role == CLIENT and not row.age_s:
                    sampled = self._sampled[work.statement]
                    sampled.spent_s[work.schema or ""] += seconds
                    sampled.sightings += 1
                    works = row.thread.kernel.state != "S" if row.thread else not work.is_row_waiter
                    sampled.working[row.thread is not None, works] += 1

    def gains(self, seconds: float, uncounted: Mapping[Kind, float], uncounted_rows: float, returned: int) -> Gains:
        """Of the statements that are not `counted`.

        `uncounted` has their calls in these `seconds`, by kind. All of them `returned` so many rows, if that is known.
        """
        now, counted = time.monotonic(), self.counted or ()
        with self._lock:
            sampled, self._sampled = self._sampled, defaultdict(_Sampled)
            timed = {s: self._timed(s, now - seconds, own.sightings) for s, own in sampled.items() if s not in counted}
            recent = (item for item in self._times.items() if now - item[1][-1].ended_at < _POOLED_S)
            self._times = {statement: calls[-_KEPT_CALLS:] for statement, calls in recent}
        latencies = {s: geometric_mean(call.seconds for call in calls) for s, calls in timed.items() if calls}
        latencies |= self._quick_latencies({s: sampled[s] for s in timed}, latencies, uncounted)
        all_calls = sum(uncounted.values())
        rows = _shared_out(uncounted_rows, {s: sampled[s] for s in latencies if latencies[s] >= _LEAST_SCAN_S})
        gains: Gains = {}
        for statement, latency_s in latencies.items():
            own = sampled[statement]
            for schema, spent_s in own.spent_s.items():
                count = max(1, round(min(all_calls, spent_s / latency_s)))
                examined = round(rows.get(statement, 0) * spent_s / own.total_s)
                # Even a call that was followed is timed only in part.
                unseen = max(math.ceil(count / 4), count - min(own.sightings, len(timed[statement])))
                rowless = 0 if examined else count
                most = min(examined, returned)
                gains[statement, schema] = Calls(
                    count, round(spent_s, 6), examined, unseen=unseen, rowless=rowless, most_returned=most
                )
        return gains

    def _quick_latencies(
        self, sampled: Mapping[str, _Sampled], timed: Mapping[str, float], uncounted: Mapping[Kind, float]
    ) -> dict[str, float]:
        """A list takes as long as a quick call. But the server counts each kind, so Little's law gives its mean."""
        quick = {s for s, own in sampled.items() if self._is_quick(s, timed.get(s, 0.0), own.sightings)}
        means = {}
        for kind, calls in uncounted.items():
            own = {statement: each.total_s for statement, each in sampled.items() if counters_of(statement) == kind}
            slow_calls = sum(own[statement] / timed[statement] for statement in own.keys() & timed.keys() - quick)
            recent = self._quick[kind]
            recent.append((sum(own[statement] for statement in own.keys() & quick), max(0.0, calls - slow_calls)))
            spent_s, count = map(sum, zip(*recent, strict=True))
            if 0 < spent_s < _LEAST_SCAN_S * count:
                means[kind] = max(_BRIEFEST_S, spent_s / count)
        return {statement: means[kind] for statement in quick if (kind := counters_of(statement)) in means}

    def _is_quick(self, statement: str, latency_s: float, sightings: int) -> bool:
        """A slow call can be caught just as it ends, so a statement with much load has to have been quick often.

        One that is taken for quick by mistake gets ten times its calls. So it must look quick of late, and for longer.
        """
        calls = self._times.get(statement, ())
        if sightings > _FEW_SAMPLES and (len(calls) < 2 or not latency_s):
            return False
        return all(
            sum(call.is_brief for call in some) >= _MOSTLY * len(some) for some in (calls, calls[-_POOLED_CALLS:])
        )

    def _timed(self, statement: str, since: float, sightings: int) -> Sequence[_Timed]:
        """The calls since then, with a few before where they are too few. Empty if those may no longer be typical."""
        ended = self._times.get(statement, [])
        running = [call.timed(call.seen_at) for call in self._followed.values() if call.statement == statement]
        new = [call for call in ended if call.ended_at >= since]
        if not new and (sightings > _FEW_SAMPLES or any(call.seconds >= LASTING_S / 4 for call in running)):
            return ()
        pooled = new if len(new) >= _POOLED_CALLS // 2 else ended[-_POOLED_CALLS:]
        if new:  # Far longer ones from before were held by a hiccup.
            pooled = [call for call in pooled if call.seconds <= _UNLIKE * max(each.seconds for each in new)]
        longest_s = max((call.seconds for call in pooled), default=math.inf)
        return [*pooled, *(call for call in running if call.seconds > longest_s)]


def _shared_out(rows: float, slow: Mapping[str, _Sampled]) -> dict[str, float]:
    """The server's rows go to the statements that work most on tables, if they are enough to account for that work."""
    busy = {
        s: own.working_s for s, own in slow.items() if own.working_s >= _MAIN_SHARE * own.total_s and tables_of(s, None)
    }
    busy = {statement: seconds for statement, seconds in busy.items() if seconds >= _MAIN_SHARE * max(busy.values())}
    total_s = sum(busy.values())
    return {s: rows * seconds / total_s for s, seconds in busy.items()} if total_s <= rows * _SLOWEST_ROW_S else {}
