"""Why a statement examines far more rows than it returns.

Each suspect is taken away in turn, the cheapest to mend first. The reason is the one that costs ten times the rows.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from ..capabilities import capabilities_of
from ..sql.parts import (
    COLLATION,
    CONVERSION,
    EITHER,
    EQUAL,
    FUNCTION,
    LIKE,
    LIST,
    OTHER,
    ROW_RANGE,
    WILDCARD,
    Shape,
    Test,
)
from ..sql.templates import BOUND, Template
from ..text import row_count
from . import fixes
from .definitions import DROPPED, PLAN, STATISTICS, SchemaChange, Table
from .estimates import World, is_plain, rows_examined, served
from .fixes import Remedy
from .new_indexes import CONDITION, ORDER, NewIndex, best_new_index
from .obstacles import with_type_obstacles

NO_INDEX, HIDDEN, HINT, OFFSET, SUMS = "no_index", "hidden_index", "hint", "deep_offset", "sums"
KINDS = {DROPPED: "dropped_index", PLAN: "changed_plan", STATISTICS: "stale_statistics"}

MANY_ROWS = 1000

_FAR, _DEEP, _FULL = 10, 1000, 0.9
_CONVERTS = re.compile(r"my_strtod|my_strntod|Field_(?:var)?string::val_(?:real|decimal)|str2my_decimal")
_UNPARSED = "dbtop cannot parse this statement, so its conditions are not matched against the indexes."
_BY_KEY = Remedy("Page by key: ask for the rows after the last one that was shown. Or cap the offset. No index helps.")
_OR_FORCE = "If the plan stays, name the right index in a FORCE INDEX hint."


class Reason(NamedTuple):
    kind: str
    text: str
    remedy: Remedy
    lacking: tuple[str, ...] = ()
    """What could not be found out, in a sentence each."""


_LIKELY_DEEP = Reason(OFFSET, "Its indexes serve it, so most likely its OFFSET is deep.", _BY_KEY)


class Scanning(NamedTuple):
    template: Template
    schema: str | None
    rows: float | None
    """Examined by one call."""
    returned: float | None
    is_exact: bool
    """Otherwise `returned` is only an upper bound."""
    stacks: Sequence[str] = ()


def reason_for_scan(
    case: Scanning, tables: Sequence[Table], changes: Sequence[SchemaChange], settings: Mapping[str, str]
) -> Reason | None:
    """One without a text tells only what is lacking."""
    columns = tuple((t.full_name.lower(), frozenset(c.name.lower() for c in t.columns)) for t in tables if t.engine)
    if (shape := _shape(case.template, case.schema, columns)) is None:
        return Reason("", "", Remedy(""), (_UNPARSED,))
    by_name = {table.full_name.lower(): table for table in tables}
    if undefined := sorted({source.table for source in shape.sources} - dict(columns).keys()):
        views = [name for name in undefined if name in by_name]
        why = f"{views[0]} is a view" if views else f"The definition of {', '.join(undefined)} is not known"
        found = _by_text(shape, case) or Reason("", "", Remedy(""))
        return found._replace(lacking=(f"{why}, so no index is advised.",))
    own = tuple(by_name[source.table] for source in shape.sources)
    if case.rows and len(own) == 1 and own[0].rows < case.rows / 3:  # Its statistics are from before it was filled.
        own = (replace(own[0], rows=_rounded(case.rows)),)
    shape = with_type_obstacles(shape, own)
    world = World(shape, own, _is_choosy(shape, case), _fills_limit(shape, case))
    wanted = tuple((name, settings[name]) for name in ("version", *fixes.VARIABLES) if name in settings)
    converts = any(map(_CONVERTS.search, case.stacks))
    return _judged(world, case.rows and _rounded(case.rows), tuple(changes), wanted, converts=converts)


@lru_cache(maxsize=64)
def _shape(template: Template, schema: str | None, columns: tuple[tuple[str, frozenset[str]], ...]) -> Shape | None:
    from ..sql.shapes import shape_of

    return shape_of(template, schema, dict(columns))


def _rounded(rows: float) -> int:
    """To one digit, so that a judgement serves many ticks."""
    return round(float(f"{rows:.1g}"))


def _fills_limit(shape: Shape, case: Scanning) -> bool:
    limits = [order.limit.rows for order in shape.orders if order.limit.rows]
    return case.is_exact and bool(limits) and (case.returned or 0) >= _FULL * min(limits)


def _is_choosy(shape: Shape, case: Scanning) -> bool:
    if case.returned is None or not case.rows or shape.is_aggregate or shape.has_unknown_test:
        return False
    is_cut_off = any(o.columns and case.returned >= _FULL * (o.limit.rows or 0) for o in shape.orders)
    is_skipped = any(order.offset and (order.offset.rows or 0) >= _DEEP for order in shape.orders)
    is_plain_only = all(test.kind != OTHER for test in shape.tests)
    return is_plain_only and not (is_cut_off or is_skipped) and _FAR * case.returned <= case.rows


def _by_text(shape: Shape, case: Scanning) -> Reason | None:
    """What shows without the tables' definitions."""
    names = [source.table for source in shape.sources]
    blocked = [_obstacle(t, f"{names[t.source]}.{t.column}") for t in shape.tests if t.obstacle in (WILDCARD, FUNCTION)]
    if found := _deep_offset(shape, case.rows) or next(iter(blocked), None):
        return found
    columns = ", ".join(dict.fromkeys(test.column for test in shape.tests if is_plain(test)))
    if len(names) > 1 or not columns or not _is_choosy(shape, case):
        return None
    text = f"It examines {row_count(case.rows or 0)} rows a call, so it uses no index for its condition ({columns})."
    remedy = f"Look at the indexes of {names[0]}. If one should serve it, check the values' types and the statistics."
    return Reason("unserved", text, Remedy(remedy))


def _deep_offset(shape: Shape, rows: float | None) -> Reason | None:
    offset = max((order.offset.rows or 0 for order in shape.orders if order.offset), default=0)
    if offset < max(_DEEP, (rows or 0) / _FAR):
        return None
    return Reason(OFFSET, f"Its OFFSET makes it read and throw away up to {row_count(offset)} rows a call.", _BY_KEY)


def _obstacle(test: Test, column: str, kind: str = "", other: str = "") -> Reason:
    """`kind` is the column's type or collation, and `other` the column that it is joined to."""
    if test.obstacle == CONVERSION:
        text = f"{column} is {kind} but is compared with {other or 'a number'}, so each row is converted"
        remedy = "Give both columns the same type." if other else "Send the value as a string: quote it, or bind it so."
    elif test.obstacle == COLLATION:
        text = f"{column} has the collation {kind} but is compared in {test.detail}{f' of {other}' * bool(other)}"
        remedy = (
            "Give both columns the same collation." if other else "Leave the COLLATE out, or give the column that one."
        )
    elif test.obstacle == FUNCTION:
        text = f"{column} is inside {test.detail}, which is worked out for each row"
        bare = "with a range of dates" if kind.startswith(("date", "timestamp")) else "as it is stored"
        remedy = f"Compare the bare column {bare}. Or index a generated column of that value."
    elif test.obstacle == ROW_RANGE:
        text = f"{column} is compared as part of a row, as in (a, b) > (?, ?)"
        remedy = "Spell the comparison out, as in a > ? OR (a = ? AND b > ?)."
    elif test.obstacle == WILDCARD:
        pattern = "a pattern that begins with a wildcard" if test.detail == LIKE else "a regular expression"
        text = f"{column} is searched with {pattern}"
        remedy = "Search by a prefix, or with a FULLTEXT index and MATCH. Otherwise send it less often."
    else:
        text, remedy = (
            f"{column} is one side of an OR on different columns",
            "Write it as a UNION, with one side in each.",
        )
    return Reason(test.obstacle or "", f"{text}, and no index can serve that.", Remedy(remedy))


@lru_cache(maxsize=64)
def _judged(
    world: World,
    rows: int | None,
    changes: tuple[SchemaChange, ...],
    settings: tuple[tuple[str, str], ...],
    *,
    converts: bool,
) -> Reason | None:
    return next(_Inquiry(world, rows, changes, dict(settings), converts=converts).reasons(), None)


class _Inquiry:
    def __init__(
        self,
        world: World,
        rows: int | None,
        changes: Sequence[SchemaChange],
        settings: dict[str, str],
        *,
        converts: bool,
    ) -> None:
        self._world, self._changes, self._settings, self._converts = world, changes, settings, converts
        hashed, nested = (rows_examined(world, may_hash=may_hash) for may_hash in (True, False))
        self._may_hash = not rows or rows < math.sqrt(hashed * nested)
        self._expected = hashed if self._may_hash else nested
        self._rows, self._is_measured = rows or self._expected, bool(rows)

    def reasons(self) -> Iterator[Reason]:
        if self._rows < MANY_ROWS / _FAR:  # An estimate takes the average value, and applications ask for common ones.
            return
        yield from self._missing_indexes()
        yield from (self._worded(test) for test, lifted in self._obstacles() if self._helps(lifted))
        yield from self._hints()
        new = self._new_index(self._world)
        if new and self._helps(new.world):
            yield self._no_index(new)
        yield from filter(None, [_deep_offset(self._world.shape, self._rows)])
        if _FAR * self._expected <= self._rows:
            yield from self._unexpected(new)
        for test, lifted in self._obstacles():
            if (new := self._new_index(lifted)) and self._helps(new.world):
                reason = self._worded(test)
                also = f" The rewritten statement needs an index on {new.index.listed}."
                yield reason._replace(remedy=Remedy(reason.remedy.text + also))
        yield from self._late_limit()
        yield from self._by_design()

    def _helps(self, world: World) -> bool:
        rows = rows_examined(world, may_hash=self._may_hash)
        return _FAR * rows <= self._rows and _FAR / 2 * rows <= self._expected

    def _new_index(self, world: World) -> NewIndex | None:
        may_descend = capabilities_of(self._settings).has_descending_indexes
        return best_new_index(world, may_descend=may_descend, may_hash=self._may_hash)

    def _name(self, source: int, column: str) -> str:
        table = self._world.tables[source]
        return f"{table.name}.{own.name if (own := table.column(column)) else column}"

    def _missing_indexes(self) -> Iterator[Reason]:
        world, hidden = self._world, "ignored" if capabilities_of(self._settings).is_mariadb else "invisible"
        for table in dict.fromkeys(world.tables):
            for index in (index for index in table.indexes if index.is_hidden):
                if self._helps(world.with_indexes(table, [*table.indexes, replace(index, is_hidden=False)])):
                    text = f"Index {index.name} {index.listed} of {table.name} would serve it, but is {hidden}."
                    yield Reason(HIDDEN, text, fixes.showing(table, index, self._settings))
            for change in reversed(self._changes):
                gone = change.index if change.kind == DROPPED and change.subject == table.full_name else None
                is_free = gone and all(index.name != gone.name for index in table.indexes) and all(gone.columns)
                if gone and is_free and self._helps(world.with_indexes(table, [*table.indexes, gone])):
                    text = f"Index {gone.name} {gone.listed} of {table.name} served it, and was dropped."
                    name = "idx_primary" if gone.name == "PRIMARY" else gone.name
                    again = replace(gone, name=name, is_unique=False)  # Duplicates may have come since.
                    yield Reason(KINDS[DROPPED], text, fixes.adding(table, again, self._settings))

    def _obstacles(self) -> Iterator[tuple[Test, World]]:
        """Each test that has one, and the world in which it has none."""
        world = self._world
        for obstacle in (CONVERSION, COLLATION, FUNCTION, ROW_RANGE, WILDCARD):
            yield from ((t, world.without_obstacles([t])) for t in world.shape.tests if t.obstacle == obstacle)

    def _worded(self, test: Test) -> Reason:
        column = self._world.tables[test.source].column(test.column)
        kind = column and (column.collation if test.obstacle == COLLATION else column.type)
        return _obstacle(
            test, self._name(test.source, test.column), kind or "", self._name(*test.other) if test.other else ""
        )

    def _hints(self) -> Iterator[Reason]:
        shape = self._world.shape
        free = tuple(source._replace(only=None, ignored=frozenset()) for source in shape.sources)
        if free != shape.sources and self._helps(self._world._replace(shape=shape._replace(sources=free))):
            yield Reason(HINT, "An index hint keeps it from the index that serves it.", Remedy("Take the hint out."))

    def _no_index(self, new: NewIndex) -> Reason:
        columns = ", ".join(part.column or "" for part in new.index.parts)
        what = "condition and its order" if new.purpose == ORDER and self._world.shape.tests else new.purpose
        whole = " whole" * (new.purpose == CONDITION and new.supersedes is not None)
        text = f"No index of {new.table.name} serves its{whole} {what} ({columns})."
        return Reason(NO_INDEX, text, fixes.adding(new.table, new.index, self._settings, new.supersedes))

    def _unexpected(self, new: NewIndex | None) -> Iterator[Reason]:
        """Its indexes should serve it, and do not."""
        world, shape = self._world, self._world.shape
        tables = list(dict.fromkeys(world.tables))
        bound = [test for test in shape.tests if is_plain(test) and test.value and test.value.kind == BOUND]
        strings = [t for t in bound if (own := world.tables[t.source].column(t.column)) and own.is_string]
        rivals = [table for number, table in enumerate(world.tables) if len(self._choices(number)) > 1]
        analyzing = fixes.analyzing(list(dict.fromkeys(rivals)) or tables, self._settings, _OR_FORCE)
        looked_up = [self._worded(t._replace(obstacle=CONVERSION)) for t in strings if t.kind in (EQUAL, LIST)]
        yield from looked_up if self._converts else ()
        for change in reversed(self._changes):
            if change.kind == PLAN:
                yield Reason(KINDS[PLAN], f"Another plan is chosen than before: it {change.detail}.", analyzing)
        for change in reversed(self._changes):
            if change.kind == STATISTICS:
                yield Reason(KINDS[STATISTICS], f"The statistics mislead the optimizer: {change.text}.", analyzing)
        if any(order.offset and order.offset.kind == BOUND for order in shape.orders):
            yield _LIKELY_DEEP
        patterns = [self._worded(t._replace(obstacle=WILDCARD, detail=LIKE)) for t in strings if t.kind == LIKE]
        for likely in patterns if rivals else (*patterns, *looked_up):
            yield likely._replace(text=f"Most likely {likely.text}")
        if new and world.is_choosy and not rivals:
            yield self._no_index(new)  # Its values are far commoner than the average one.
        yield from self._late_limit()
        if rivals or any(test.needs for test in shape.tests):
            text = (
                f"By the statistics it should examine about {row_count(self._expected)} rows a call. "
                "They are stale, and the optimizer takes the wrong index or order of tables."
            )
            yield Reason(KINDS[STATISTICS], text, analyzing)

    def _late_limit(self) -> Iterator[Reason]:
        """Where only a LIMIT promised few rows, the condition leaves out far more than it seemed to, as in a queue."""
        world, shape = self._world, self._world.shape
        worlds = (world._replace(fills_limit=True), world._replace(shape=shape._replace(orders=())))
        early, unlimited = (rows_examined(each, may_hash=self._may_hash) for each in worlds)
        is_known = self._is_measured and not shape.has_unknown_test and all(map(is_plain, shape.tests))
        if not (is_known and _FAR * early <= self._rows < _FAR * unlimited):
            return
        if any(order.offset for order in shape.orders):  # The few calls that were seen may all be of first pages.
            yield _LIKELY_DEEP
        new = self._new_index(world._replace(is_choosy=True, fills_limit=False))
        if new and _FAR * rows_examined(new.world, may_hash=self._may_hash) <= self._rows:
            yield self._no_index(new)

    def _choices(self, source: int) -> set[str]:
        """The first columns of the indexes that the optimizer can choose among for a source."""
        tests = [test for test in self._world.tests_of(source) if is_plain(test)]
        ordered = {
            order.columns[0][0] for order in self._world.shape.orders if order.source == source and order.columns
        }
        indexes = self._world.usable_indexes(source)
        return {index.columns[0] for index in indexes if any(served(index, tests)) or index.columns[0] in ordered}

    def _by_design(self) -> Iterator[Reason]:
        world, shape = self._world, self._world.shape
        for obstacle in (WILDCARD, FUNCTION, EITHER):
            blocked = (test for test in shape.tests if test.obstacle == obstacle)
            yield from map(self._worded, blocked if obstacle == WILDCARD or not shape.is_aggregate else ())
        if shape.is_aggregate:
            unserved = [
                self._name(test.source, test.column)
                for test in shape.tests
                if is_plain(test) and not test.needs and not self._choices(test.source)
            ]
            index = f"An index on {unserved[0]} helps only if its test leaves out most rows. " if unserved else ""
            remedy = Remedy(f"{index}Keep the result in a cache or a summary table, or run it on a replica.")
            yield Reason(SUMS, "It counts or sums up the rows that it reads, so it has to read them all.", remedy)
        elif any(order.source is None and order.columns for order in shape.orders):
            text = "It sorts all its rows to return the first few: no index has an expression's order, or two tables'."
            yield Reason("sorts", text, Remedy("Order by indexed columns of one table, or narrow the rows first."))
        elif not shape.tests and not shape.orders and not shape.has_unknown_test:
            text = f"It has no condition, so it reads all of {world.tables[0].name}."
            yield Reason("whole_table", text, Remedy("Have it take fewer rows at a time. No index helps."))
