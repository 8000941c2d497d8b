"""The flags that `replay` and `report` share."""

import argparse
import time
from contextlib import suppress
from datetime import datetime, timedelta
from datetime import time as clock_time

from ..export.fields import moment
from ..feed.opening import open_source
from ..model.errors import DbtopError, UsageError
from ..model.step import Given
from ..recording.marks import MarksFile
from ..recording.reader import Reader
from .arguments import add_baseline_flag, byte_size
from .messages import say

_DAY_S = 86_400


def add_source_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("path", metavar="PATH", help="a recording, a pt-diskstats capture or a saved InnoDB status; - is stdin")
    add("--from", dest="start", metavar="TIME", help="as 03:10, '2026-01-31 03:10:00' or seconds since 1970")
    add("--to", dest="end", metavar="TIME")
    add(
        "--redo-capacity",
        type=byte_size,
        metavar="SIZE",
        help="the total size of the redo log, which a status text lacks",
    )
    add_baseline_flag(parser)


def open_path(options: argparse.Namespace, *, may_grow: bool = False) -> tuple[Reader, MarksFile | None]:
    """Also turns `start` and `end` in the options into seconds since 1970. If it `may_grow`, they may lie ahead."""
    given = Given(dict(options.baseline), options.redo_capacity)
    reader, is_recording = open_source(options.path, given)
    if is_recording and given != Given():
        say("--redo-capacity and --baseline are for other tools' captures. A recording has its own.")
    span = reader.span()
    latest = span.end if span else time.time()
    options.start = options.start and _epoch(options.start, latest)
    # A time of day is the last such in the recording for the start, and the first after that for the end.
    options.end = options.end and _epoch(options.end, (options.start or latest - _DAY_S + 3600) + _DAY_S)
    is_outside = span and ((options.start or 0) > span.end or (options.end or span.end) < span.start)
    if span and is_outside and not may_grow:
        raise DbtopError(
            f"{reader.name} has nothing in that time. It covers {moment(span.start)} to {moment(span.end)}."
        )
    return reader, MarksFile(options.path) if is_recording else None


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
