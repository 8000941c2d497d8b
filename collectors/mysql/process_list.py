"""The list of connections, from the safest source that the server and the login offer.

performance_schema cuts each statement short, and waits for no session. Without it there is only SHOW PROCESSLIST,
which gives 100 characters of a statement or else all of it, and on MySQL holds up disconnects while it waits.
"""

import math
import re
import time
from collections.abc import Mapping

from ...model.capabilities import capabilities_of
from ...model.grants import PERFORMANCE_SCHEMA, PROCESS
from ...model.profile.statements import LONGEST_READ
from ...model.sessions import LISTED_LENGTH, SHOWN_LENGTH, Session
from .channel import Channel, whole
from .packets import Row, cells
from .status import read_counters
from .torn_texts import TornTexts

# Each has the process list's eight columns, and then the OS thread, its name and performance_schema's id for it.
THREADS = (
    "SELECT PROCESSLIST_ID, PROCESSLIST_USER, PROCESSLIST_HOST, PROCESSLIST_DB, PROCESSLIST_COMMAND, PROCESSLIST_TIME, "
    f"PROCESSLIST_STATE, LEFT(PROCESSLIST_INFO, {LISTED_LENGTH}), THREAD_OS_ID, NAME, THREAD_ID "
    "FROM performance_schema.threads WHERE PROCESSLIST_ID IS NOT NULL AND {}"
)
_OPEN_TO_ALL = (
    f"SELECT ID, USER, HOST, DB, COMMAND, TIME, STATE, LEFT(INFO, {LISTED_LENGTH}), NULL, NULL, NULL "
    "FROM performance_schema.processlist WHERE {}"
)
AT_WORK = "PROCESSLIST_COMMAND NOT IN ('Sleep', 'Daemon')"
_BEGINNINGS = "SELECT ID, LEFT(INFO, {}), LENGTH(INFO) FROM information_schema.PROCESSLIST WHERE ID IN ({})"
_AGES = "SELECT ID, TIME_MS, LEFT(INFO, 50) FROM information_schema.PROCESSLIST WHERE ID IN ({})"
# The command, its time, no state and no statement, and MariaDB's progress.
_IDLE_ROW = re.compile(rb"\x05Sleep[\x01-\x0b]\d+[\x00\xfb]\xfb(?:\x050\.000)?\Z")
_TRAFFIC = ("bytes_received", "questions")
_BULK_BYTES, _ORDINARY_STATEMENT_BYTES = 2 << 20, 4 << 10
_AFTER_BULK_S, _AFTER_SURPRISE_S, _LONG_TEXTS_S = 1.0, 60.0, 3.0
# information_schema keeps 64 KiB of each statement, in a table on disk, and makes logins wait while it fills that.
_MEASURED_BYTES, _MOST_MEASURED, _MEASURED_EVERY_S = 65_000, 256, 2.0

_Call = tuple[int, str | None]
"""A connection, and the first characters of its statement."""


def is_idle(packet: bytes) -> bool:
    """Tells a row of SHOW PROCESSLIST that need not be taken apart."""
    return _IDLE_ROW.search(packet, len(packet) - 32) is not None


class ProcessList:
    """Belongs to one connection. Its callers hold the channel's lock."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._traffic: tuple[int, int] | None = None
        self._excess = 0
        """Bytes that the server has received beyond what ordinary statements account for."""
        self._suspects: set[_Call] | None = None
        """The statements that may be large. None stands for whichever are running now."""
        self._suspected_at = self._suspect_until = self._measure_at = self._long_text_at = -math.inf
        self._cut: dict[_Call, int] = {}
        """The statements that the last list cut short, with their ages."""
        self._beginnings: dict[_Call, str] = {}
        self.torn = TornTexts()
        self.may_block = False
        """The last list came from a statement that can hold up other sessions, and so is to be sent rarely."""

    def from_performance_schema(self, settings: Mapping[str, str], condition: str) -> list[bytes] | None:
        """The rows that meet a condition on the columns of `threads`. None where there is no such source."""
        packets = None
        if capabilities_of(settings).has_performance_schema:
            packets = self._channel.try_packets(THREADS.format(condition), PERFORMANCE_SCHEMA, "threads")
            if packets is None and not capabilities_of(settings).is_mariadb:
                query = _OPEN_TO_ALL.format(condition.replace("PROCESSLIST_", ""))
                packets = self._channel.try_packets(query, PERFORMANCE_SCHEMA, "processlist")
        # MariaDB passes over a session that is locked.
        self.may_block = packets is None and not capabilities_of(settings).is_mariadb
        return packets

    def short(self) -> list[bytes]:
        return self._channel.packets("SHOW PROCESSLIST")

    def shown(self, *, may_use_temporary_table: bool) -> list[bytes]:
        """SHOW FULL PROCESSLIST while all statements are known to be small, and else the short list. See `row`."""
        if time.monotonic() - self._long_text_at < _LONG_TEXTS_S:
            self.note_traffic(read_counters(self._channel, *_TRAFFIC))
            if self._suspects == set():
                return self._full()
        packets = self.short()
        rows = (cells(packet) for packet in packets if not is_idle(packet))
        cut = {(whole(row[0]), row[7]): whole(row[5]) for row in rows if _is_cut(row[7])}
        # A statement that is younger than it was is another, which begins alike.
        same = {call for call, age_s in cut.items() if age_s >= self._cut.get(call, math.inf)}
        self._cut, self._beginnings = cut, {call: text for call, text in self._beginnings.items() if call in same}
        self._clear_suspects(may_use_temporary_table=may_use_temporary_table)
        if cut:
            is_first, self._long_text_at = time.monotonic() - self._long_text_at >= _LONG_TEXTS_S, time.monotonic()
            if is_first and self._suspects == set():
                return self.shown(may_use_temporary_table=may_use_temporary_table)
        return packets

    def row(self, packet: bytes) -> Row:
        """A row of `shown`, with as much of its statement as is known, and the columns that `threads` would add."""
        *columns, text = cells(packet)[:8]
        return (*columns, self._beginnings.get((whole(columns[0]), text), text), None, None, None)

    def is_short(self, session: Session) -> bool:
        """Whether the last list cut this connection's statement, and no more of it is known."""
        return (session.id, session.query) in self._cut

    def ages_s(self, texts: Mapping[int, str]) -> dict[int, float]:
        """Of the calls that these connections run, if they still have these texts. MariaDB writes a file to say."""
        rows = self._channel.try_ask(_AGES.format(",".join(map(str, texts))), PROCESS, _AGES) or ()
        same = (row for row in rows if row[2] and texts[whole(row[0])].startswith(row[2]))
        return {whole(row[0]): float(row[1] or 0) / 1000 for row in same}

    def note_traffic(self, counters: Mapping[str, int]) -> None:
        """No statement is larger than what the server has received, so a burst of bytes makes all of them suspect."""
        totals = counters.get(_TRAFFIC[0], 0), counters.get(_TRAFFIC[1], 0)
        last, self._traffic = self._traffic or totals, totals
        received, statements = (max(0, new - old) for new, old in zip(totals, last, strict=True))
        self._excess = max(0, self._excess + received - min(_BULK_BYTES, statements * _ORDINARY_STATEMENT_BYTES))
        if self._excess > _BULK_BYTES:
            self._excess = _BULK_BYTES // 2  # The rest of an upload that is under way then counts as bulk too.
            self._suspect_all(_AFTER_BULK_S)

    def _clear_suspects(self, *, may_use_temporary_table: bool) -> None:
        """After a short list. A statement is cleared once it has ended, or has been measured and is small."""
        now, cut = time.monotonic(), self._cut
        if self._suspects is None or now < self._suspect_until:
            self._suspects, self._suspected_at = set(cut), now
        # Ages are whole seconds.
        suspects = {call for call in self._suspects if call in cut and cut[call] + 1 > now - self._suspected_at}
        is_first = self._measure_at == -math.inf  # dbtop has just begun, and brief statements are worth it too.
        unread = {call for call, age_s in cut.items() if (age_s or is_first) and call not in self._beginnings}
        if suspects and unread and may_use_temporary_table and len(cut) <= _MOST_MEASURED:
            suspects -= self._measured(unread)
        self._suspects = suspects if now >= self._suspect_until else None

    def _suspect_all(self, seconds: float) -> None:
        self._suspects, self._suspect_until = None, max(self._suspect_until, time.monotonic() + seconds)

    def _full(self) -> list[bytes]:
        packets, self._cut, self._beginnings = self._channel.packets("SHOW FULL PROCESSLIST", LONGEST_READ), {}, {}
        busy = [packet for packet in packets if not is_idle(packet)]
        if any(_is_cut(cells(packet)[7]) for packet in busy):
            self._long_text_at = time.monotonic()
        # A compressed connection, a replica's applier or a crowd can make a long list without a burst of bytes.
        if sum(map(len, busy)) + self._channel.skipped_bytes > _BULK_BYTES:
            self._suspect_all(_AFTER_SURPRISE_S)
        return packets

    def _measured(self, calls: set[_Call]) -> set[_Call]:
        """Reads more of these statements, and returns those that are small."""
        if time.monotonic() < self._measure_at:
            return set()
        self._measure_at = time.monotonic() + _MEASURED_EVERY_S
        length = max(LISTED_LENGTH, min(LONGEST_READ, _BULK_BYTES // 8 // len(calls)))  # It may begin with a comment.
        query, starts = _BEGINNINGS.format(length, ",".join(str(number) for number, _ in calls)), dict(calls)
        rows = self._channel.try_ask(query, PROCESS, _BEGINNINGS)
        small = calls.copy() if rows is not None else set()
        for number, text, size in rows or ():
            call = whole(number), starts[whole(number)]
            small -= {call} if whole(size) >= _MEASURED_BYTES else set()
            if text and text.startswith((call[1] or "")[: SHOWN_LENGTH // 2]):
                self._beginnings[call] = text
        return small


def _is_cut(text: str | None) -> bool:
    """Whether the short list lacks a statement's end.

    MariaDB counts characters, and MySQL bytes, of which it leaves out those of a character that does not fit.
    """
    return text is not None and len(text.encode()) >= SHOWN_LENGTH - 3 * (not text.isascii())
