"""The server's memory: what its settings allow, who has it, and whether it grows towards a limit."""

from collections.abc import Sequence
from itertools import pairwise
from typing import ClassVar, NamedTuple

from msgspec import Struct

from .activity import Activity
from .limits import MEMORY, Limits
from .sample import HostReading, ProcessReading
from .streams import Observation

_SHARED = (
    *("innodb_buffer_pool_size", "innodb_log_buffer_size", "key_buffer_size", "query_cache_size"),
    *("aria_pagecache_buffer_size", "temptable_max_ram", "rocksdb_block_cache_size"),
)
_OF_EACH_CONNECTION = (
    *("sort_buffer_size", "join_buffer_size", "read_buffer_size", "read_rnd_buffer_size"),
    *("thread_stack", "binlog_cache_size"),
)
VARIABLES = (*_SHARED, *_OF_EACH_CONNECTION)
POOL_FREE, POOL_PAGES = COUNTERS = ("innodb_buffer_pool_pages_free", "innodb_buffer_pool_pages_total")

_MARK_EVERY_S, _MOST_MARKS, _LONGEST_PAST_S = 3.0, 48, 6 * 3600
_FORESIGHT = 60


class ConnectionMemory(Struct, frozen=True, array_like=True):
    connection: int
    client: str
    used: int


class MemoryReading(Observation, frozen=True):
    """In bytes, the largest first. None is what the server cannot tell."""

    stream: ClassVar[str] = "memory"
    stale_s: ClassVar[float] = 60.0

    at: float
    allocators: dict[str, int] | None = None
    connections: tuple[ConnectionMemory, ...] | None = None


class Allowance(NamedTuple):
    """What the settings allow, in bytes. The server's caches and the allocator's waste come on top."""

    shared: int
    a_connection: int
    connected: int
    most_connections: int

    @property
    def now(self) -> int:
        return self.shared + self.connected * self.a_connection

    @property
    def at_most(self) -> int:
        return self.shared + self.most_connections * self.a_connection


def allowance_of(activity: Activity) -> Allowance | None:
    sizes = {name: int(text) for name in VARIABLES if (text := activity.setting(name) or "").isdecimal()}
    if _OF_EACH_CONNECTION[0] not in sizes:
        return None
    shared, each = (sum(sizes.get(name, 0) for name in names) for names in (_SHARED, _OF_EACH_CONNECTION))
    return Allowance(shared, each, activity.counter("threads_connected") or 0, activity.max_connections or 0)


class Mark(Struct, frozen=True, array_like=True):
    at: float
    used: int
    """Resident or swapped out."""
    pool_unfilled: int


class Memory(Struct, frozen=True, omit_defaults=True):
    pid: int | None = None
    marks: tuple[Mark, ...] = ()
    """They thin out towards the past."""
    room: int | None = None
    """How much more the server can have."""
    limit_file: str | None = None
    """That of the cgroup's limit, if that is reached before the box's memory is used up."""

    def growth(self) -> tuple[float, float] | None:
        """Bytes a second, and the time until the room is gone. A rate must have held long enough to look so far.

        A buffer pool that fills is no growth, as long as all of it will fit.
        """
        if self.room is None or not self.marks:
            return None
        fits = self.marks[-1].pool_unfilled < self.room
        points = [(mark.at, mark.used + fits * mark.pool_unfilled) for mark in self.marks]
        now, used = points[-1]
        for first in reversed(range(len(points) - 3)):
            # At its mean rate over that time, would it get there soon enough to believe?
            if self.room <= _FORESIGHT * (used - points[first][1]):
                rate = _least_rate(points[first:])
                if rate > 0 and self.room / rate <= _FORESIGHT * (now - points[first][0]):
                    return rate, self.room / rate
        return None


def _least_rate(points: Sequence[tuple[float, int]]) -> float:
    """Over each third of their time, so that one jump is no growth."""
    (start, _), (end, _) = points[0], points[-1]
    inner = (min(points[1:-1], key=lambda point: abs(point[0] - start - (end - start) * n / 3)) for n in (1, 2))
    thirds = pairwise((points[0], *inner, points[-1]))
    return min((later[1] - point[1]) / (later[0] - point[0]) if later != point else 0.0 for point, later in thirds)


def advance_memory(
    memory: Memory, process: ProcessReading, host: HostReading | None, limits: Limits, activity: Activity
) -> Memory:
    """What was known of a server that has ended stays, since that may be why it did."""
    if not process.resident_bytes:
        return memory
    rooms: list[tuple[int, str | None]] = [(host.memory_bytes[0], None)] if host and host.memory_bytes else []
    # The rest of a cgroup's use is mostly page cache, which gives way.
    own = (pressure.limit for pressure in limits.pressures if pressure.limit.kind == MEMORY)
    rooms += [(max(0, int(limit.most) - process.resident_bytes), limit.file) for limit in own]
    marks = memory.marks if memory.pid == process.pid else ()
    if activity.reading and (not marks or process.at - marks[-1].at >= _MARK_EVERY_S - 0.1):
        unfilled = (activity.counter(POOL_FREE) or 0) * int(activity.setting("innodb_page_size") or 0)
        marks = _thinned((*marks, Mark(process.at, process.resident_bytes + (process.swapped_bytes or 0), unfilled)))
    return Memory(process.pid, marks, *min(rooms, key=lambda room: room[0], default=(None, None)))


def _thinned(marks: tuple[Mark, ...]) -> tuple[Mark, ...]:
    """The one goes whose loss leaves the smallest gap for its age."""
    if len(marks) <= _MOST_MARKS:
        return marks
    now = marks[-1].at
    if now - marks[0].at > _LONGEST_PAST_S:
        return marks[1:]
    needless = min(range(1, len(marks) - 1), key=lambda n: (marks[n + 1].at - marks[n - 1].at) / (now - marks[n].at))
    return marks[:needless] + marks[needless + 1 :]
