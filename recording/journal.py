"""A recording's lists of events and of incidents."""

from itertools import pairwise

from ..model.incidents import Outline
from ..model.journal import INCIDENT, Event
from .reader import Reader, is_time

_MOST_EVENTS = 50_000
_EVENTS = (
    "SELECT time, substr(kind, 1, 20), substr(title, 1, 100), stop, shown_at, substr(text, 1, 1000) FROM events "
    f"WHERE {' AND '.join(map(is_time, ('time', 'stop', 'shown_at')))} "
    f"AND typeof(kind) || typeof(title) || typeof(text) = 'texttexttext' ORDER BY time DESC LIMIT {_MOST_EVENTS}"
)
_OUTLINES = (
    "SELECT time, stop, is_over <> 0, peak, CAST(harm AS REAL), substr(title, 1, 100), substr(text, 1, 1000) "
    f"FROM incidents WHERE {' AND '.join(map(is_time, ('time', 'stop', 'peak')))} "
    "AND typeof(title) || typeof(text) = 'texttext' AND stop >= ? AND time <= ? ORDER BY stop DESC LIMIT ?"
)


def read_outlines(reader: Reader, start: float, end: float, most: int = _MOST_EVENTS) -> list[Outline]:
    """Of the incidents that reach into that time, those that ended last."""
    return [Outline(*row) for row in reversed(reader.optional_rows(_OUTLINES, start, end, most))]


def read_events(reader: Reader) -> list[Event]:
    """The latest, oldest first. What was recorded before the journal began has only its incidents' causes."""
    events = [Event(*row) for row in reversed(reader.optional_rows(_EVENTS))]
    first = min((event.time for event in events if event.is_incident), default=float("inf"))
    span = reader.span()
    changes = [*((change.time, change.incident) for change in reader.changes()), (span.end if span else 0.0, None)]
    bare = [
        Event(start, INCIDENT, cause, end, min(end, start + 2))
        for (start, cause), (end, _) in pairwise(changes)
        if cause and start < first
    ]
    return sorted((*bare, *events), key=lambda event: event.time)
