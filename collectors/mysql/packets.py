"""A result's rows as the server sends them. Most of a long process list is idle, and need never be taken apart."""

from collections.abc import Callable
from functools import cache

from ...system.procfs import decode

Row = tuple[str | None, ...]

_NULL, _LONGER = 251, {252: 2, 253: 3, 254: 8}


def cells(packet: bytes, text: Callable[[bytes], str] = decode) -> Row:
    row: list[str | None] = []
    at, end = 0, len(packet)
    while at < end:
        length, at = packet[at], at + 1
        if length == _NULL:
            row.append(None)
            continue
        if length > _NULL:
            width = _LONGER[length]
            length, at = int.from_bytes(packet[at : at + width], "little"), at + width
        row.append(text(packet[at : at + length]))
        at += length
    return tuple(row)


def rows_of(packets: list[bytes]) -> list[Row]:
    text = cache(decode)  # Thousands of rows repeat a few users, states and statements.
    return [cells(packet, text) for packet in packets]


def connection_of(packet: bytes) -> int:
    """The id that a row of the process list begins with."""
    return int(packet[1 : 1 + packet[0]])
