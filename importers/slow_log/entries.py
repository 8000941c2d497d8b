"""The text of a slow log as columns, a block at a time. A loop over its entries would take three times as long."""

import calendar
import re
import time
from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import accumulate, compress, repeat
from operator import add, mul
from typing import NamedTuple

from ...model.profile.calls import KNOWS_ERRORS, KNOWS_SCANS, KNOWS_WORK
from ...model.profile.statements import LONGEST_READ

COMMAND = "# administrator command: "
_BLOCK, _LONGEST_ENTRY = 1 << 19, 4 * LONGEST_READ
_STARTS = ("\n# Time: ", "\n# User@Host: ", "\n# Query_time: ")
_HEADER = re.compile(
    r"""\n\#\ (?=Time:\ |User@Host:\ |Query_time:\ |Thread_id:\ )
    (?:Time:\ (.*)(?:\n+\#\ |))?
    (?:User@Host:\ ([^\n\]]*\][^\n\]]*|).*(?:\n+\#\ |))?
    (?:(?:Thread_id:\ +\d+\ *)?(?:Schema:\ (\S*)|(?<=\d)|(?<=\d\ \ ))(.*)\n+\#\ )?
    (?:Query_time:\ +(\d{1,9}(?:\.\d+)?)\ +Lock_time:\ +(\d{1,9}(?:\.\d+)?)
        \ +Rows_sent:\ +(\d{1,18})\ +Rows_examined:\ +(\d{1,18})
        (.*(?:\n+\#(?!\ (?:administrator|Time:|User@Host:|Query_time:)).*)*)
        (?:\n+use\ (.*);\ *(?=\n+SET\ ))?
        (?:\n+SET\ (?:\w+_id=\d+,)*timestamp=(\d{1,11})(?:\.\d+)?;)?
    )?""",
    re.VERBOSE,
)
_BANNER = re.compile(
    r"^.*, Version: .*started with: *\n+(?:[Tt](?:cp|CP) [Pp]ort.*\n+)?(?:Time +Id +Command.*\n)?", re.M
)
_INDENT = re.compile(r"^([ \t>]*)# Query_time: ", re.MULTILINE)
_EXTRAS = (
    (r"Rows_affected: ([1-9]\d{0,17})", 0),
    (r"rrno: ([1-9])", KNOWS_ERRORS),
    (r"mp_tables: ([1-9]\d{0,8})", KNOWS_WORK),
    (r"mp_disk_tables: ([1-9]\d{0,8})", KNOWS_WORK),
    (r"Filesort: (Y)", KNOWS_WORK),
    (r"Full_scan: (Y)", KNOWS_SCANS),
)
"""The rows changed, errors, temporary tables, those on disk, sorts and scans, where they are not 0."""
_FLAGS = (1, 4, 5)
_RATE_LIMIT = re.compile(r"Log_slow_rate_limit: (\d+)")
_TELLING_S, _ZONE_STEP_S, _HOUR_S, _DAY_S = 3.0, 900, 3600, 86_400


class Entries(NamedTuple):
    texts: Sequence[str]
    senders: Sequence[str | None]
    schemas: Sequence[str | None]
    ended: Sequence[float]
    seconds: Sequence[float]
    lock_s: Sequence[float]
    counts: Sequence[Sequence[int]]
    """The rows sent and examined, and then the `_EXTRAS`."""


class Parser:
    """For one file."""

    def __init__(self) -> None:
        self.damaged = self.known = self.rate_limit = 0
        self._schema: str | None = None
        self._time = 0.0
        self._stamps_start = True
        """Whether `SET timestamp` is a statement's start, as from MySQL 8.0.14 and in MariaDB, or else its end."""

    def entries(self, pieces: Iterable[str]) -> Iterator[Entries]:
        for number, block in enumerate(_blocks(pieces)):
            first, *parts = _HEADER.split(_BANNER.sub("", block) if " started with:" in block else block)
            self.damaged += not number and ("SET timestamp=" in first or first.rstrip().endswith(";"))
            columns = [parts[n :: _HEADER.groups + 1] for n in range(_HEADER.groups + 1)]
            if None in columns[4]:
                self.damaged += columns[4].count(None)
                columns = [list(compress(column, columns[4])) for column in columns]
            if columns[4]:
                yield self._entries(columns)

    def _entries(self, columns: Sequence[list[str]]) -> Entries:
        times, senders, named, before, taken, locked, sent, examined, after, used, stamps, texts = columns
        seconds = list(map(float, taken))
        if None in named:  # A schema is told only where it is not that of the entry before.
            carried = accumulate(used, lambda last, own: own.strip("`") if own else last, initial=self._schema or "")
            schemas = [last if own is None else own for own, last in zip(named, list(carried)[1:], strict=True)]
        else:
            schemas = named
        self._schema = schemas[-1]
        extras = list(map(add, before, after)) if None not in before else after
        counts = list(map(int, sent)), list(map(int, examined)), *self._extras(extras)
        # MySQL gives such a command the rows of the statement before it.
        for n in compress(range(len(texts)), map(str.startswith, map(str.lstrip, texts), repeat(COMMAND))):
            counts[0][n] = counts[1][n] = counts[2][n] = 0
        ended = self._ended(times, stamps, seconds)
        return Entries(texts, senders, schemas, ended, seconds, list(map(float, locked)), counts)

    def _extras(self, lines: Sequence[str]) -> Iterator[list[int]]:
        whole = "".join(lines)
        ends = list(accumulate(map(len, lines))) if whole else []
        if limit := _RATE_LIMIT.search(whole):
            self.rate_limit = max(self.rate_limit, int(limit[1][:9]))
        for place, (pattern, known) in enumerate(_EXTRAS):
            column = [0] * len(lines)
            if pattern.partition("(")[0] in whole:
                self.known |= known
                for found in re.finditer(pattern, whole):
                    column[bisect(ends, found.start())] = 1 if place in _FLAGS else int(found[1])
            yield column

    def _ended(self, times: Sequence[str], stamps: Sequence[str], seconds: Sequence[float]) -> list[float]:
        """To the second, by `SET timestamp`. `# Time` is always the end, but may lack its zone, or be left out."""
        for n in (n for n in range(len(times)) if seconds[n] > _TELLING_S) if max(seconds) > _TELLING_S else ():
            if stamps[n] and (written := _written(times[n])):
                ahead_s = written[0] - int(stamps[n])
                if (is_start := _is_a_zone(ahead_s - seconds[n])) != _is_a_zone(ahead_s):
                    self._stamps_start = is_start
                    break
        whole = [] if None in stamps else list(map(int, stamps))
        if not whole or max(whole) - min(whole) > _HOUR_S:
            return list(map(self._one_end, times, stamps, seconds))
        self._time = whole[-1]
        ended = map(add, whole, repeat(0.5))
        return list(map(add, ended, map(mul, seconds, repeat(self._stamps_start))))

    def _one_end(self, line: str | None, stamp: str | None, seconds: float) -> float:
        """A session can set its timestamp, as a replica's applier does."""
        written, own = _written(line), stamp and int(stamp) + 0.5 + seconds * self._stamps_start
        if written and (not own or abs(written[0] - own) > (_HOUR_S if written[1] else _DAY_S)):
            own = written[0] if written[1] else time.mktime((*time.gmtime(written[0])[:8], -1))
        self._time = own or self._time
        return self._time


def _is_a_zone(seconds: float) -> bool:
    return abs((seconds + _ZONE_STEP_S / 2) % _ZONE_STEP_S - _ZONE_STEP_S / 2) <= _TELLING_S / 2


def _written(line: str | None) -> tuple[float, bool] | None:
    """The time of a `# Time` line, and whether it has a zone. Without one, it is counted as if in UTC."""
    with suppress(ValueError, OverflowError):
        if line and "T" in line:
            found = datetime.fromisoformat(line.strip().replace("Z", "+00:00"))
            return (found.timestamp(), True) if found.tzinfo else (calendar.timegm(found.timetuple()), False)
        if old := re.match(r"(\d\d)(\d\d)(\d\d) +(\d+):(\d\d):(\d\d)", line or ""):
            year, *rest = map(int, old.groups())
            return calendar.timegm((2000 + year, *rest)), False
    return None


def _blocks(pieces: Iterable[str]) -> Iterator[str]:
    """Each ends with a whole entry. One that is too long loses its middle."""
    held, indent = "\n", None
    for piece in pieces:
        if indent is None and (found := _INDENT.search(piece)):
            indent = found[1]
        held += f"\n{piece}".replace(f"\n{indent}", "\n")[1:] if indent else piece
        if len(held) >= _BLOCK:
            if (start := _last_start(held)) > 0:
                yield held[:start]
                held = held[start:]
            if len(held) > 2 * _LONGEST_ENTRY:
                held = held[:_LONGEST_ENTRY] + held[-_LONGEST_ENTRY:]
    yield held


def _last_start(text: str) -> int:
    """Of the last entry."""
    start = max(text.rfind(mark) for mark in _STARTS)
    while start > 0 and not text.startswith(_STARTS[0], start):
        line = text.rfind("\n", 0, len(text[:start].rstrip("\n")))
        if line < 0 or not text.startswith((*_STARTS[:2], "\n# Thread_id: ", "\n# Schema: "), line):
            break
        start = line
    return start
