"""The connections that are at work, read ten times a second where that holds up nobody."""

import time
from collections import deque
from collections.abc import Collection
from typing import NamedTuple

from msgspec.structs import replace

from ...model.capabilities import digest_bytes
from ...model.grants import PERFORMANCE_SCHEMA
from ...model.profile.listed import as_row_waiter, is_at_work, likely_row_waiters, row_of
from ...model.profile.samples import SessionSample
from ...model.profile.statements import LONGEST_READ, normalised_digest
from ...model.sessions import LISTED_LENGTH
from ..profile.crowds import sampled
from ..source import Context
from .channel import TAG, Channel, whole
from .hidden_prepared import HiddenPrepared
from .packets import Row as Cells
from .packets import cells, connection_of
from .process_list import AT_WORK, is_idle
from .sessions import session_of

_DIGESTS = (
    "SELECT THREAD_ID, DIGEST_TEXT FROM performance_schema.events_statements_current "
    "WHERE END_EVENT_ID IS NULL AND THREAD_ID IN ({})"
)
_MOST_CUT_TEXTS, _OTHER_CELLS = 256, 512


class Active(NamedTuple):
    row: SessionSample
    age_s: int
    is_young: bool
    """It may be over in a moment."""
    text: str | None
    """With its literals, which tell one call from the next."""
    is_cut: bool


class ActiveReader:
    def __init__(self, context: Context) -> None:
        self._context, self._prepared = context, HiddenPrepared()
        self._has_threads = False
        self._answers_s: deque[float] = deque(maxlen=8)
        self._cut: dict[int | None, str] = {}
        self._whole_texts: dict[str | None, str | None] = {}
        self.connected: set[int] = set()
        """Those that the last `read` came across, if it watched any."""
        self.server_s = 0.0
        """An estimate of the CPU time that the server has spent on these queries."""
        self.may_block = False
        """The last list was of a kind that can hold up other sessions."""

    def read(self, channel: Channel, watched: Collection[int]) -> tuple[list[Active], float]:
        """In random order. Also how many connections each stands for. It comes across the `watched` even if idle."""
        row_waiters = self._context.sql.row_waiters
        packets = self._list(channel, f"({AT_WORK} OR {_is_among(watched)})" if watched else AT_WORK, is_timed=True)
        self.connected = set(map(connection_of, packets)) if watched else set()
        if not self._has_threads:
            packets = [packet for packet in packets if not is_idle(packet)]
        packets, scale = sampled(packets)
        self._cut.clear()
        listed = [active for packet in packets if (active := self._active(channel, packet))]
        rows, ages_s = [active.row for active in listed], [active.age_s for active in listed]
        for n in likely_row_waiters(rows, ages_s, round(row_waiters / scale)):
            listed[n] = listed[n]._replace(row=as_row_waiter(rows[n]))
        return listed, scale

    def texts_now(self, channel: Channel, ids: Collection[int]) -> dict[int, str]:
        """By connection, of those that are still or again at work."""
        starts = _starts(ids)
        listed = self._list(channel, f"{AT_WORK} AND {_is_among(ids)}")
        packets = (packet for packet in listed if packet.startswith(starts))
        return {whole(row[0]): row[7] for row in map(self._cells, packets) if row[7]}

    def completed(self, channel: Channel, rows: list[SessionSample]) -> list[SessionSample]:
        """Where the list cuts a statement short, the server's digest knows how it goes on."""
        if not self._cut:
            return rows
        query = _DIGESTS.format(",".join(self._cut.values()))
        digests = {row[0]: row[1] for row in channel.try_ask(query, PERFORMANCE_SCHEMA, _DIGESTS) or () if row[1]}
        if len(self._whole_texts) > _MOST_CUT_TEXTS:
            self._whole_texts.clear()
        return [
            self._completed(row, digests.get(self._cut[row.connection])) if row.connection in self._cut else row
            for row in rows
        ]

    def _completed(self, row: SessionSample, digest: str | None) -> SessionSample:
        cut, text = row.work.statement, normalised_digest(digest or "", digest_bytes(self._context.sql.settings))
        if digest and text.startswith((cut or "")[:20]):  # Or it is of a caller or successor.
            if not cut:  # The list holds only a comment.
                return replace(row, work=replace(row.work, statement=text))
            # Where several statements begin alike, one that has ended cannot be told from the others.
            self._whole_texts[cut] = text if self._whole_texts.get(cut, text) == text else None
            return replace(row, work=replace(row.work, statement=text))
        return replace(row, work=replace(row.work, statement=self._whole_texts.get(cut) or cut))

    def _list(self, channel: Channel, condition: str, *, is_timed: bool = False) -> list[bytes]:
        sql = self._context.sql
        with channel.lock:
            began = time.monotonic() - time.thread_time()
            packets = sql.processes.from_performance_schema(sql.settings, condition)
            self._has_threads, self.may_block = packets is not None, sql.processes.may_block
            if packets is None or self._prepared.are_in_use(channel, packets):
                self._has_threads, self.may_block = False, not sql.capabilities.is_mariadb
                packets = sql.processes.shown(may_use_temporary_table=not self._context.plan.storage_suspect)
            waited_s = time.monotonic() - time.thread_time() - began
        if is_timed:
            # The server sends rows while we read them, so it takes at least about as long as we do.
            self._answers_s.append(max(waited_s, 1e-6 * channel.last_rows))
        self.server_s += min(self._answers_s)  # The others also waited for a CPU.
        return packets

    def _cells(self, packet: bytes) -> Cells:
        return (
            cells(packet) if self._has_threads else self._prepared.with_thread(self._context.sql.processes.row(packet))
        )

    def _active(self, channel: Channel, packet: bytes) -> Active | None:
        session = session_of(row := self._cells(packet))
        if session.id == channel.id or not is_at_work(session):
            return None
        if session.time_s < 2 and (session.query or "").startswith(TAG):  # A colleague's dbtop.
            return None
        session = self._context.sql.processes.torn.cleaned(session) if self._has_threads else session
        found = row_of(session, row[9], *self._context.identities.of(session.id))
        statement = found.work.statement or ""
        length = len((session.query or "").encode())
        is_cut = length >= LISTED_LENGTH or statement.endswith("? ...")
        if is_cut and self._has_threads and row[10] and self._context.sql.capabilities.has_mysql_8_tables:
            self._cut[session.id] = row[10]
        elif not self._has_threads and self._context.sql.processes.is_short(session) and "..." not in statement[-5:]:
            found = replace(found, work=replace(found.work, statement=f"{statement} ..."))
        if procedure := self._context.identities.procedures.get((session.user, statement)):
            found = replace(found, work=replace(found.work, procedure=procedure))
        # A list leaves out a character that does not fit.
        is_at_limit = length >= (LISTED_LENGTH - 3 if self._has_threads else LONGEST_READ - _OTHER_CELLS)
        is_short = not self._has_threads and self._context.sql.processes.is_short(session)
        return Active(found, session.time_s, not found.age_s, session.query, is_at_limit or is_short)


def _is_among(ids: Collection[int]) -> str:
    return f"PROCESSLIST_ID IN ({','.join(map(str, ids))})"


def _starts(ids: Collection[int]) -> tuple[bytes, ...]:
    """How the packets of these connections' rows begin."""
    return tuple(b"%c%d" % (len(str(number)), number) for number in ids)
