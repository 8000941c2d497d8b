"""Small tables of text."""

from collections.abc import Sequence

from .lines import Line, Sql, cell, width_of

_WIDEST = 40


def table(titles: Sequence[str], rows: Sequence[Sequence[str]]) -> list[Line]:
    """A title that begins with `>` has its column set to the right. A last column that is SQL gives way as SQL does."""
    names = [title.removeprefix(">") for title in titles]
    widths = [min(_WIDEST, max(map(width_of, column))) for column in zip(names, *rows, strict=True)]

    def line(texts: Sequence[str], role: str) -> Line:
        cells = (
            text.rjust(width) if title.startswith(">") else cell(text, width)
            for text, title, width in zip(texts, titles, widths, strict=True)
        )
        *first, last = cells
        rest = texts[-1] if isinstance(texts[-1], Sql) or not titles[-1].startswith(">") else last
        return [("".join(f"{text}  " for text in first), role), (rest, role)]

    return [line(names, "dim"), *(line(row, "") for row in rows)]
