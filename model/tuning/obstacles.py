"""Tests that no index can serve because the two sides have different types or collations."""

from collections.abc import Sequence

from ..sql.parts import COLLATION, CONVERSION, Shape, Test
from ..sql.templates import NUMBER
from .definitions import Column, Table

_WIDENING = ("ascii", "latin1", "utf8", "utf8mb3", "utf8mb4")


def with_type_obstacles(shape: Shape, tables: Sequence[Table]) -> Shape:
    return shape._replace(tests=tuple(_judged(test, tables) for test in shape.tests))


def _judged(test: Test, tables: Sequence[Table]) -> Test:
    column = tables[test.source].column(test.column)
    other = tables[test.other[0]].column(test.other[1]) if test.other else None
    if column and test.obstacle == COLLATION and test.detail == column.collation:
        return test._replace(obstacle=None, detail="")
    if column is None or test.obstacle or not column.is_string:
        return test
    if (other and other.is_numeric) or (test.value and test.value.kind == NUMBER):
        return test._replace(obstacle=CONVERSION)
    if other and other.collation and column.collation and _strength(other) > _strength(column):
        return test._replace(obstacle=COLLATION, detail=other.collation)
    return test


def _strength(column: Column) -> tuple[int, bool]:
    """The server converts a comparison's weaker side: the narrower character set, or the one that is not binary."""
    charset, _, rest = (column.collation or "").partition("_")
    return _WIDENING.index(charset) if charset in _WIDENING else 1, rest.endswith("bin")
