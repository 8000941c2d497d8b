"""The parts of a statement that decide which index can serve it."""

from typing import NamedTuple

from .templates import Value

EQUAL, LIST, RANGE, BETWEEN, LIKE, OTHER = "equal", "list", "range", "between", "like", "other"
"""The kinds of test. No index serves the last, such as `!=`."""
FUNCTION, WILDCARD, EITHER, CONVERSION, COLLATION = "function", "wildcard", "either", "conversion", "collation"
ROW_RANGE = "row_comparison"
"""What can keep an index from serving a test."""

Place = tuple[int, str]
"""A source's number, and one of its columns in lower case."""


class Source(NamedTuple):
    """One use of a table."""

    table: str
    """Its full name, in lower case."""
    follows: frozenset[int] = frozenset()
    """The sources that must be read before it, for an outer join or a dependent subquery."""
    is_dependent: bool = False
    """It is read anew for each of their rows."""
    only: frozenset[str] | None = None
    """The indexes of a USE or FORCE hint."""
    ignored: frozenset[str] = frozenset()


class Test(NamedTuple):
    """One condition on one column."""

    source: int
    column: str
    kind: str
    value: Value | None = None
    needs: frozenset[int] = frozenset()
    """The sources that give it its value, in a join."""
    other: Place | None = None
    """The column that it is joined to."""
    obstacle: str | None = None
    detail: str = ""
    """The function or the collation that is the obstacle."""


class Order(NamedTuple):
    """An ORDER BY with a LIMIT, or a LIMIT alone."""

    source: int | None
    """None if no index can have this order, as for an expression or columns of two tables."""
    columns: tuple[tuple[str, bool], ...]
    """Each with whether it descends."""
    limit: Value
    offset: Value | None


class Shape(NamedTuple):
    sources: tuple[Source, ...]
    tests: tuple[Test, ...]
    orders: tuple[Order, ...]
    is_aggregate: bool
    """Its result says nothing of how many rows met its condition."""
    has_unknown_test: bool
    """A condition that is no `Test` may be what leaves most rows out."""
