"""A note that someone put on the timeline."""

from collections.abc import Iterable

from msgspec import Struct

from .focus import Focus


class Mark(Struct, frozen=True, omit_defaults=True):
    time: float
    author: str
    note: str
    focus: Focus | None = None


def in_order(marks: Iterable[Mark]) -> tuple[Mark, ...]:
    """Each once."""
    return tuple(sorted(dict.fromkeys(marks), key=lambda mark: (mark.time, mark.author, mark.note)))
