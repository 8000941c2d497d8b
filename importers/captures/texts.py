"""One saved text, which may hold several kinds of output, one after another."""

import calendar
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from ...model.errors import DbtopError
from ...model.message_masking import masked_message
from ..error_log import has_zone, is_log_line, parse_log
from . import proc_files
from .items import Clock, Collection, Kind, Sink, Stamp, local_time
from .lines import PROMPT, Lines
from .result_sets import NamedRow, read_pairs, read_result
from .statuses import is_wrapping, read_status
from .sysstat import SysstatReader
from .tables import add_result

_TIMESTAMP = re.compile(r"\s*TS\s+(\d{1,11}(?:[.,]\d+)?)(?:\s+(.*)|$)")
_DATE = re.compile(r"\s*[A-Z][a-z]{2} ([A-Z][a-z]{2} +\d\d? \d\d:\d\d:\d\d)(?: \S+)? (\d{4})$")
_FIRST_PAIR = re.compile(r"(?:Aborted_clients|activate_all_roles_on_login|alter_algorithm|auto_increment_increment)\t")
_STACK_LINE = re.compile(r"\s*(?:#\d+ +(?:0x|\S+ \()|stack_bottom = |\d+ \S+,\S+$|[0-9a-f]+ \S+ \(.*\)$|\S+;\S+ \d+$)")
_ECHO = re.compile(r"show [a-z ]+(?:;|\\G)?$|select [\w.*, ]+ from performance_schema\.", re.IGNORECASE)
_CLIENT_ERROR = re.compile(r"(ERROR \d{4} \(\w{5}\).*)")
_LONGEST_PREAMBLE = 1 << 20
KIND_WORDS = {
    Kind.SESSIONS: "a process list",
    Kind.INNODB: "an InnoDB status",
    Kind.COUNTERS: "a server's status",
    Kind.VARIABLES: "a server's variables",
    Kind.DISKS: "the figures of disks",
    Kind.DISK_RATES: "the figures of disks",
    Kind.TRANSACTIONS: "a list of transactions",
}


def read_text(saved: Iterable[str], sink: Sink) -> bool:
    """Returns whether it also has stacks, which this leaves to their own reader."""
    lines, sysstat, has_stacks, unread = Lines(saved), SysstatReader(sink), False, 0
    while line := lines.peek():
        if not (
            _read_time(lines, sink)
            or proc_files.read_diskstats(lines, sink)
            or _read_log(lines, sink)
            or read_status(lines, sink)
            or _read_result(lines, sink)
            or sysstat.read(lines)
            or proc_files.read_stat(lines, sink)
            or proc_files.read_meminfo(lines, sink)
        ):
            lines.take()
            if error := _CLIENT_ERROR.match(line):
                sink.notes.append(f"The client got {masked_message(error[1])}, so the files lack an answer.")
            has_stacks = has_stacks or _STACK_LINE.match(line) is not None
            sink.skipped += not (PROMPT.match(line) or _ECHO.match(line) or is_wrapping(line))
            if not sink.counts and (unread := unread + len(line) + 1) > _LONGEST_PREAMBLE:
                break
    return has_stacks


def kind_of(lines: Iterable[str]) -> str | None:
    """In words, if these are part of a capture."""
    sink = Sink("", Collection(), [], Stamp(0, Clock.EPOCH))
    with suppress(DbtopError):
        read_text(lines, sink)
    return next((words for kind, words in KIND_WORDS.items() if kind in sink.counts), None)


def _read_time(lines: Lines, sink: Sink) -> bool:
    line = lines.peek()
    if stamp := _TIMESTAMP.match(line):
        sink.now = Stamp(float(stamp[1].replace(",", ".")), Clock.EPOCH)
        if local := local_time(stamp[2] or ""):
            sink.collection.zone_s = sink.now.seconds - local
    elif line.lstrip().startswith("TS "):
        lines.take()
        raise DbtopError(
            f"{sink.name}, line {lines.number}: `TS` is not followed by seconds since 1970. Correct the line."
        )
    elif date := _DATE.match(line):
        with suppress(ValueError):
            sink.now = Stamp(calendar.timegm(time.strptime(" ".join(date.groups()), "%b %d %H:%M:%S %Y")), Clock.LOCAL)
    else:
        return False
    lines.take()
    return True


def _read_log(lines: Lines, sink: Sink) -> bool:
    if not is_log_line(lines.peek()):
        return False
    last = sink.last(Kind.LOG)
    line = lines.take()
    for logged in parse_log([line], 0):
        if logged.time and not has_zone(line):
            sink.add(Kind.LOG, logged, Stamp((local_time(line) or 0) + logged.time % 1, Clock.LOCAL))
        elif logged.time or last:
            sink.add(Kind.LOG, logged, last.stamp if last and not logged.time else Stamp(logged.time, Clock.EPOCH))
    return True


def _read_result(lines: Lines, sink: Sink) -> bool:
    first = lines.number
    result: Iterator[NamedRow | None] | None = read_pairs(lines) if _FIRST_PAIR.match(lines.peek()) else None
    if _is_round_a_status(lines):
        return True
    if (result := result or read_result(lines)) is None:
        return False
    rows = list(result)
    whole = list(filter(None, rows))
    if whole and (add_result(whole, sink) or sink.collection.began):  # pt-stalk saves much that dbtop has no use for.
        sink.skipped += len(rows) - len(whole)
    else:
        sink.skipped += lines.number - first
    return True


def _is_round_a_status(lines: Lines) -> bool:
    """Takes the names of that result's columns."""
    if re.match(r"\s*(?:Type: InnoDB|Name:|Status:|[|\s]*Type[|\s]+Name[|\s]+Status[|\s]*)$", lines.peek()) or (
        re.match(r"\s*(?:\*+ *1\. row|\+--)", lines.peek())
        and re.match(r"\s*(?:Type: InnoDB|Status:|\| *Type *\| *Name *\|)", lines.peek(1))
    ):
        return bool(lines.take())
    return False
