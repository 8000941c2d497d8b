"""The connections that are at work, read ten times a second. These queries take no latch and no temporary table."""

import re
import time
from collections import deque
from collections.abc import Collection, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from ...model.profile.listed import as_row_waiter, is_at_work, likely_row_waiters, row_of
from ...model.profile.looks import Row
from ...model.profile.statements import normalised
from ..profile.crowds import sampled
from .channel import PERFORMANCE_SCHEMA, TAG, Channel, whole
from .hidden_prepared import HiddenPrepared
from .identities import Identities
from .packets import cells, connection_of
from .sessions import LISTED_LENGTH, THREADS, session_of
from .versions import has_performance_schema, is_mysql_8

_AT_WORK = "PROCESSLIST_COMMAND NOT IN ('Sleep', 'Daemon')"
ACTIVE_THREADS = f"{THREADS} AND {_AT_WORK}"
FULL_PROCESSLIST = "SHOW FULL PROCESSLIST"
_DIGESTS = (
    "SELECT THREAD_ID, DIGEST_TEXT FROM performance_schema.events_statements_current "
    "WHERE END_EVENT_ID IS NULL AND THREAD_ID IN ({})"
)
# The command, its time, no state and no statement, and MariaDB's progress.
_IDLE_ROW = re.compile(rb"\x05Sleep[\x01-\x0b]\d+[\x00\xfb]\xfb(?:\x050\.000)?\Z")
_MOST_CUT_TEXTS = 256


class Active(NamedTuple):
    row: Row
    age_s: int
    is_young: bool
    """It may be over in a moment."""
    text: str | None
    """With its literals, which tell one call from the next."""


class ActiveReader:
    def __init__(self, identities: Identities) -> None:
        self._identities, self._prepared = identities, HiddenPrepared()
        self._settings: Mapping[str, str] = {}
        self._has_threads = self._has_digests = False
        self._answers_s: deque[float] = deque(maxlen=8)
        self._cut: dict[int | None, str] = {}
        self._whole_texts: dict[str | None, str] = {}
        self.connected: set[int] = set()
        """Those that the last `read` came across, if it watched any."""
        self.server_s = 0.0
        """An estimate of the CPU time that the server has spent on these queries."""

    def read(
        self, channel: Channel, settings: Mapping[str, str], row_waiters: int, watched: Collection[int]
    ) -> tuple[list[Active], float]:
        """In random order. Also how many connections each stands for. It comes across the `watched` even if idle."""
        self._has_threads = has_performance_schema(settings)
        if settings is not self._settings:
            self._settings, self._has_digests = settings, is_mysql_8(settings)
        query = f"{THREADS} AND ({_AT_WORK} OR {_is_among(watched)})" if watched else ACTIVE_THREADS
        packets = self._list(channel, query, is_timed=True)
        self.connected = set(map(connection_of, packets)) if watched else set()
        if not self._has_threads:
            packets = [packet for packet in packets if not _IDLE_ROW.search(packet, len(packet) - 32)]
        packets, scale = sampled(packets)
        self._cut.clear()
        listed = [active for packet in packets if (active := self._active(channel, packet))]
        rows, ages_s = [active.row for active in listed], [active.age_s for active in listed]
        for n in likely_row_waiters(rows, ages_s, round(row_waiters / scale)):
            listed[n] = listed[n]._replace(row=as_row_waiter(rows[n]))
        return listed, scale

    def texts_now(self, channel: Channel, earlier: list[Active]) -> dict[int | None, str]:
        """By connection, of those that are still or again at work."""
        ids = [active.row.connection or 0 for active in earlier]
        starts = _starts(ids)
        listed = self._list(channel, f"{ACTIVE_THREADS} AND {_is_among(ids)}")
        packets = (packet for packet in listed if packet.startswith(starts))
        return {whole(row[0]): row[7] for row in map(cells, packets) if row[7]}

    def completed(self, channel: Channel, rows: list[Row]) -> list[Row]:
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

    def _completed(self, row: Row, digest: str | None) -> Row:
        cut = row.work.statement
        if digest and (text := normalised(digest)).startswith((cut or "")[:20]):  # Or it is of a caller or successor.
            if not cut:  # The list holds only a comment.
                return replace(row, work=replace(row.work, statement=text))
            self._whole_texts[cut] = text
        return replace(row, work=replace(row.work, statement=self._whole_texts.get(cut, cut)))

    def _list(self, channel: Channel, query: str, *, is_timed: bool = False) -> list[bytes]:
        with channel.lock:
            began = time.monotonic() - time.thread_time()
            packets = None
            if self._has_threads:
                packets = channel.try_packets(query, PERFORMANCE_SCHEMA, "threads")
            if packets is None or self._prepared.are_in_use(channel, packets):
                self._has_threads, packets = False, channel.packets(FULL_PROCESSLIST)
            waited_s = time.monotonic() - time.thread_time() - began
        if is_timed:
            # The server sends rows while we read them, so it takes at least about as long as we do.
            self._answers_s.append(max(waited_s, 1e-6 * channel.last_rows))
        self.server_s += min(self._answers_s)  # The others also waited for a CPU.
        return packets

    def _active(self, channel: Channel, packet: bytes) -> Active | None:
        row = cells(packet) if self._has_threads else self._prepared.with_thread(packet)
        session = session_of(row)
        if session.id == channel.id or not is_at_work(session):
            return None
        if session.time_s < 2 and (session.query or "").startswith(TAG):  # A colleague's dbtop.
            return None
        found = row_of(session, row[9], *self._identities.of(session.id))
        is_cut = len((session.query or "").encode()) >= LISTED_LENGTH or (found.work.statement or "").endswith("? ...")
        if is_cut and self._has_threads and self._has_digests:
            self._cut[session.id] = str(whole(row[10]))
        return Active(found, session.time_s, not found.age_s, session.query)


def _is_among(ids: Collection[int]) -> str:
    return f"PROCESSLIST_ID IN ({','.join(map(str, ids))})"


def _starts(ids: Collection[int]) -> tuple[bytes, ...]:
    """How the packets of these connections' rows begin."""
    return tuple(b"%c%d" % (len(str(number)), number) for number in ids)
