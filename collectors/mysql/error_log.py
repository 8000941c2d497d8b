"""The server's error log: from the file that is its standard error, or else from performance_schema."""

import os
import re
import stat
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from ...importers.error_log import log_line, parse_log, zone_error_s
from ...model.events import LONGEST_MESSAGE, ErrorLogReading, LogLine, latest_lines
from ...model.grants import PERFORMANCE_SCHEMA
from ...system.procfs import decode
from ..source import CALM_S, Context, Source

_TAIL_BYTES, _SEARCHED_BYTES = 64 << 10, 8 << 20
_MOST_WARNINGS, _RECENT_S = 6, 600
_GRAVE = re.compile(rb"\[(?:ERROR|System)\]|got signal|Assertion failure")
_TABLE_EVERY_S = 5.0
_TABLE = (
    f"SELECT UNIX_TIMESTAMP(LOGGED), PRIO, LEFT(DATA, {LONGEST_MESSAGE}) FROM performance_schema.error_log "
    "WHERE LOGGED > FROM_UNIXTIME({:.6f}) ORDER BY PRIO IN ('Error', 'System') DESC, LOGGED DESC LIMIT 200"
)


class _ErrorLogReader:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._file: tuple[int, int] | None = None
        """Its descriptor and how far it has been read. It stays open, for the last words of a server that dies."""
        self._has_backlog = True
        """No file was open before this one, whose lines may therefore be of any age."""
        self._since, self._table_due = time.time() - _RECENT_S, 0.0

    def __del__(self) -> None:
        self._close()

    def read(self) -> Iterator[ErrorLogReading]:
        if self._context.plan.storage_hangs:
            return
        other = self._other_file()
        lines = list(self._from_file())  # After that look, so that none is written to the old file in between.
        had_file = self._file is not None
        if other is not None or (self._file and not os.fstat(self._file[0]).st_nlink and not self._is_written()):
            self._close()
        if other is not None:
            self._file, self._has_backlog = (other, 0), not had_file
            lines += self._from_file()
        elif self._file is None:
            lines += self._from_table()
        # A flood repeats itself, and must not swell the recording.
        if distinct := {line.text: line for line in sorted(lines, key=lambda line: line.time)}:
            yield ErrorLogReading(latest_lines(list(distinct.values()), _MOST_WARNINGS))

    def _is_written(self) -> bool:
        """Whether the server still has the file that was opened as its standard error."""
        found = self._standard_error()
        return bool(found and self._file and os.path.samestat(os.fstat(self._file[0]), found[1]))

    def _standard_error(self) -> tuple[str, os.stat_result] | None:
        """By its descriptor: its path could hang, and after a rotation names another file."""
        if process := self._context.locator.locate().process:
            with suppress(OSError):
                return (path := f"/proc/{process.pid}/fd/2"), os.stat(path)
        return None

    def _other_file(self) -> int | None:
        """A descriptor, if the server writes to another file than the one that is open."""
        if not self._is_written() and (found := self._standard_error()) and stat.S_ISREG(found[1].st_mode):
            with suppress(OSError):
                return os.open(found[0], os.O_RDONLY | os.O_NONBLOCK)
        return None

    def _from_file(self) -> Iterator[LogLine]:
        if self._file is None:
            return
        descriptor, offset = self._file
        found = os.fstat(descriptor)
        offset = offset if offset <= found.st_size else 0  # logrotate may have truncated it.
        start = max(offset, found.st_size - _SEARCHED_BYTES)
        text, end, _ = os.pread(descriptor, found.st_size - start, start).rpartition(b"\n")
        self._file = descriptor, start + len(text) + len(end)
        # Of a flood, only the errors and the last lines are worth parsing.
        tail = text.rfind(b"\n", 0, max(0, len(text) - _TAIL_BYTES)) + 1
        grave = (_line_at(text, mark.start()) for mark in _GRAVE.finditer(text, 0, tail))
        lines = [decode(line) for line in (*deque(grave, maxlen=1000), *text[tail:].split(b"\n"))]
        error_s = zone_error_s(lines, found.st_mtime)
        is_new, self._has_backlog = not self._has_backlog, False
        for line in parse_log(lines, found.st_mtime + error_s if is_new else 0.0):
            if is_new or line.time - error_s >= self._since:
                yield replace(line, time=round(line.time - error_s, 3))

    def _from_table(self) -> Iterator[LogLine]:
        sql = self._context.sql
        if time.monotonic() < self._table_due or not sql.capabilities.has_mysql_8_tables:
            return
        self._table_due = time.monotonic() + _TABLE_EVERY_S
        with sql.borrowed() as channel:
            if channel is None or not channel.may_scan(_TABLE):
                return
            rows = channel.try_ask(_TABLE.format(self._since), PERFORMANCE_SCHEMA, _TABLE) or []
            self._since = max([self._since, *(float(at or 0) for at, _, _ in rows)])
            yield from filter(None, (log_line(float(at or 0), level or "", text or "") for at, level, text in rows))

    def _close(self) -> None:
        file, self._file = self._file, None
        if file:
            os.close(file[0])


def _line_at(text: bytes, place: int) -> bytes:
    return text[text.rfind(b"\n", 0, place) + 1 : text.find(b"\n", place)]


SOURCE = Source(
    "the error log", lambda context: _ErrorLogReader(context).read, share=0.005, is_awaited=False, calm_every_s=CALM_S
)
