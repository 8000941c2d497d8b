"""Lines of styled text. Nothing here is markup, and `fitted` is the one gate that all text passes on its way out."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, TypeVar

from rich.cells import cell_len, set_cell_size

from ..model.sql.abridging import abridged
from ..model.text import printable
from ..themes.glyphs import PATTERNS

Span = tuple[str, str]
"""Text, and the theme roles to draw it in, separated by spaces."""
Line = list[Span]
_Target = TypeVar("_Target", bound="Target")


class Target(str):
    """The role of an empty span: from there on in its line, a click runs this command."""

    command: tuple[Any, ...]

    @classmethod
    def of(cls: type[_Target], *command: Any) -> _Target:
        target = cls()
        target.command = command
        return target


class Sql(str):
    """The text of a span that is a statement. Where it does not fit, what tells least gives way first."""


# What a reader may copy from the screen is not broken across lines.
_KEPT_WHOLE = re.compile(r"(?<![\w`])`[^` ,.)][^`]{0,59}`|KILL (?:QUERY )?\d+;|SET GLOBAL \S+;|connection \d+")
_GLUE = "\0"
_PLAIN = re.compile("[ -~\xae-\u02ff\u2010-\u2027\u2030-\u205e\u2190-\u21ff\u2500-\u25fc\u2800-\u28ff]*")

STATE_ROLES = {"idle": "dim", "ok": "ok", "queueing": "warning", "slow": "bad", "saturated": "bad", "hung": "bad"}


def width_of(text: str) -> int:
    return len(text) if text.isascii() else cell_len(text)


def length(line: Line) -> int:
    return sum(width_of(text) for text, _ in line)


def cell(text: str, width: int) -> str:
    """Padded or cut to a width."""
    text = printable(text[: 4 * width + 1])
    used = width_of(text)
    if used <= width:
        return text + " " * (width - used)
    return set_cell_size(text, width - 1) + "…" if width > 0 else ""


def is_plain(text: str) -> bool:
    """Printable, and with one cell for each character. What dbtop draws by itself is."""
    return _PLAIN.fullmatch(text) is not None


def text_of(line: Line) -> str:
    return "".join([text for text, _ in line])


def fitted(line: Line, width: int, fill: str = "") -> Line:
    if (room := width - len(whole := text_of(line))) >= 0 and is_plain(whole):
        return [span for span in (*line, (" " * room, fill)) if span[0] or isinstance(span[1], Target)]
    result, room = [], width
    for raw, role in line:
        text = printable((abridged(raw, room) if isinstance(raw, Sql) else raw)[: 4 * width + 1])
        if (used := width_of(text)) > room:
            text, used = cell(text, room), room
        if text or isinstance(role, Target):
            result.append((text, role))
        if not (room := room - used):
            return result
    return [*result, (" " * room, fill)]


def merged(spans: Iterable[Span]) -> Line:
    """Each run of one role as one span."""
    return [("".join([text for text, _ in run]), role) for role, run in groupby(spans, itemgetter(1))]


def ends(left: Line, right: Line, width: int, fill: str = "") -> Line:
    """One part at each end. The right one is kept whole."""
    return [*fitted(left, max(0, width - length(right)), fill), *right]


def on(line: Line, role: str, width: int) -> Line:
    """The whole width of a line under one more role. A chart's patterns would turn into each other if reversed."""
    return [
        (text, f"{own} {role}" if text and (text.strip(PATTERNS) or not own.startswith("wait_")) else own)
        for text, own in fitted(line, width)
    ]


def heading(
    title: str, width: int, key: str = "", remark: str = "", remark_role: str = "dim", *, opens: str = ""
) -> Line:
    """A click on it `opens` a page."""
    left: Line = [("─ ", "rule"), (f"{key} " if key else "", "accent"), (f"{title} ", "strong")]
    room = width - length(left) - 4
    right: Line = [(f" {cell(remark, min(room, width_of(remark)))} ", remark_role), ("─", "rule")] if remark else []
    target = [("", Target.of("moving.show", opens))] if opens else []
    return [*target, *left, ("─" * (width - length(left) - length(right)), "rule"), *right]


def wrapped(text: str, width: int, role: str = "", first: Span = ("", ""), most: int | None = None) -> list[Line]:
    """`first` leads the first line, and the others are indented to match."""
    indent = width_of(first[0])
    room = max(8, width - indent)
    glued = _KEPT_WHOLE.sub(lambda phrase: phrase[0].replace(" ", _GLUE), printable(text))
    rows = textwrap.wrap(glued, room, break_on_hyphens=False)
    if most is not None and len(rows) > most:
        # The start of a path tells something. The start of an id would be another id.
        last, is_path = " ".join(rows[most - 1 : most + 1]).ljust(room + 1), "/" in rows[most].partition(" ")[0]
        rows[most - 1 :] = [cell(last, room) if is_path else f"{last[: room - 1].rpartition(' ')[0].rstrip()} …"]
    rows = [row.replace(_GLUE, " ") for row in rows]
    return [[first if number == 0 else (" " * indent, ""), (row, role)] for number, row in enumerate(rows)]


def padded(lines: Sequence[Line], height: int) -> list[Line]:
    return [*lines[: max(0, height)], *([] for _ in range(height - len(lines)))]


def side_by_side(left: Sequence[Line], right: Sequence[Line], left_width: int) -> list[Line]:
    height = max(len(left), len(right))
    pairs = zip(padded(left, height), padded(right, height), strict=True)
    return [[*fitted(one, left_width), ("", Target.of()), ("  ", ""), *other] for one, other in pairs]


def joined(parts: Iterable[str], width: int, gap: str = "   ") -> str:
    """As many of the parts as fit."""
    text = ""
    for part in parts:
        if not text or len(text) + len(gap) + len(part) <= width:
            text += (gap if text else "") + part
    return text
