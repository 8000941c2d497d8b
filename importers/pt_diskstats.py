"""pt-diskstats' saved samples: a `TS` line before each copy of /proc/diskstats."""

import re
from collections.abc import Iterable, Iterator

from ..model.errors import DbtopError
from ..model.sample import DiskReading
from ..model.streams import Sample, streams_of
from .diskstats import parse_line

_TIMESTAMP = re.compile(r"\s*TS\s+(\d{1,11}(?:[.,]\d+)?)(?:\s|$)")
_MOST_DEVICES = 100_000


def is_capture_line(line: str) -> bool:
    return parse_line(line) is not None


def disk_samples(lines: Iterable[str], name: str) -> Iterator[Sample]:
    last, count = None, 0
    for time, devices in _snapshots(lines, name):
        if time == last:
            continue
        # A clock that goes back means that another run was appended.
        yield Sample(time, time, streams_of([DiskReading(time, devices)]), priming=last is None or time < last)
        last, count = time, count + 1
    if count < 2:
        raise DbtopError(
            f"{name} has only one timed copy of /proc/diskstats, and rates take two. "
            "Save several with `pt-diskstats --save-samples`, each after a `TS <epoch>` line."
            if count
            else f"{name} is a copy of /proc/diskstats without a time, and rates take two timed copies. "
            "Save them with `pt-diskstats --save-samples`, each after a `TS <epoch>` line."
        )


def _snapshots(lines: Iterable[str], name: str) -> Iterator[tuple[float, dict[str, tuple[int, ...]]]]:
    time: float | None = None
    devices: dict[str, tuple[int, ...]] = {}
    widths: dict[str, int] = {}
    for number, line in enumerate(lines, 1):
        if stamp := _TIMESTAMP.match(line):
            if time is not None and devices:
                yield time, devices
            time, devices = float(stamp[1].replace(",", ".")), {}
        elif line.lstrip().startswith("TS "):
            raise DbtopError(f"{name}, line {number}: `TS` is not followed by seconds since 1970. Correct the line.")
        elif (parsed := parse_line(line)) and widths.setdefault(parsed[0], len(parsed[1])) == len(parsed[1]):
            if parsed[0] in devices and time is not None:
                raise DbtopError(
                    f"{name}, line {number}: {parsed[0]} comes twice under one `TS`. Add the missing line."
                )
            devices[parsed[0]] = parsed[1]
            if len(widths) > _MOST_DEVICES:
                raise DbtopError(f"{name} has over {_MOST_DEVICES} devices. Keep only those that matter.")
    if time is not None and devices:
        yield time, devices
