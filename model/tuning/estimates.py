"""How many rows a call examines under the best plan, for a given set of indexes. It only has to be right tenfold."""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from ..sql.parts import EITHER, EQUAL, LIST, OTHER, Order, Shape, Test
from ..sql.templates import BOUND
from .definitions import PRIMARY, Column, Index, Table

_FLAG_NAME = re.compile(r"(?:^|_)(?:is|has|state|status|type|kind|flag|active|enabled|deleted|approved)(?:_|$)")
_FLAG_TYPES = ("tinyint", "bit", "enum", "set")
_FLAG_SHARE, _WIDE_SHARE, _NARROW_SHARE, _ROWS_A_VALUE = 0.5, 0.33, 0.001, 10


class World(NamedTuple):
    """A statement with its tables, as they are or as they could be."""

    shape: Shape
    tables: tuple[Table, ...]
    """That of each source."""
    is_choosy: bool = False
    """Its tests are known to leave out nearly all rows."""
    fills_limit: bool = False
    """Its calls are known to find as many rows as their LIMIT asks for."""
    narrow: frozenset[Test] = frozenset()
    """The tests that are taken to leave out nearly all rows in any case."""

    def with_indexes(self, table: Table, indexes: Sequence[Index]) -> "World":
        changed = table.with_indexes(indexes)
        return self._replace(
            tables=tuple(changed if each.full_name == table.full_name else each for each in self.tables)
        )

    def without_obstacles(self, tests: Collection[Test]) -> "World":
        lifted = {test: test._replace(obstacle=None) for test in tests}
        shape = self.shape._replace(tests=tuple(lifted.get(test, test) for test in self.shape.tests))
        return self._replace(shape=shape, narrow=frozenset(test for test in lifted.values() if not test.needs))

    def tests_of(self, source: int, read: Collection[int] | None = None) -> list[Test]:
        """Those whose values are known once some sources have been `read`. By default all."""
        own = (test for test in self.shape.tests if test.source == source)
        return [test for test in own if read is None or test.needs.issubset(read)]

    def usable_indexes(self, source: int) -> list[Index]:
        _, _, _, only, ignored = self.shape.sources[source]
        visible = (index for index in self.tables[source].indexes if index.is_ordered and not index.is_hidden)
        return [i for i in visible if i.name.lower() not in ignored and (only is None or i.name.lower() in only)]


def is_plain(test: Test) -> bool:
    """Whether an index on its column can serve it."""
    return test.obstacle is None and test.kind != OTHER


def is_flag(column: Column) -> bool:
    return column.base_type in _FLAG_TYPES or _FLAG_NAME.search(column.name.lower()) is not None


def share_of(world: World, test: Test) -> float:
    """The part of its table's rows that meet it."""
    if (share := _known_share(world, test)) is not None:
        return share
    if not world.is_choosy:
        return _WIDE_SHARE
    # Something leaves the rows out. That is this test only if no other is a likelier one.
    others = [other for other in world.shape.tests if other != test and not other.needs]
    is_explained = any((_known_share(world, other) or 1) <= 10 * _NARROW_SHARE for other in others)
    has_rival = any(_known_share(world, other) is None and _rank(world, other) < _rank(world, test) for other in others)
    return _WIDE_SHARE if is_explained or has_rival else _NARROW_SHARE


def _joint_share(world: World, tests: Iterable[Test]) -> float:
    """Guesses do not multiply: an application's standing filters, such as on a status, each pass nearly all rows."""
    shares = [share_of(world, test) for test in tests]
    guess = _WIDE_SHARE if _WIDE_SHARE in shares else 1.0
    return guess * math.prod(share for share in shares if share != _WIDE_SHARE)


def _rank(world: World, test: Test) -> tuple[bool, bool]:
    column = world.tables[test.source].column(test.column)
    return column is None or is_flag(column), test.kind not in (EQUAL, LIST)


def _known_share(world: World, test: Test) -> float | None:
    """By the statistics, or else because it looks up one value after another."""
    table, value = world.tables[test.source], test.value
    if (column := table.column(test.column)) is None or test.kind == OTHER:
        return 1.0
    if test in world.narrow or test.obstacle not in (None, EITHER):
        return _FLAG_SHARE if is_flag(column) else _NARROW_SHARE
    if test.kind not in (EQUAL, LIST):
        return None
    distinct: float | None = table.distinct(test.column)
    if distinct is None and test.other:
        distinct = min(table.rows, world.tables[test.other[0]].rows)
    elif distinct is None and not is_flag(column) and value and (value.is_scattered or value.kind == BOUND):
        distinct = table.rows / _ROWS_A_VALUE
    return min(1.0, (value.items if value else 1) / max(1, distinct)) if distinct else None


def rows_examined(world: World, *, may_hash: bool = True) -> float:
    """With `may_hash`, a table that no index joins is read once, and not for each row of those before it."""
    firsts = [number for number, source in enumerate(world.shape.sources) if not source.follows]
    return min((_from(world, first, may_hash=may_hash) for first in firsts), default=math.inf)


def _from(world: World, first: int, *, may_hash: bool) -> float:
    sources, read = world.shape.sources, {first}
    total, flow = _lookup(world, first, ()), _passing(world, first, ())
    for order in world.shape.orders:
        if (early := _until_limit(world, first, order, ())) is not None:
            total, flow = min(total, early), min(flow, _wanted(order))

    def reads(source: int) -> float:
        lookups = (_until_limit(world, source, order, read) for order in world.shape.orders)
        once = min([_lookup(world, source, read), *filter(None, lookups if sources[source].is_dependent else ())])
        is_joined = any(test.needs for test in world.tests_of(source, read))
        is_alone = not sources[source].is_dependent and (may_hash or not is_joined)
        return min(flow * once, _lookup(world, source, ())) if is_alone else flow * once

    while rest := [number for number in range(len(sources)) if number not in read]:
        following = min([number for number in rest if sources[number].follows <= read] or rest, key=reads)
        total += reads(following)
        if any(test.needs for test in world.tests_of(following, read)) and not sources[following].is_dependent:
            flow = max(1.0, flow * _passing(world, following, read))
        read.add(following)
    return total


def _passing(world: World, source: int, read: Collection[int]) -> float:
    tests = (test for test in world.tests_of(source, read) if test.obstacle != EITHER)
    return max(1.0, world.tables[source].rows * _joint_share(world, tests))


def _lookup(world: World, source: int, read: Collection[int]) -> float:
    """The rows that one visit to a source examines."""
    tests, indexes = world.tests_of(source, read), world.usable_indexes(source)

    def best(usable: Sequence[Test]) -> float:
        return min([world.tables[source].rows, *(_by_index(world, source, index, usable) for index in indexes)])

    branches = [test for test in world.shape.tests if test.obstacle == EITHER]
    is_merged = branches and all(test in tests for test in branches)
    merged = sum(best([test._replace(obstacle=None)]) for test in branches) if is_merged else math.inf
    return max(1.0, min(best([test for test in tests if is_plain(test)]), merged))


def served(index: Index, tests: Sequence[Test]) -> Iterator[Test]:
    """One test for each of its leading columns, up to the first that takes a range."""
    for column in index.columns:
        own = sorted((test for test in tests if test.column == column), key=lambda test: test.kind != EQUAL)
        yield from own[:1]
        if not own or own[0].kind not in (EQUAL, LIST):
            return


def _by_index(world: World, source: int, index: Index, tests: Sequence[Test]) -> float:
    rows, used = world.tables[source].rows, list(served(index, tests))
    if used and all(test.kind == EQUAL and test not in world.narrow for test in used):
        if index.is_unique and len(used) == len(index.parts):
            return 1.0
        if cardinality := index.parts[len(used) - 1].cardinality:
            return rows / cardinality
    return rows * _joint_share(world, used)


def _wanted(order: Order) -> int:
    return (order.limit.rows or 1) + (order.offset.rows or 0 if order.offset else 0)


def _until_limit(world: World, source: int, order: Order, read: Collection[int]) -> float | None:
    """The rows examined by way of an index that has them in order. None if there is none, or it is not known."""
    if order.source != source or (world.shape.has_unknown_test and not world.fills_limit):
        return None
    tests, table = world.tests_of(source, read), world.tables[source]
    fixed = {test.column for test in tests if is_plain(test) and test.kind == EQUAL}
    wanted = [(column, descends) for column, descends in order.columns if column not in fixed]
    primary = next((index.parts for index in table.indexes if index.name == PRIMARY), ())
    counts = []
    for index in world.usable_indexes(source):
        parts = [
            *index.parts,
            *(p for p in primary if table.is_innodb and (p.column or "").lower() not in index.columns),
        ]
        names = [(part.column or "").lower() for part in parts]
        start = next((n for n, name in enumerate(names) if name not in fixed), len(names))
        pairs = list(zip(wanted, names[start:], parts[start:], strict=False))
        is_ordered = len(pairs) == len(wanted) and all(own == name and not p.prefix for (own, _), name, p in pairs)
        if is_ordered and len({descends != part.is_descending for (_, descends), _, part in pairs}) <= 1:
            rest = [test for test in tests if not (is_plain(test) and test.column in names[: start + 1])]
            if world.fills_limit or all(is_plain(test) and _known_share(world, test) for test in rest):
                counts.append(_wanted(order) / _joint_share(world, rest))
    return min(counts, default=None)
