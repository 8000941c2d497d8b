"""/proc/diskstats, in each of its layouts."""

import time

from ...model.disks.counters import SHORT_LAYOUT
from ...model.errors import DbtopError
from ...model.sample import DiskReading
from ..process.procfs import list_directory, read_text

_FEWEST_FIELDS, _MOST_FIELDS = 11, 17
_LONGEST_NUMBER = 20


def parse_line(line: str) -> tuple[str, tuple[int, ...]] | None:
    """A device's name and counters. None for any other line."""
    words = line.split()
    fields = words[3 : 3 + _MOST_FIELDS]
    if len(fields) != SHORT_LAYOUT and len(fields) < _FEWEST_FIELDS:
        return None
    digits = "".join((words[0], words[1], *fields))
    if not (digits.isascii() and digits.isdigit()) or len(digits) > _LONGEST_NUMBER * (len(fields) + 2):
        return None
    return words[2], tuple(map(int, fields))


class DiskReader:
    """Whole devices only: a partition's I/O is already counted in its disk's."""

    def __init__(self, root: str = "") -> None:
        self._root = root
        self._parsed: dict[str, tuple[str, tuple[int, ...]] | None] = {}
        self._names: set[str] = set()
        self._whole: set[str] = set()

    def read(self) -> DiskReading:
        text, at = read_text(f"{self._root}/proc/diskstats"), time.monotonic()
        if not text:
            raise DbtopError(
                "/proc/diskstats cannot be read here, so there are no disk figures. Run dbtop on the host."
            )
        # Most devices of a large box are idle, and their lines the same as before.
        self._parsed = {line: self._parsed.get(line) or parse_line(line) for line in text.split("\n")}
        devices = dict(filter(None, self._parsed.values()))
        if devices.keys() != self._names:
            self._names = set(devices)
            self._whole = {name.replace("!", "/") for name in list_directory(f"{self._root}/sys/block")} or self._names
        whole = {name: fields for name, fields in devices.items() if name in self._whole}
        return DiskReading(at, whole, round(time.clock_gettime(time.CLOCK_BOOTTIME)))
