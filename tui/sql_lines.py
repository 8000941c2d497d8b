"""A statement over several lines, with its keywords, values and comments told apart."""

import re

from ..model.pasting import one_line
from ..model.sql.abridging import abridged
from .lines import Line, Span, wrapped

_PART = re.compile(
    r"""(?P<dim>/\*.*?(?:\*/|$))|(?P<ok>'[^']*'|"[^"]*"|\?|(?<![\w$])\d[\d.]*\b)|`[^`]*`
    |(?P<accent>(?<![\w$.])(?:SELECT|FROM|WHERE|AND|OR|NOT|IN|IS|NULL|LIKE|BETWEEN|EXISTS|(?:INNER|LEFT|RIGHT|CROSS)\b
    |JOIN|ON|USING|GROUP|ORDER|BY|HAVING|LIMIT|OFFSET|UNION|INSERT|REPLACE|INTO|VALUES|UPDATE|SET|DELETE|FOR|WITH|CALL
    |DISTINCT|AS|ASC|DESC|ALTER|TABLE|ADD|INDEX|ANALYZE|EXPLAIN)\b)""",
    re.VERBOSE | re.IGNORECASE,
)


def sql_lines(sql: str, width: int, role: str = "", first: Span = ("", ""), most: int | None = None) -> list[Line]:
    """Where it needs more than `most` lines, it is abridged."""
    text = one_line(sql)
    text = abridged(text, most * (width - len(first[0])) - 8 * (most - 1)) if most else text
    return [[lead, *_highlighted(row, role)] for lead, (row, _) in wrapped(text, width, role, first, most)]


def _highlighted(text: str, role: str) -> Line:
    line, at = [], 0
    for part in _PART.finditer(text):
        if part.lastgroup:
            line += [(text[at : part.start()], role), (part[0], part.lastgroup)]
            at = part.end()
    return [*line, (text[at:], role)]
