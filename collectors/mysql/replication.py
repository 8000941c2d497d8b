"""A replica's status, for each of its channels."""

import time
from collections.abc import Iterator, Mapping

from ...importers.replica_status import channel_of
from ...model.replication import ReplicationReading
from ..source import Context, Source
from .versions import is_mariadb, release

_ASK_AGAIN_S = 10.0


class _ReplicationReader:
    def __init__(self, context: Context) -> None:
        self._context, self._due, self._was_replica = context, 0.0, False

    def read(self) -> Iterator[ReplicationReading]:
        context = self._context
        # The statement needs the relay log's mutex, which a thread that hangs in a write keeps.
        if time.monotonic() < self._due or context.plan.storage_hangs:
            return
        with context.sql.borrowed() as channel:
            if channel is None:
                return
            rows = channel.try_records(*_statement(context.sql.settings)) or []
            if rows or self._was_replica:
                yield ReplicationReading(time.monotonic(), tuple(map(channel_of, rows)))
            self._due, self._was_replica = 0.0 if rows else time.monotonic() + _ASK_AGAIN_S, bool(rows)


def _statement(settings: Mapping[str, str]) -> tuple[str, str | None]:
    """Also the privilege to ask for. Only a server that may be a replica is worth that advice."""
    may_be_replica = settings.get("read_only", "OFF") != "OFF"
    if is_mariadb(settings):
        return "SHOW ALL SLAVES STATUS", "SLAVE MONITOR ON *.*" if may_be_replica else None
    statement = f"SHOW {'REPLICA' if release(settings) >= (8, 0, 22) else 'SLAVE'} STATUS"
    return statement, "REPLICATION CLIENT ON *.*" if may_be_replica else None


SOURCE = Source("replication", lambda context: _ReplicationReader(context).read, share=0.02, clock=time.monotonic)
