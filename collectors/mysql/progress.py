"""How far each ALTER has got, by the server's own estimate."""

import time
from collections.abc import Iterator

from ...model.grants import PERFORMANCE_SCHEMA
from ...model.jobs import UNTOLD, ProgressReading
from ..source import Context, Source
from .channel import Channel, whole
from .packets import cells
from .process_list import is_idle

# These stages are counted even while the table's consumer is off.
_STAGES = (
    "SELECT THREAD_ID, WORK_COMPLETED, WORK_ESTIMATED FROM performance_schema.events_stages_current "
    "WHERE WORK_COMPLETED < WORK_ESTIMATED"
)
_CONNECTIONS = "SELECT THREAD_ID, PROCESSLIST_ID FROM performance_schema.threads WHERE THREAD_ID IN ({})"
_PROGRESS = 8  # The column that MariaDB adds to the process list.


def _read(context: Context) -> Iterator[ProgressReading]:
    server = context.sql.capabilities
    with context.sql.borrowed() as channel:
        if channel and server.is_mariadb:
            rows = (cells(packet) for packet in context.sql.processes.short() if not is_idle(packet))
            shares = {whole(row[0]): float(text or 0) / 100 for row in rows for text in row[_PROGRESS:]}
            yield ProgressReading(time.monotonic(), {n: round(share, 4) for n, share in shares.items() if share})
        elif channel and server.has_performance_schema and channel.may_scan(_STAGES):
            yield ProgressReading(time.monotonic(), _by_stages(channel))


def _by_stages(channel: Channel) -> dict[int, float]:
    """A stage that has ended keeps its row, so a thread can have several. With the consumer off, all have thread 0."""
    rows = sorted(channel.try_ask(_STAGES, PERFORMANCE_SCHEMA) or (), key=lambda row: whole(row[1]))
    shares = {thread: round(whole(done) / whole(work), 4) for thread, done, work in rows}
    if list(shares) == ["0"]:
        return {UNTOLD: shares["0"]}
    query = _CONNECTIONS.format(",".join(str(whole(thread)) for thread in shares))
    known = channel.try_ask(query, PERFORMANCE_SCHEMA, _CONNECTIONS) if shares else None
    return {whole(connection): shares[thread] for thread, connection in known or () if connection}


SOURCE = Source(
    "jobs' progress",
    lambda context: lambda: _read(context),
    every_s=1.0,
    share=0.003,
    clock=time.monotonic,
    is_wanted=lambda plan: plan.jobs,
)
