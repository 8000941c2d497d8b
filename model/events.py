"""What happened on the server at a moment: lines of its error log, and changes of its global variables."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import ClassVar

from msgspec import Struct

from .sample import Record
from .streams import Observation

ERROR, WARNING, NOTE = "error", "warning", "note"
LONGEST_MESSAGE = 2000
_KEPT_S, _MOST_KEPT, _MOST_WARNINGS = 3600.0, 50, 20
_MOST_ALIKE, _VARYING = 15, re.compile(r"'[^']*'?|\d+")


class LogLine(Record, frozen=True):
    time: float
    level: str
    text: str


class ErrorLogReading(Observation, frozen=True):
    stream: ClassVar[str] = "error_log"
    most_queued: ClassVar[int] = 4

    lines: tuple[LogLine, ...]


class Change(Record, frozen=True):
    time: float
    """When it was set, or else when dbtop first saw it."""
    variable: str
    old: str | None
    """None if it was set before dbtop began."""
    new: str
    by: str | None = None

    def __str__(self) -> str:
        values = f"to {self.new}" if self.old in (None, self.new) else f"from {self.old} to {self.new}"
        return f"{self.variable} was set {values}{f' by {self.by}' if self.by else ''}"


class VariablesReading(Observation, frozen=True):
    stream: ClassVar[str] = "variable_changes"
    most_queued: ClassVar[int] = 4

    changes: tuple[Change, ...]


class Events(Struct, frozen=True, omit_defaults=True):
    lines: tuple[LogLine, ...] = ()
    changes: tuple[Change, ...] = ()


def latest_lines(lines: Sequence[LogLine], most_warnings: int) -> tuple[LogLine, ...]:
    """In their order. Each level and each kind of line has a limit, so that a flood never pushes out another error."""
    levels, kinds, kept = Counter[str](), Counter[str](), []
    for line in reversed(lines):
        kind, most = _VARYING.sub("", line.text[:200]), most_warnings if line.level == WARNING else _MOST_KEPT
        if levels[line.level] < most and kinds[kind] < _MOST_ALIKE:
            levels[line.level], kinds[kind] = levels[line.level] + 1, kinds[kind] + 1
            kept.append(line)
    return tuple(reversed(kept))


def advance_events(
    events: Events, time: float, logged: Iterable[ErrorLogReading], varied: Iterable[VariablesReading]
) -> Events:
    lines = [line for reading in logged for line in reading.lines if line not in events.lines]
    changes = [change for reading in varied for change in reading.changes if change not in events.changes]
    recent = tuple(line for line in (*events.lines, *lines) if time - line.time < _KEPT_S)
    return Events(
        latest_lines(recent, _MOST_WARNINGS) if lines else recent,
        tuple(change for change in (*events.changes, *changes)[-_MOST_KEPT:] if time - change.time < _KEPT_S),
    )
