"""Counting the transactions between two GTID positions."""

import re
from collections.abc import Iterator

_MARIADB_GTID = re.compile(r"(\d{1,20})-\d{1,20}-(\d{1,20})")
_INTERVAL = re.compile(r"(\d{1,20})(?:-(\d{1,20}))?")


def _intervals(gtid_set: str) -> Iterator[tuple[tuple[str, str], int, int]]:
    """Each with its server's UUID and its tag."""
    for member in "".join(gtid_set.lower().split()).split(","):
        uuid, *parts = member.split(":")
        tag = ""
        for part in parts:
            if interval := _INTERVAL.fullmatch(part):
                yield (uuid, tag), int(interval[1]), int(interval[2] or interval[1])
            else:
                tag = part


def missing_from_set(received: str, applied: str) -> int:
    """Of MySQL's GTID sets."""
    done: dict[tuple[str, str], list[tuple[int, int]]] = {}
    for origin, first, last in _intervals(applied):
        done.setdefault(origin, []).append((first, last))
    return sum(
        last - first + 1 - sum(max(0, min(last, end) - max(first, start) + 1) for start, end in done.get(origin, ()))
        for origin, first, last in _intervals(received)
    )


def missing_from_position(received: str, applied: str) -> int:
    """Of MariaDB's positions, which have the last sequence number in each domain."""
    done = dict(_MARIADB_GTID.findall(applied))
    return sum(max(0, int(number) - int(done.get(domain, 0))) for domain, number in _MARIADB_GTID.findall(received))
