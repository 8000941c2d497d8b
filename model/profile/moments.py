"""A tick's samples and rates, summed up for the diagnosis."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from msgspec import Struct

from ..activity import Activity
from ..config import Config
from .borrowing import with_threads
from .samples import ActivitySample, SessionInfo, SessionSample, ThreadState
from .waits import wait_of_row

QPS = "qps"
"""Among the rates."""
_LENDING_S, _RECENT_S = 2.0, 4.5
_SHORTEST_S, _LONGEST_S, _ENOUGH_SAMPLES = 0.9, 2.5, 3
_Key = TypeVar("_Key", bound=Hashable)


class Seen(NamedTuple):
    """A sample, with each row's wait and the file that it waits on."""

    sample: ActivitySample
    rows: list[tuple[SessionSample, str, str | None]]


class Part(Struct, frozen=True, array_like=True):
    """The rows that are alike."""

    work: SessionInfo
    wait: str
    file: str | None
    is_long: bool
    """Its statements have run for `LASTING_S` or more."""
    load: float
    connections: tuple[int, ...]


class Moment(Struct, frozen=True, array_like=True):
    time: float
    seconds: float
    samples: int
    parts: tuple[Part, ...]
    rates: dict[str, float]
    """Empty if the server did not answer."""
    newest_connection: int | None = None


NO_MOMENT = Moment(0.0, 0.0, 0, (), {})


def seen_in(samples: Sequence[ActivitySample], new: int, config: Config) -> list[Seen]:
    """Of the last `new` looks, without what is silenced."""
    if not new:
        return []
    lending = [sample for sample in samples[:-new] if samples[-new].time - sample.time < _LENDING_S]
    waits: dict[Hashable, str] = {}

    def rows(
        sample: ActivitySample, threads: Iterable[ThreadState | None]
    ) -> Iterator[tuple[SessionSample, str, str | None]]:
        for row, thread in zip(sample.rows, threads, strict=True):
            if not config.silences(row.work.user, row.work.host, row.work.statement):
                wait = waits.get((row.work, thread)) or waits.setdefault(
                    (row.work, thread), wait_of_row(row.work, thread)
                )
                yield row, wait, thread.kernel.path if thread else None

    return [
        Seen(sample, list(rows(sample, threads)))
        for sample, threads in with_threads([*lending, *samples[-new:]])[-new:]
    ]


def moment_of(time: float, seconds: float, seen: Sequence[Seen], activity: Activity | None) -> Moment:
    """`activity` is that of this tick, if the server has answered."""
    watched_s = sum(sample.weight for sample, _ in seen)
    loads: defaultdict[tuple[SessionInfo, str, str | None, bool], float] = defaultdict(float)
    connections: defaultdict[Hashable, set[int]] = defaultdict(set)
    for sample, rows in seen:
        for row, wait, file in rows:
            key = row.work, wait, file, bool(row.age_s)
            loads[key] += sample.weight * sample.scale * row.share / watched_s
            connections[key].add(row.identity)
    parts = tuple(Part(*key, load, tuple(sorted(connections[key]))) for key, load in loads.items())
    if activity is None or activity.qps is None:
        return Moment(time, seconds, len(seen), parts, {})
    return Moment(
        time, seconds, len(seen), parts, {**activity.rates, QPS: activity.qps}, activity.counter("connections")
    )


def with_moment(recent: Sequence[Moment], moment: Moment) -> tuple[Moment, ...]:
    """Those of the last few seconds, in which even a light load shows."""
    return (*(earlier for earlier in recent if 0 <= moment.time - earlier.time < _RECENT_S), moment)


def present_of(recent: Sequence[Moment]) -> tuple[Moment, ...]:
    """The fewest of the latest that say enough."""
    *present, moment = recent
    kept = [moment]
    for earlier in reversed(present):
        is_enough = sum(m.samples for m in kept) >= _ENOUGH_SAMPLES and any(m.rates for m in kept)
        if not 0 <= moment.time - earlier.time < (_SHORTEST_S if is_enough else _LONGEST_S):
            break
        kept.insert(0, earlier)
    return tuple(kept)


def merged(moments: Sequence[Moment], *, with_rates: bool = True) -> Moment:
    """As one longer moment. Its parts may repeat."""
    if len(moments) == 1:
        return moments[0]
    sampled, answered = [m for m in moments if m.samples], [m for m in moments if m.rates and with_rates]
    sampled_s, answered_s = (sum(moment.seconds for moment in some) for some in (sampled, answered))
    parts = tuple(
        Part(part.work, part.wait, part.file, part.is_long, part.load * moment.seconds / sampled_s, part.connections)
        for moment in sampled
        for part in moment.parts
    )
    names = {name for moment in answered for name in moment.rates}
    rates = {name: sum(m.rates.get(name, 0) * m.seconds for m in answered) / answered_s for name in sorted(names)}
    return Moment(moments[-1].time, sum(m.seconds for m in moments), sum(m.samples for m in moments), parts, rates)


def load_of(parts: Iterable[Part]) -> float:
    return sum(part.load for part in parts)


def load_by(parts: Iterable[Part], key: Callable[[Part], _Key]) -> "Counter[_Key]":
    loads: Counter[_Key] = Counter()
    for part in parts:
        loads[key(part)] += part.load  # type: ignore[assignment]
    return loads


def connections_of(parts: Iterable[Part]) -> set[int]:
    """Each as its `SessionSample.identity`."""
    return {connection for part in parts for connection in part.connections}
