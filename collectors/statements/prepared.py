"""Calls of prepared statements, which the summary by digest leaves out. Each handle has totals until it is closed."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ...model.grants import PERFORMANCE_SCHEMA
from ...model.profile.calls import Calls
from ...model.profile.statements import normalised
from ..mysql.channel import Channel, whole
from .gains import SUMS, Gains, add, calls_of
from .senders import Sender, chosen

_TABLE = "performance_schema.prepared_statements_instances"
_HANDLES = (
    f"SELECT OWNER_THREAD_ID, STATEMENT_ID, CRC32(SQL_TEXT), COUNT_EXECUTE, SUM_TIMER_EXECUTE, {SUMS} "
    f"FROM {_TABLE} WHERE COUNT_EXECUTE > 0{{}} LIMIT 2000"
)
_TEXTS = f"SELECT CRC32(SQL_TEXT), LEFT(SQL_TEXT, 1024) FROM {_TABLE} WHERE {{}} LIMIT 100"
_WANTED_HANDLES, _FEWEST_SENDERS, _MOST_SENDERS = 600, 8, 32
_MOST_KNOWN, _MOST_NAMED = 2000, 40


class _Handle(NamedTuple):
    checksum: str | None
    schema: str | None
    total: Calls
    gain: Calls | None
    """In the last reading, with the handles that it stands for. None until it has been seen twice."""
    is_new: bool
    """It was prepared since the reading before, so all its calls are yet to be counted."""


class PreparedStatements:
    def __init__(self) -> None:
        self._handles: dict[tuple[int, int], _Handle] = {}
        self._statements: dict[str | None, str] = {}
        self._read: set[int] = set()
        self._newest_thread: int | None = None

    def gains(self, channel: Channel, senders: Sequence[Sender], handles: int, connected: int) -> Gains:
        """With many `handles`, those of a few senders stand for the rest."""
        by_thread, condition = {sender.thread: sender._replace(weight=1) for sender in senders}, ""
        if handles > _WANTED_HANDLES:
            count = max(_FEWEST_SENDERS, min(_MOST_SENDERS, _WANTED_HANDLES * connected // handles))
            by_thread = {sender.thread: sender for sender in chosen(senders, count)}
            condition = f" AND OWNER_THREAD_ID IN ({','.join(map(str, (0, *by_thread)))})"
        last, self._handles = self._handles, {}
        for thread, number, checksum, *sums in (
            channel.try_ask(_HANDLES.format(condition), PERFORMANCE_SCHEMA, _TABLE) or ()
        ):
            key, total = (whole(thread), whole(number)), calls_of(sums)
            sender, before = by_thread.get(key[0]), last.pop(key, None)
            is_new = self._newest_thread is not None and (key[0] in self._read or key[0] > self._newest_thread)
            gain = None
            # One that is prepared for each call is caught by chance, and tells nothing. So a handle counts only if
            # it is still there a reading later.
            if before and before.checksum == checksum and before.total.count <= total.count:
                gain = (total if before.is_new else total - before.total).scaled(sender.weight if sender else 1)
            schema = sender.schema if sender else before and before.schema
            self._handles[key] = _Handle(checksum, schema, total, gain, is_new and gain is None)
        passed_over = {sender.thread for sender in senders} - by_thread.keys()
        closed = [handle for (thread, _), handle in last.items() if thread not in passed_over]
        self._read = {*by_thread, *(thread for thread, _ in self._handles)}
        self._newest_thread = max([self._newest_thread or 0, *self._read, *(sender.thread for sender in senders)])
        return self._by_statement(channel, closed)

    def totals(self, channel: Channel, senders: Sequence[Sender]) -> Gains:
        """Of the handles that are open. For an instance that is asked nothing else."""
        self.gains(channel, senders, 0, 0)
        self._handles = {key: handle._replace(gain=handle.total) for key, handle in self._handles.items()}
        return self._by_statement(channel, ())

    def _by_statement(self, channel: Channel, closed: Sequence[_Handle]) -> Gains:
        self._name(channel)
        gains: Gains = {}
        for handle in self._handles.values():
            if handle.gain and handle.gain.count and (statement := self._statements.get(handle.checksum)):
                add(gains, statement, handle.schema, handle.gain)
        # A closed handle takes its last calls with it. On average it lived for half of the time.
        for handle in closed:
            if handle.gain and handle.gain.count > 1 and (statement := self._statements.get(handle.checksum)):
                add(gains, statement, handle.schema, replace(half := handle.gain.scaled(0.5), unseen=half.count))
        return gains

    def _name(self, channel: Channel) -> None:
        if len(self._statements) > _MOST_KNOWN:
            self._statements.clear()
        busy = sorted(self._handles.items(), key=lambda item: (item[1].gain or Calls()).seconds)
        unknown = {h.checksum: key for key, h in busy if h.gain and h.gain.count and h.checksum not in self._statements}
        if keys := list(unknown.values())[-_MOST_NAMED:]:
            wanted = " OR ".join(f"(OWNER_THREAD_ID = {thread} AND STATEMENT_ID = {number})" for thread, number in keys)
            rows = channel.try_ask(_TEXTS.format(wanted), PERFORMANCE_SCHEMA, _TABLE) or ()
            self._statements |= {checksum: normalised(text or "") for checksum, text in rows}
