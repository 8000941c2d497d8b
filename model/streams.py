"""Streams of observations, and the window over them that makes a tick."""

from collections.abc import Iterable
from functools import cache
from typing import Any, ClassVar, Protocol, TypeVar

from msgspec import Raw, Struct, msgpack

UNDATED, DATED = 365 * 86_400, 2 * 365 * 86_400
"""Files without times count from 0, and those with only a time of day from `UNDATED`."""


class Observation(Struct, frozen=True, omit_defaults=True):
    """What a source saw, raw. Recordings store these, so a field may be added, with a default, but never changed."""

    stream: ClassVar[str]
    """Its name in a recording."""
    stale_s: ClassVar[float] = 3.0
    """The age at which it no longer describes the present."""
    most_queued: ClassVar[int] = 1
    """For one tick. One is enough for totals and states, where the latest says it all."""


class Dated(Protocol):
    """An observation that has its own monotonic time."""

    stale_s: ClassVar[float]

    @property
    def at(self) -> float: ...


_Kind = TypeVar("_Kind", bound=Observation)


class Sample(Struct, frozen=True, omit_defaults=True):
    """What came in on each stream since the last tick."""

    time: float
    at: float
    streams: dict[str, list[Raw]] = {}
    """Encoded, so that a recording carries streams that this release has never heard of."""
    notes: tuple[str, ...] = ()
    priming: bool = False
    """The first of a run, which only gives the next one something to subtract."""
    dropped: dict[str, int] = {}
    """How many observations did not fit in each stream's queue."""

    def all(self, kind: type[_Kind]) -> list[_Kind]:
        return [_decoder(kind).decode(raw) for raw in self.streams.get(kind.stream, ())]

    def latest(self, kind: type[_Kind]) -> _Kind | None:
        return next(reversed(self.all(kind)), None)


def streams_of(observations: Iterable[Observation | None]) -> dict[str, list[Raw]]:
    streams: dict[str, list[Raw]] = {}
    for observation in filter(None, observations):
        streams.setdefault(observation.stream, []).append(Raw(msgpack.encode(observation)))
    return streams


@cache
def _decoder(kind: type[Observation]) -> "msgpack.Decoder[Any]":
    return msgpack.Decoder(kind)
