"""A line of /proc/diskstats, in each of its layouts."""

from ..model.disks.counters import SHORT_LAYOUT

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
