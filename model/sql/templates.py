"""A statement without its literals, and what its calls tell of each of those. Any file may keep that."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from msgspec import Struct

from ..masking import literals, masked

NUMBER, TEXT, PATTERN, BOUND = "number", "text", "pattern", "bound"
"""A pattern is a text that begins with a wildcard. Of a value that is bound, the server shows only `?`."""

_SCATTERED = 0.75
_SLOT = re.compile(
    r"`[^`]*`|(?P<list>\bIN\s*\(\s*(?:\.\.\.|-?\?(?:\s*,\s*(?:-?\?|\.\.\.))*)\s*\))"
    r"|(?P<count>\b(?:LIMIT|OFFSET)\s+\?(?:\s*,\s*(?:\?|\.\.\.))?)|(?P<one>(?:\b(?:_\w+ ?|[xbn]))?\?)",
    re.IGNORECASE,
)


class Value(Struct, frozen=True, array_like=True, omit_defaults=True):
    """What stood in the place of one `?`."""

    kind: str
    is_scattered: bool = False
    """Nearly every call that was seen had another."""
    items: int = 1
    """In the longest list, for that of an IN."""
    rows: int | None = None
    """The largest, to two digits, for that of a LIMIT or an OFFSET."""


class Template(Struct, frozen=True, array_like=True, cache_hash=True):
    text: str
    """With one `?` for each literal or list of literals, and no comments."""
    values: tuple[Value, ...] = ()
    calls: int = 1
    """How many were seen."""


def template_of(calls: Sequence[str]) -> Template:
    """Of the commonest form among the texts of some calls."""
    split = [_split(call) for call in calls]
    text, count = Counter(text for text, _ in split).most_common(1)[0]
    slots = zip(*(own for its, own in split if its == text), strict=True)
    return Template(text, tuple(map(_value, slots)), count)


def numbered(text: str, name_of: Callable[[int], str]) -> str:
    """A template's text with a name in the place of each `?`."""
    places = iter(range(len(text)))
    return re.sub(r"`[^`]*`|\?", lambda found: name_of(next(places)) if found[0] == "?" else found[0], text)


def _split(sql: str) -> tuple[str, list[tuple[bool, tuple[str, ...]]]]:
    """The text, and for each `?` in that whether it counts rows, and its literals."""
    pending, slots = literals(sql), list[tuple[bool, tuple[str, ...]]]()

    def slot(found: re.Match[str]) -> str:
        if found.lastgroup is None:
            return found[0]
        taken = tuple(next(pending, "?") for _ in range(found[0].count("?")))
        if found.lastgroup == "count":
            text = found[0].replace("...", "?")
            slots.extend((True, (each,)) for each in (*taken, "?")[: text.count("?")])
            return text
        slots.append((False, taken or ("?",)))
        return "IN (?)" if found.lastgroup == "list" else "?"

    return " ".join(_SLOT.sub(slot, masked(sql).replace("/* */", " ")).split()), slots


def _value(slots: Sequence[tuple[bool, tuple[str, ...]]]) -> Value:
    texts = [text for _, own in slots for text in own]
    kinds = set(map(_kind, texts))
    # One call that defeats an index is enough to make most of the load.
    kind = next(kind for kind in (NUMBER, PATTERN, TEXT, BOUND) if kind in kinds)
    counts = [float(f"{int(text[:18]):.2g}") for text in texts if slots[0][0] and text.isdecimal()]
    items = max(len(own) for _, own in slots)
    is_scattered = len({own for _, own in slots}) >= max(2, _SCATTERED * len(slots))
    return Value(kind, is_scattered, items, round(max(counts)) if counts else None)


def _kind(literal: str) -> str:
    if literal[0] in "'\"":
        return PATTERN if literal[1:2] in ("%", "_") else TEXT
    return BOUND if literal == "?" else TEXT if literal[:2] in ("0x", "0b") else NUMBER
