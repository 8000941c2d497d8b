"""`--from` and `--to`."""

import argparse
import time
from contextlib import suppress
from datetime import datetime, timedelta
from datetime import time as clock_time

from ..export.fields import moment
from ..model.errors import DbtopError, UsageError
from ..recording.reader import Reader

_DAY_S = 86_400


def add_time_flags(parser: "argparse._ActionsContainer") -> None:
    add = parser.add_argument
    add("--from", dest="start", metavar="TIME", help="as 03:10, '2026-01-31 03:10:00' or seconds since 1970")
    add("--to", dest="end", metavar="TIME")


def time_range(
    reader: Reader, start_text: str | None, end_text: str | None, *, may_grow: bool = False
) -> tuple[float | None, float | None]:
    """In seconds since 1970. If the recording `may_grow`, they may lie ahead."""
    span = reader.span()
    latest = span.end if span else time.time()
    start = _epoch(start_text, latest) if start_text else None
    # A time of day is the last such in the recording for the start, and the first after that for the end.
    end = _epoch(end_text, (start or latest - _DAY_S + 3600) + _DAY_S) if end_text else None
    if span and not may_grow and ((start or 0) > span.end or (span.end if end is None else end) < span.start):
        raise DbtopError(
            f"{reader.name} has nothing in that time. It covers {moment(span.start)} to {moment(span.end)}."
        )
    return start, end


def _epoch(text: str, latest: float) -> float:
    """A time of day means its last occurrence up to `latest`."""
    with suppress(ValueError, OverflowError, TypeError):
        if text.replace(".", "", 1).isdecimal():
            return float(text)
        if "-" in text:
            return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()
        end = datetime.fromtimestamp(latest)
        wanted = datetime.combine(end.date(), clock_time.fromisoformat(text.zfill(5 if text.count(":") == 1 else 8)))
        return (wanted - timedelta(days=1) if wanted > end else wanted).timestamp()
    raise UsageError(f"{text!r} is not a time such as 03:10, '2026-01-31 03:10:00' or 1769829000.")
