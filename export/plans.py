"""A statement's plan and tables, as JSON and as lines of text."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..model.text import UNKNOWN, row_count
from ..model.tuning.definitions import Table
from ..model.tuning.inspections import QueryPlan


def plan_json(plan: QueryPlan) -> list[dict[str, Any]]:
    """With the names of EXPLAIN's own columns."""
    names = ("select_type", "table", "type", "key", "rows", "extra")
    cells = ((s.select_type, s.table, s.access, s.index, s.rows, s.extra) for s in plan.steps)
    return [dict(zip(names, row, strict=True)) for row in cells]


def plan_lines(plan: QueryPlan) -> Iterator[str]:
    rows = [
        (s.select_type, s.table, s.access, s.index, None if s.rows is None else row_count(s.rows), s.extra or " ")
        for s in plan.steps
    ]
    return _aligned([("select", "table", "type", "key", "rows", "extra"), *rows])


def index_lines(table: Table) -> Iterator[str]:
    rows = [
        (
            index.name,
            index.listed,
            f"cardinality {row_count(cardinality)}" if (cardinality := index.parts[-1].cardinality) else " ",
            " ".join(word for word, holds in _traits(index.is_unique, index.is_hidden, index.kind) if holds) or " ",
        )
        for index in table.indexes
    ]
    return _aligned(rows) if rows else iter(["It has no index."])


def _traits(is_unique: bool, is_hidden: bool, kind: str) -> tuple[tuple[str, bool], ...]:
    return ("unique", is_unique), ("INVISIBLE", is_hidden), (kind, kind != "BTREE")


def _aligned(rows: Sequence[Sequence[str | None]]) -> Iterator[str]:
    widths = [max(len(cell or UNKNOWN) for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join((cell or UNKNOWN).ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
