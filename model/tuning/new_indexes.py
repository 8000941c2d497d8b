"""The one index that would spare a statement most rows: equal columns first, and then its order or its range."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from ..sql.parts import EITHER, EQUAL, LIST, Test
from .definitions import PRIMARY, Index, IndexPart, Table
from .estimates import World, is_plain, rows_examined, share_of

CONDITION, JOIN, ORDER = "condition", "join", "order"
"""What an index is for."""

_LEAST_ROWS, _MOST_PARTS, _NEARLY = 1000, 4, 1.5
_LONGEST_PART_BYTES, _PREFIX = 767, 191  # These fit in every row format.
_UNORDERED_TYPES = ("json", "geometry", "point", "linestring", "polygon", "vector")


class NewIndex(Struct, frozen=True):
    table: Table
    index: Index
    purpose: str
    world: World
    """With it."""

    @property
    def supersedes(self) -> Index | None:
        """An index that it begins with, and so makes needless."""
        own = self.index.columns
        shorter = (index for index in self.table.indexes if index.is_ordered and not index.is_unique)
        return next((index for index in shorter if index.columns == own[: len(index.columns)]), None)


def best_new_index(world: World, *, may_descend: bool, may_hash: bool = True) -> NewIndex | None:
    found = []
    for source, table in enumerate(world.tables):
        for parts, purpose in _candidates(world, source, may_descend=may_descend) if table.rows >= _LEAST_ROWS else ():
            index = Index(_name(table, parts), parts)
            if not any(each.columns[: len(parts)] == index.columns and each.is_ordered for each in table.indexes):
                changed = world.with_indexes(table, (*table.indexes, index))
                found.append((rows_examined(changed, may_hash=may_hash), NewIndex(table, index, purpose, changed)))
    least = min((rows for rows, _ in found), default=0)
    # Of those that seem as good, the one that serves most tests depends least on a guess.
    return max((new for rows, new in found if rows <= _NEARLY * least), key=lambda n: len(n.index.parts), default=None)


def _candidates(world: World, source: int, *, may_descend: bool) -> Iterator[tuple[tuple[IndexPart, ...], str]]:
    table, tests = world.tables[source], world.tests_of(source)
    plain = sorted((test for test in tests if is_plain(test)), key=lambda test: share_of(world, test))
    for needs in dict.fromkeys((frozenset[int](), *(test.needs for test in plain))):
        usable = [test for test in plain if test.needs <= needs]
        equal, lists = ([test for test in usable if test.kind == kind] for kind in (EQUAL, LIST))
        ranges = [test for test in usable if test.kind not in (EQUAL, LIST)]
        if parts := _parts(table, [*equal, *lists, *ranges[:1]]):
            yield parts, JOIN if needs else CONDITION
        for order in (order for order in world.shape.orders if order.source == source and order.columns):
            is_mixed = len({descends for _, descends in order.columns}) > 1
            ordered = [(column, descends and is_mixed) for column, descends in order.columns]
            if (may_descend or not is_mixed) and (parts := _parts(table, equal, ordered)):
                yield parts, ORDER
    for test in tests:
        if test.obstacle == EITHER and (parts := _parts(table, [test])):
            yield parts, CONDITION


def _parts(table: Table, tests: Sequence[Test], order: Sequence[tuple[str, bool]] = ()) -> tuple[IndexPart, ...]:
    parts = []
    for name, descends in ({test.column: False for test in tests} | dict(order)).items():
        column = table.column(name)
        if column is None or column.base_type.endswith(_UNORDERED_TYPES):
            break
        is_long = column.base_type.endswith(("text", "blob")) or (column.most_bytes or 0) > _LONGEST_PART_BYTES
        parts.append(IndexPart(column.name, prefix=_PREFIX if is_long else None, is_descending=descends))
    primary = next((index.columns for index in table.indexes if index.name == PRIMARY), ())
    names = tuple((part.column or "").lower() for part in parts)
    if table.is_innodb and 0 < len(primary) < len(parts) and names[-len(primary) :] == primary:
        parts = parts if any(part.is_descending for part in parts) else parts[: -len(primary)]  # InnoDB adds those.
    return tuple(parts[:_MOST_PARTS])


def _name(table: Table, parts: Sequence[IndexPart]) -> str:
    name, taken = (
        "_".join(["idx", *(part.column or "" for part in parts)])[:60],
        {i.name.lower() for i in table.indexes},
    )
    return next(each for each in (name, *(f"{name}_{n}" for n in range(2, 100))) if each.lower() not in taken)
