"""InnoDB's status as text, and each deadlock in it. It takes latches and writes to tmpdir, so it is read sparingly."""

import math
import re
import time
from collections.abc import Iterator

from ...importers.innodb_deadlocks import parse_deadlock
from ...importers.innodb_status import INNODB_STATUS
from ...model.deadlocks import DEADLOCKS, Deadlock, DeadlockReading
from ...model.grants import PROCESS
from ...model.server_state import CALM_EVERY_S, InnodbStatus
from ..source import Context, Source
from .costs import AFFORDABLE_S, Costs
from .status import crowd_now

_WATCHED_EVERY_S, _IN_A_STORM_EVERY_S, _LONGEST_TEXT = 2.9, 10.0, 128 << 10
_DEADLOCK_HEADING, _TRANSACTIONS_HEADING = "\nLATEST DETECTED DEADLOCK\n", "\nTRANSACTIONS\n"
_NOT_STARTED = re.compile(r"^---TRANSACTION \S+, not started\n0 lock struct\(s\), .*\n", re.MULTILINE)


class _InnodbStatusReader:
    def __init__(self, context: Context) -> None:
        self._context, self._began_at = context, time.monotonic()
        self._read_at = -math.inf
        self._text_at: float | None = None
        self._deadlocks: int | None = None
        """The server's count at the last reading."""
        self._counted: tuple[int | None, float] = (None, 0.0)
        """Its latest count, and the time at which that was first seen."""
        self._last: tuple[Deadlock, bool] | None = None

    def read(self) -> Iterator[InnodbStatus | DeadlockReading]:
        count, now = self._new_deadlocks(), time.monotonic()
        if self._context.plan.innodb_status:
            is_due = self._text_at is None or now - self._text_at >= _WATCHED_EVERY_S
        else:
            is_due = not self._context.plan.stalled and now - (self._text_at or self._began_at) >= CALM_EVERY_S
        has_deadlock = count == 1 or (count > 1 and now - self._read_at >= _IN_A_STORM_EVERY_S)
        if not (is_due or has_deadlock) or (text := self._text()) is None:
            return
        (self._deadlocks, counted_at), self._read_at = self._counted, now
        if is_due or self._text_at is None:
            self._text_at = now
            yield InnodbStatus(now, _shortened(text))
        deadlock = parse_deadlock(text.partition(_DEADLOCK_HEADING)[2].partition(_TRANSACTIONS_HEADING)[0])
        # The text can show one a moment before the counter does, and it is then told again, with its count.
        if deadlock and self._last not in ((deadlock, True), (deadlock, count > 0)):
            self._last = deadlock, count > 0
            yield DeadlockReading(round(counted_at if count else time.time(), 3), deadlock, count)

    def _new_deadlocks(self) -> int:
        if self._deadlocks is None and self._context.sql.status:
            # Those before the first count that it sees are not new, so it must not miss that one.
            self._context.sql.counters()
        status = self._context.sql.status
        if (total := status.counters.get(DEADLOCKS) if status else None) is None:
            return 0
        if total != self._counted[0]:
            self._counted = total, time.time()
        self._deadlocks = min(total, total if self._deadlocks is None else self._deadlocks)
        return total - self._deadlocks

    def _text(self) -> str | None:
        """Its cost is predicted once it has the connection, for which it may have waited through a stall."""
        context = self._context
        with context.sql.borrowed() as channel:
            if channel is None:
                return None
            with channel.lock:
                if context.plan.storage_suspect or context.plan.sparingly:
                    return None
                if Costs(context.sql.settings).innodb_status_s(crowd_now(channel)) <= AFFORDABLE_S / 2:
                    return next((row[2] for row in channel.try_ask(INNODB_STATUS, PROCESS) or ()), None)
        return None


def _shortened(text: str) -> str:
    """The list of transactions, which is in the middle, gives way."""
    text, half = _NOT_STARTED.sub("", text), _LONGEST_TEXT // 2
    if len(text) <= _LONGEST_TEXT:
        return text
    head, tail = text[:half].rpartition("\n")[0], text[-half:].partition("\n")[2]
    return f"{head}\n... truncated...\n{tail}"


SOURCE = Source(
    "InnoDB's status",
    lambda context: _InnodbStatusReader(context).read,
    every_s=1.0,
    share=0.002,
    clock=time.monotonic,
    is_awaited=False,
)
