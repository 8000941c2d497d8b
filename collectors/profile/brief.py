"""Counting statements that are no longer than a look.

With few cores, the query that lists them takes one from their client, and so finds them less often than they run. And
no list shows a request whose thread still waits for a CPU. So the threads of such connections are read just before.
"""

from collections import deque
from collections.abc import Collection, Iterable

from msgspec.structs import replace

from ...model.profile.looks import Row, ThreadState
from ...model.profile.waits import is_talking
from ..stacks.glances import SOCKET_CALLS

_RECENT_LOOKS, _ENOUGH_SIGHTINGS = 30, 5
_MOST_WATCHED = 32


class BriefStatements:
    def __init__(self) -> None:
        self._sightings: deque[list[Row]] = deque(maxlen=_RECENT_LOOKS)
        self._latest: dict[int, Row] = {}

    def learn(self, ended: Iterable[Row]) -> None:
        """The rows of one look whose statements ended during it."""
        self._sightings.append([row for row in ended if row.work.statement])

    def watch(self) -> dict[int, int]:
        """Threads by connection. None while such statements are too few to be worth it."""
        rows = [row for look in self._sightings for row in look]
        latest = {row.connection: row for row in rows if row.connection and len(rows) >= _ENOUGH_SIGHTINGS}
        self._latest = dict(list(latest.items())[-_MOST_WATCHED:])
        return {connection: row.tid or 0 for connection, row in self._latest.items()}

    def corrected(self, rows: list[Row], before: list[Row], connected: Collection[int]) -> list[Row]:
        """As things stood `before`. What the list has missed is taken for the connection's last brief statement."""
        threads, listed = {row.tid: row.thread for row in before}, {row.connection: row for row in rows}
        for connection, last in self._latest.items():
            thread, row = threads.get(last.tid), listed.get(connection)
            if (
                connection not in connected
                or thread is None
                or (thread.kernel.state, thread.kernel.syscall) == ("S", None)
            ):
                continue
            if _is_idle(thread):
                if row and not is_talking(row.work.state):
                    del listed[connection]
            elif row is None or row.work.statement is None:
                work = replace(last.work, state=None) if thread.kernel.state == "R" else last.work
                listed[connection] = Row(replace(work, is_row_waiter=False), connection, last.tid, thread)
        return list(listed.values())


def _is_idle(thread: ThreadState) -> bool:
    return thread.kernel.state == "S" and thread.kernel.syscall in SOCKET_CALLS
