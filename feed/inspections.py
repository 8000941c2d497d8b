"""What a recording has kept of some statements' calls, tables and plans."""

from collections.abc import Collection, Mapping

from ..model.tuning.inspections import RETOLD_S, Inspections
from ..recording.reader import Reader
from .cursor import Cursor

_MOST_LOOKS = 12


def inspections_between(
    reader: Reader, start: float, end: float, statements: Collection[str]
) -> tuple[Inspections, Mapping[str, str]]:
    """As each was last known in that time, and the server's settings at its end."""
    cursor, known, settings = Cursor(reader), Inspections(), None
    step_s, time = max(RETOLD_S, (end - start) / _MOST_LOOKS), end
    while time >= start and (settings is None or not known.statements.keys() >= set(statements)):
        # A segment's first tick takes no replay.
        cursor.seek(reader.tick_at(time) if time == end else reader.segment_before(reader.tick_at(time)))
        if cursor.tick:
            known, settings = cursor.tick.inspections.updated(known), settings or cursor.tick.activity.settings
        time -= step_s
    return known, settings or {}
