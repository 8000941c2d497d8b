"""Counting statements that are no longer than a sample.

With few cores, the query that lists them takes one from their client, and so finds them less often than they run. And
no list shows a request whose thread still waits for a CPU. So the threads of such connections are read just before.
dbtop also takes a core to read those. So CPU time that the kernel counted, and looks missed, is made up for.
"""

from collections import Counter, deque
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from ...model.profile.samples import SessionSample, ThreadState
from ...model.profile.waits import is_talking
from ..process.kernel_state import RUNNABLE
from ..stacks.glances import SOCKET_CALLS

_RECENT_LOOKS, _OFTEN_ONE, _OFTEN_ALL = 30, 3, 10
_ENDING_WEIGHT, _BRIEF_SHARE = 0.03, 0.01
_MOST_WATCHED, _MOST_STATEMENTS = 32, 1000
_MOST_OWED = 10.0


class _Account(NamedTuple):
    at: float
    runnable_s: float
    owed: float
    """In samples."""


class BriefStatements:
    def __init__(self) -> None:
        self._sightings: deque[list[SessionSample]] = deque(maxlen=_RECENT_LOOKS)
        self._ending: dict[str, float] = {}
        """How often of late a statement has ended during a sample that found it."""
        self._latest: dict[int, SessionSample] = {}
        self._accounts: dict[int, _Account] = {}
        self.frequent: list[int] = []
        """The watched threads that are often seen."""

    def learn(self, found: Iterable[tuple[SessionSample, bool]]) -> None:
        """The young rows of one sample, and whether each ended during it. Its next call may hide that it did."""
        if len(self._ending) > _MOST_STATEMENTS:
            self._ending.clear()
        brief: list[SessionSample] = []
        self._sightings.append(brief)
        for row, has_ended in found:
            if statement := row.work.statement:
                share = self._ending.get(statement, 0.0)
                self._ending[statement] = share = share + _ENDING_WEIGHT * (has_ended - share)
                if share >= _BRIEF_SHARE:
                    brief.append(row)

    def watch(self) -> dict[int, int]:
        """Threads by connection. None while such statements are too few to be worth it."""
        rows = [row for sample in self._sightings for row in sample]
        if len(rows) < _OFTEN_ONE:
            self.frequent, self._latest = [], {}
            return {}
        self.frequent = [tid for tid, seen in Counter(row.tid for row in rows).items() if tid and seen >= _OFTEN_ONE]
        wanted = rows if len(rows) >= _OFTEN_ALL else [row for row in rows if row.tid in self.frequent]
        latest = {row.connection: row for row in wanted if row.connection}
        self._latest = dict(list(latest.items())[-_MOST_WATCHED:])
        return {connection: row.tid or 0 for connection, row in self._latest.items()}

    def corrected(
        self, rows: list[SessionSample], before: list[SessionSample], connected: Collection[int]
    ) -> list[SessionSample]:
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
                listed[connection] = SessionSample(replace(work, is_row_waiter=False), connection, last.tid, thread)
        return list(listed.values())

    def made_up(self, rows: list[SessionSample], runnable_s: Mapping[int, float], now: float) -> list[SessionSample]:
        """A row for each idle connection that is owed a whole sample on a CPU."""
        listed, earlier, self._accounts, added = {row.connection: row for row in rows}, self._accounts, {}, []
        for connection, last in self._latest.items():
            if (total_s := runnable_s.get(last.tid or 0)) is None:
                continue
            row, owed = listed.get(connection), 0.0
            if account := earlier.get(connection):
                is_counted = row is not None and (row.thread is None or row.thread.kernel.state == "R")
                owed = account.owed + (total_s - account.runnable_s) / (now - account.at) - is_counted
            if row is None and owed >= 1:
                work = replace(last.work, state=None, is_row_waiter=False)
                added.append(SessionSample(work, connection, last.tid, ThreadState(RUNNABLE)))
                owed -= 1
            self._accounts[connection] = _Account(now, total_s, max(-_MOST_OWED, min(_MOST_OWED, owed)))
        return added


def _is_idle(thread: ThreadState) -> bool:
    return thread.kernel.state == "S" and thread.kernel.syscall in SOCKET_CALLS
