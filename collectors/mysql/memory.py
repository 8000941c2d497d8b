"""Who has the server's memory. The queries add up every thread, so they are sent only on suspicion or request."""

import heapq
import time
from collections.abc import Iterator

from ...model.grants import PERFORMANCE_SCHEMA, PROCESS
from ...model.memory import ConnectionMemory, MemoryReading
from ..source import Context, Source
from .channel import Channel, whole

_LEAST_BYTES, _MOST_ROWS = 1 << 18, 10
_ALLOCATORS = (
    "SELECT EVENT_NAME, CURRENT_NUMBER_OF_BYTES_USED FROM performance_schema.memory_summary_global_by_event_name "
    f"WHERE CURRENT_NUMBER_OF_BYTES_USED >= {_LEAST_BYTES}"
)
_THREADS = (
    "SELECT PROCESSLIST_ID, PROCESSLIST_USER, PROCESSLIST_HOST, TOTAL_MEMORY FROM performance_schema.threads "
    f"WHERE PROCESSLIST_ID IS NOT NULL AND TOTAL_MEMORY >= {_LEAST_BYTES}"
)
_MARIADB_THREADS = (
    "SELECT ID, USER, SUBSTRING_INDEX(HOST, ':', 1), MEMORY_USED FROM information_schema.PROCESSLIST "
    f"WHERE MEMORY_USED >= {_LEAST_BYTES}"
)
_MOST_AT_WORK = 64  # information_schema copies each running statement to disk, and holds up logins meanwhile.


def _read(context: Context) -> Iterator[MemoryReading]:
    with context.sql.borrowed() as channel:
        if channel and context.sql.sees_others and channel.may_scan(_ALLOCATORS):
            has_schema = context.sql.capabilities.has_performance_schema
            rows = channel.try_ask(_ALLOCATORS, PERFORMANCE_SCHEMA) if has_schema else None
            sizes = (((name or "").removeprefix("memory/"), whole(used)) for name, used in rows or ())
            allocators = dict(heapq.nlargest(_MOST_ROWS, sizes, key=lambda size: size[1])) if rows else None
            yield MemoryReading(time.monotonic(), allocators, _connections(context, channel))


def _connections(context: Context, channel: Channel) -> tuple[ConnectionMemory, ...] | None:
    server, status, rows = context.sql.capabilities, context.sql.status, None
    if server.counts_thread_memory and server.has_performance_schema:
        rows = channel.try_ask(_THREADS, PERFORMANCE_SCHEMA)
    elif server.is_mariadb and status and not context.plan.storage_suspect:
        is_cheap = status.counters.get("threads_running", 0) <= _MOST_AT_WORK
        rows = channel.try_ask(_MARIADB_THREADS, PROCESS) if is_cheap else None
    if rows is None:
        return None
    others = (ConnectionMemory(whole(n), f"{user}@{host}", whole(used)) for n, user, host, used in rows)
    return tuple(heapq.nlargest(_MOST_ROWS, (c for c in others if c.connection != channel.id), key=lambda c: c.used))


SOURCE = Source(
    "the server's memory",
    lambda context: lambda: _read(context),
    every_s=3.0,
    share=0.003,
    clock=time.monotonic,
    is_wanted=lambda plan: plan.memory,
)
