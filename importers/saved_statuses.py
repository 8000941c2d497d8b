"""Saved SHOW ENGINE INNODB STATUS texts, however they were saved."""

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from ..model.errors import DbtopError
from ..model.sample import StatusReading
from ..model.streams import Sample, streams_of
from .innodb_status import parse_log_section

_START = re.compile(r"[ \t>|]*(\d{4}-\d\d-\d\d|\d{6})[ T]+(\d?\d:\d\d:\d\d).{0,40} INNODB MONITOR OUTPUT")
_LARGEST_STATUS = 8 << 20  # The server itself stops at 1 MiB.
_SIGNS = ("INNODB MONITOR OUTPUT", "Log sequence number")


def is_capture_line(line: str) -> bool:
    return any(sign in line for sign in _SIGNS)


def status_samples(lines: Iterable[str], name: str) -> Iterator[Sample]:
    """One sample for each status text. The time is 0 where the text has lost its heading."""
    last: float | None = None
    for taken, text in _texts(lines, name):
        if log := parse_log_section(text):
            last = taken
            yield Sample(taken, taken, streams_of([StatusReading(taken, log=log)]))
    if last is None:
        raise DbtopError(
            f"{name} is an InnoDB status without a whole LOG section, so it has no redo figures. "
            "The server may have cut it short: save it again."
        )


def _texts(lines: Iterable[str], name: str) -> Iterator[tuple[float, str]]:
    taken, size = 0.0, 0
    kept: list[str] = []
    for saved in lines:
        # In batch mode the client writes the whole text on one line.
        is_batch = "\\n" in saved and "INNODB MONITOR OUTPUT\\n" in saved
        for line in saved.replace("\\\\", "/").split("\\n") if is_batch else [saved]:
            if start := _START.match(line):
                yield taken, "\n".join(kept)
                taken, kept, size = _epoch(start[1], start[2]), [], 0
            kept.append(line)
            if (size := size + len(line) + 1) > _LARGEST_STATUS:
                raise DbtopError(f"{name} has a status text of over 8 MiB. Cut it down to the LOG section.")
    yield taken, "\n".join(kept)


def _epoch(day: str, clock: str) -> float:
    with suppress(ValueError, OverflowError):
        return time.mktime(time.strptime(f"{day} {clock}", "%Y-%m-%d %H:%M:%S" if "-" in day else "%y%m%d %H:%M:%S"))
    return 0.0
