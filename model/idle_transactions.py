"""The time that clients spend between two statements of a transaction. It is the application's, and no load."""

from collections import Counter
from typing import ClassVar, NamedTuple

from msgspec import Struct

from .streams import Observation

_WINDOW_S, _FORGOTTEN_AFTER_S, _LATELY_S = 30.0, 60.0, 1.5
_FEWEST_HELD, _MOST_OF_A_POOL = 3, 0.6


class IdleTransaction(Struct, frozen=True, array_like=True, gc=False):
    connection: int
    user: str
    host: str
    idle_s: int
    statement: str | None = None
    """The last one that it ran, normalised. Only performance_schema knows it."""

    @property
    def client(self) -> str:
        return f"{self.user}@{self.host}"


class IdleReading(Observation, frozen=True):
    stream: ClassVar[str] = "idle_transactions"
    stale_s: ClassVar[float] = 12.0

    at: float
    idle: tuple[IdleTransaction, ...] = ()
    scale: float = 1.0
    """The connections that each stands for, since a crowd is sampled."""
    connections: dict[str, int] = {}
    """How many each client has in all. It is asked only for one with many idle transactions, or one of a second."""


class HeldPool(NamedTuple):
    """A client most of whose connections are idle in a transaction."""

    client: str
    idle: list[IdleTransaction]
    held: int
    connections: int


class IdleRow(NamedTuple):
    client: str
    statement: str | None
    mean: float
    """The mean number of connections."""
    longest_s: int


class IdleTime(Struct, frozen=True, omit_defaults=True):
    readings: tuple[IdleReading, ...] = ()
    held: dict[str, tuple[float, float]] = {}
    """When each client's pool was first and last seen held. A short pause does not begin it anew."""
    first_at: float | None = None

    @property
    def latest(self) -> IdleReading | None:
        return self.readings[-1] if self.readings else None

    def held_pools(self, now: float) -> list[HeldPool]:
        """Connections that began to wait together also go on together, so one reading can miss them."""
        if self.latest is None or now - self.latest.at > IdleReading.stale_s:
            return []
        lately = (reading for reading in reversed(self.readings) if self.latest.at - reading.at <= _LATELY_S)
        return next(filter(None, map(_held_pools, lately)), [])

    def rows(self) -> list[IdleRow]:
        """Of the last half minute, the largest first. Each reading stands for the time since the one before."""
        times = [reading.at for reading in self.readings]
        weights = [at - before for at, before in zip(times, [at - 1 for at in times[:1]] + times, strict=False)]
        means: dict[tuple[str, str | None], float] = {}
        longest: Counter[tuple[str, str | None]] = Counter()
        for reading, weight in zip(self.readings, weights, strict=True):
            for each in reading.idle:
                key = each.client, each.statement
                means[key] = means.get(key, 0.0) + reading.scale * weight / sum(weights)
                longest[key] = max(longest[key], each.idle_s)
        return sorted((IdleRow(*key, mean, longest[key]) for key, mean in means.items()), key=lambda row: -row.mean)


def _held_pools(reading: IdleReading) -> list[HeldPool]:
    """The largest first."""
    pools = []
    for client, connections in reading.connections.items():
        idle = [each for each in reading.idle if each.client == client]
        count = min(connections, round(len(idle) * reading.scale))
        if count >= max(_FEWEST_HELD, _MOST_OF_A_POOL * connections):
            pools.append(HeldPool(client, idle, count, connections))
    return sorted(pools, key=lambda pool: -pool.held)


def advance_idle_time(idle: IdleTime, reading: IdleReading) -> IdleTime:
    held = {client: span for client, span in idle.held.items() if reading.at - span[1] < _FORGOTTEN_AFTER_S}
    held |= {pool.client: (held.get(pool.client, (reading.at,))[0], reading.at) for pool in _held_pools(reading)}
    readings = (*(old for old in idle.readings if 0 < reading.at - old.at < _WINDOW_S), reading)
    return IdleTime(readings, held, reading.at if idle.first_at is None else idle.first_at)
