"""A note that someone put on the timeline."""

from msgspec import Struct


class Mark(Struct, frozen=True, order=True):
    time: float
    author: str
    note: str
