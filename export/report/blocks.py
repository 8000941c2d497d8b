"""What a report is made of. All text in these is plain, and each form escapes it in its own way."""

from collections.abc import Callable, Sequence
from typing import NamedTuple


class Heading(NamedTuple):
    text: str
    level: int = 2


class Paragraph(NamedTuple):
    text: str
    is_strong: bool = False


class Items(NamedTuple):
    texts: Sequence[str]


class Table(NamedTuple):
    head: Sequence[str]
    rows: Sequence[Sequence[str]]


class Code(NamedTuple):
    lines: Sequence[str]


class Figure(NamedTuple):
    svg: Callable[[], str]
    as_text: Code | None = None


Block = Heading | Paragraph | Items | Table | Code | Figure
