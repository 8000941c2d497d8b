"""What each statement's figures have gained since the last reading."""

from collections.abc import Sequence

from ...model.profile.calls import KNOWS_ALL, Calls
from ..mysql.channel import whole

Gains = dict[tuple[str, str], Calls]
"""By statement and schema. A connection without a schema has the empty one."""

_COLUMNS = (
    "{0}ROWS_EXAMINED, {0}ERRORS, {0}CREATED_TMP_DISK_TABLES, {0}ROWS_SENT, {0}ROWS_AFFECTED, "
    "{0}LOCK_TIME, {0}CREATED_TMP_TABLES, {0}SORT_SCAN + {0}SORT_RANGE, {0}NO_INDEX_USED"
)
COUNTS, SUMS = _COLUMNS.format(""), _COLUMNS.format("SUM_")
"""The columns of performance_schema that `Calls` takes after the count and the time: of one call, and of a summary."""


def calls_of(cells: Sequence[str | None]) -> Calls:
    """From a count, a time in picoseconds, and the `COUNTS`."""
    count, picoseconds, examined, errors, on_disk, sent, changed, locked, temporary, sorts, scans = map(whole, cells)
    seconds, lock_s = picoseconds / 1e12, locked / 1e12
    counts = examined, errors, on_disk, sent, changed
    return Calls(count, seconds, *counts, 0, 0, lock_s, temporary, sorts, scans, known=KNOWS_ALL)


def add(gains: Gains, statement: str, schema: str | None, calls: Calls) -> None:
    key = statement, schema or ""
    gains[key] = gains[key] + calls if key in gains else calls
