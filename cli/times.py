"""`--from` and `--to`."""

import argparse
import time
from typing import Protocol

from ..export.fields import moment
from ..model.errors import DbtopError
from ..system.clock_times import epoch_of, not_a_time

_DAY_S = 86_400
_YEAR_S = 365 * _DAY_S


class Timeline(Protocol):
    """A recording or a log."""

    name: str

    def extent(self) -> tuple[float, float] | None: ...


def add_time_flags(parser: "argparse._ActionsContainer") -> None:
    add = parser.add_argument
    add("--from", dest="start", metavar="TIME", help="as 03:10, '2026-01-31 03:10:00' or seconds since 1970")
    add("--to", dest="end", metavar="TIME")


def time_range(
    reader: Timeline, start_text: str | None, end_text: str | None, *, may_grow: bool = False, nearest: bool = False
) -> tuple[float | None, float | None]:
    """In seconds since 1970. If the recording `may_grow`, they may lie ahead.

    With `nearest`, a time of day outside the recording is the one that is closest to it, and not always a wider bound.
    """
    extent = reader.extent()
    earliest, latest = extent or (time.time(), time.time())

    def bound(text: str, up_to: float, other_day: int) -> float:
        found = epoch_of(text, up_to)
        if nearest and 0 < found < _YEAR_S:  # As 0310 is.
            raise not_a_time(text)
        candidates = (found, epoch_of(text, up_to + other_day * _DAY_S)) if nearest else (found,)
        return min(candidates, key=lambda moment: max(0.0, earliest - moment, moment - latest))

    start = bound(start_text, latest, 1) if start_text else None
    # A time of day is the last such in the recording for the start, and the first after that for the end.
    end = bound(end_text, (start or latest - _DAY_S + 3600) + _DAY_S, -1) if end_text else None
    if extent and not may_grow and ((start or 0) > latest or (latest if end is None else end) < earliest):
        asked = " ".join(f"{word} {text}" for word, text in (("from", start_text), ("to", end_text)) if text)
        raise DbtopError(
            f"{reader.name} has nothing in that time ({asked}). It covers {moment(earliest)} to {moment(latest)}."
        )
    return start, end
