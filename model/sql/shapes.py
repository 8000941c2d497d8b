"""Takes a statement apart. Importing this imports the SQL parser."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence

import sqlglot
from sqlglot import exp

from ..profile.explain import as_select
from .parts import (
    BETWEEN,
    COLLATION,
    EITHER,
    EQUAL,
    FUNCTION,
    LIKE,
    LIST,
    OTHER,
    RANGE,
    ROW_RANGE,
    WILDCARD,
    Order,
    Place,
    Shape,
    Source,
    Test,
)
from .templates import BOUND, PATTERN, Template, Value, numbered

_COMPARISONS: dict[type[exp.Expr], str] = {
    **dict.fromkeys((exp.EQ, exp.NullSafeEQ), EQUAL),
    **dict.fromkeys((exp.GT, exp.GTE, exp.LT, exp.LTE), RANGE),
}
_MARK = re.compile(r":v\d+")
_MOST_SOURCES, _MOST_VALUES, _LONGEST_DETAIL = 10, 400, 60

logging.getLogger("sqlglot").disabled = True  # Its warnings would quote the statement on the terminal.


def shape_of(template: Template, schema: str | None, columns: Mapping[str, frozenset[str]]) -> Shape | None:
    """`columns` has those of the tables whose definitions are known. None for a statement that cannot be parsed."""
    if len(template.values) > _MOST_VALUES:
        return None
    if (select := as_select(numbered(template.text, lambda place: f":v{place}"))) is None:
        return None
    try:
        reader = _Reader(template.values, schema or "", columns)
        reader.query(sqlglot.parse_one(select, dialect="mysql"), [], is_dependent=False)
    except (sqlglot.errors.SqlglotError, RecursionError):
        return None
    if not 0 < len(reader.sources) <= _MOST_SOURCES:
        return None
    parts = tuple(reader.sources), tuple(dict.fromkeys(reader.tests)), tuple(reader.orders)
    return Shape(*parts, reader.is_aggregate, reader.has_unknown_test)


_Scope = dict[str, int | None]
"""The sources of one SELECT by their aliases. A derived table has no number."""
_DERIVED: Place = (-1, "")


class _Reader:
    def __init__(self, values: Sequence[Value], schema: str, columns: Mapping[str, frozenset[str]]) -> None:
        self._values, self._schema, self._columns = values, schema, columns
        self._common_tables: set[str] = set()
        self.sources: list[Source] = []
        self.tests: list[Test] = []
        self.orders: list[Order] = []
        self.is_aggregate = self.has_unknown_test = False

    def query(self, node: exp.Expr, outer: list[_Scope], *, is_dependent: bool) -> Place | None:
        """Returns the one column that it selects, if that is all it selects."""
        for common in node.ctes if isinstance(node, exp.Query) else ():
            self._common_tables.add(common.alias.lower())
            self.query(common.this, [], is_dependent=False)
        if isinstance(node, exp.Select):
            return self._select(node, outer, is_dependent=is_dependent)
        if isinstance(node, exp.SetOperation):
            self.query(node.expression, outer, is_dependent=is_dependent)
        if isinstance(node, exp.SetOperation | exp.Subquery | exp.Paren):
            return self.query(node.this, outer, is_dependent=is_dependent)
        return None

    def _select(self, node: exp.Select, outer: list[_Scope], *, is_dependent: bool) -> Place | None:
        scopes, first_test = [scope := _Scope(), *outer], len(self.tests)
        if start := node.args.get("from_"):
            self._joined(start.this, node.args.get("joins") or (), scopes)
        if where := node.args.get("where"):
            tests = list(self._tests(where.this, scopes))
            for test in tests:  # A condition that no NULL meets makes an outer join an inner one.
                if test.value and test.source in scope.values():
                    self.sources[test.source] = self.sources[test.source]._replace(follows=frozenset())
            outer_joined = {n for n in scope.values() if n is not None and self.sources[n].follows}
            # The IS NULL of an anti-join is tried on what the join has found, and looks nothing up.
            self.tests += (t._replace(kind=OTHER) if t.source in outer_joined and not t.needs else t for t in tests)
        for part in (*node.expressions, *filter(None, [node.args.get("having")])):
            self._subqueries(part, scopes)
        own = {number for number in scope.values() if number is not None}
        given = {n for test in self.tests[first_test:] if test.source in own for n in test.needs if n < min(own)}
        for number in own if is_dependent and given else ():
            source = self.sources[number]
            self.sources[number] = source._replace(follows=source.follows | given, is_dependent=True)
        self._order(node, scopes, is_outermost=not outer)
        return self._place(node.expressions[0], scopes) if len(node.expressions) == 1 else None

    def _joined(self, first: exp.Expr, joins: Sequence[exp.Join], scopes: list[_Scope]) -> None:
        self._add_source(first, scopes)
        for join in joins:
            earlier, first_new = [n for n in scopes[0].values() if n is not None], len(self.sources)
            self._add_source(join.this, scopes)
            new = [n for n in scopes[0].values() if n is not None and n >= first_new]
            tests = list(self._tests(join.args["on"], scopes)) if join.args.get("on") else []
            for name in (each.name.lower() for each in join.args.get("using") or ()):
                sides = [self._owner(name, numbers) for numbers in (earlier, new)]
                if sides[0] is not None and sides[1] is not None:
                    tests += _joining((sides[0], name), (sides[1], name))
            led, leading = (new, earlier) if join.side == "LEFT" else (earlier, new) if join.side else ([], [])
            for number in led:
                self.sources[number] = self.sources[number]._replace(follows=frozenset(leading))
            self.tests += (test for test in tests if test.needs or not join.side or test.source in led)

    def _add_source(self, node: exp.Expr, scopes: list[_Scope]) -> None:
        alias, joins = node.alias_or_name.lower(), node.args.get("joins")
        if joins:
            node.set("joins", None)
            self._joined(node, joins, scopes)
        elif isinstance(node, exp.Subquery) and not isinstance(node.unnest(), exp.Select | exp.SetOperation):
            self._add_source(node.this, scopes)
        elif (
            not isinstance(node, exp.Table)
            or not node.name
            or (not node.db and node.name.lower() in self._common_tables)
        ):
            self.query(node, [], is_dependent=False)
            scopes[0][alias] = None
        else:
            hints = {
                str(hint.this).upper(): frozenset(name.name.lower() for name in hint.expressions)
                for hint in node.args.get("hints") or ()
            }
            only, table = hints.get("FORCE", hints.get("USE")), f"{node.db or self._schema}.{node.name}".lower()
            scopes[0][alias] = len(self.sources)
            self.sources.append(Source(table.lstrip("."), only=only, ignored=hints.get("IGNORE", frozenset())))

    def _owner(self, column: str, numbers: Sequence[int]) -> int | None:
        """Without definitions, only a lone table is known to have a column."""
        known = (n for n in numbers if column in self._columns.get(self.sources[n].table, ()))
        is_lone = len(numbers) == 1 and self.sources[numbers[0]].table not in self._columns
        return numbers[0] if is_lone else next(known, None)

    def _place(self, node: exp.Expr, scopes: list[_Scope]) -> Place | None:
        """None for all but a column. A name that no table has is a variable of a stored program."""
        if not isinstance(node := node.unnest(), exp.Column):
            return None
        name, alias = node.name.lower(), node.table.lower()
        for scope in scopes:
            numbers = [number for number in scope.values() if number is not None]
            number = scope.get(alias) if alias else self._owner(name, numbers)
            if number is not None:
                return number, name
            is_defined = all(n is not None and self.sources[n].table in self._columns for n in scope.values())
            if alias in scope or not (alias or is_defined):
                return _DERIVED
        return None

    def _places(self, node: exp.Expr, scopes: list[_Scope]) -> list[Place]:
        nodes = node.walk(prune=lambda each: isinstance(each, exp.Select))
        return [place for each in nodes if isinstance(each, exp.Column) and (place := self._place(each, scopes))]

    def _value(self, node: exp.Expr | None) -> Value | None:
        marks = [mark.name for mark in node.find_all(exp.Placeholder, bfs=False)] if node else []
        values = [self._values[int(mark[1:])] for mark in marks if mark[:1] == "v" and mark[1:].isdecimal()]
        if node is None or isinstance(node.unnest(), exp.Placeholder | exp.Neg) or not values:
            return values[0] if values else None
        # What a function makes of its arguments is not known, except that CONCAT begins with the first.
        kind = values[0].kind if isinstance(node, exp.Concat) and values[0].kind in (PATTERN, BOUND) else ""
        return Value(kind, any(value.is_scattered for value in values))

    def _subqueries(self, node: exp.Expr, scopes: list[_Scope]) -> None:
        for each in node.walk(prune=lambda each: isinstance(each, exp.Select)):
            if isinstance(each, exp.Select):
                self.query(each, scopes, is_dependent=True)

    def _tests(self, node: exp.Expr, scopes: list[_Scope]) -> Iterator[Test]:
        node = node.unnest()
        if isinstance(node, exp.And):
            yield from (test for part in node.flatten() for test in self._tests(part, scopes))
        elif isinstance(node, exp.Or):
            yield from _either([list(self._tests(part, scopes)) for part in node.flatten()])
        elif isinstance(node, exp.Exists):
            self.query(node.this, scopes, is_dependent=False)
        elif isinstance(node, exp.In) and node.args.get("query"):
            inner, own = self.query(node.args["query"], scopes, is_dependent=False), self._place(node.this, scopes)
            yield from _joining(own, inner) if own and inner and _DERIVED not in (own, inner) else ()
        else:
            self._subqueries(node, scopes)
            tests = list(self._plain_tests(node, scopes))
            is_anti_join = isinstance(node, exp.Not) and node.find(exp.Select) is not None
            self.has_unknown_test |= not tests and (is_anti_join or bool(self._places(node, scopes)))
            yield from tests

    def _plain_tests(self, node: exp.Expr, scopes: list[_Scope]) -> Iterator[Test]:
        if node.args.get("negate") or isinstance(node, exp.Not | exp.NEQ):
            yield from (Test(*place, OTHER) for place in self._places(node, scopes)[:1] if place != _DERIVED)
        elif kind := _COMPARISONS.get(type(node)):
            for side, other in ((node.this, node.expression), (node.expression, node.this)):
                yield from self._compared(side, kind, other, scopes)
        elif isinstance(node, exp.Between):
            yield from self._compared(node.this, BETWEEN, node.args["low"], scopes)
        elif isinstance(node, exp.In) and node.expressions:
            yield from self._compared(node.this, LIST, node.expressions[0], scopes)
        elif isinstance(node, exp.Is):
            yield from self._compared(node.this, EQUAL, node.expression, scopes)
        elif isinstance(node, exp.Escape):
            yield from self._plain_tests(node.this, scopes)
        elif isinstance(node, exp.Like | exp.RegexpLike):
            for test in self._compared(node.this, LIKE, node.expression, scopes):
                is_open = isinstance(node, exp.RegexpLike) or (test.value and test.value.kind == PATTERN)
                yield test._replace(obstacle=WILDCARD, detail=node.key) if is_open else test

    def _compared(self, side: exp.Expr, kind: str, other: exp.Expr, scopes: list[_Scope]) -> Iterator[Test]:
        """What the comparison is to the column on one `side`."""
        if isinstance(side, exp.Tuple) and isinstance(other, exp.Tuple):
            pairs = list(zip(side.expressions, other.expressions, strict=False))[: 1 if kind == RANGE else None]
            tests = (test for one, value in pairs for test in self._compared(one, kind, value, scopes))
            yield from (test._replace(obstacle=ROW_RANGE) if kind == RANGE else test for test in tests)
            return
        places, needs = set(self._places(side, scopes)), {n for n, _ in self._places(other, scopes)}
        if len(places) != 1 or (place := places.pop()) == _DERIVED or place[0] in needs:
            return
        test = Test(*place, kind, self._value(other), frozenset(needs - {_DERIVED[0]}))
        if (joined := self._place(other, scopes)) not in (None, _DERIVED):
            test = test._replace(other=joined)
        elif isinstance(other, exp.Column) and not needs:
            test = test._replace(value=Value(BOUND))
        if collated := next((each for each in (side, other) if isinstance(each, exp.Collate)), None):
            yield test._replace(obstacle=COLLATION, detail=collated.expression.name.lower())
        elif self._place(side, scopes):
            yield test
        else:
            call = _MARK.sub("?", side.sql(dialect="mysql")).replace("`", "")
            yield test._replace(obstacle=FUNCTION, detail=call[:_LONGEST_DETAIL])

    def _order(self, node: exp.Select, scopes: list[_Scope], *, is_outermost: bool) -> None:
        own = (each for part in node.expressions for each in part.walk(prune=lambda n: isinstance(n, exp.Select)))
        sums = [each for each in own if isinstance(each, exp.AggFunc | exp.Window)]
        is_grouped = bool(node.args.get("group") or node.args.get("distinct"))
        counts_all = "SQL_CALC_FOUND_ROWS" in (each.name.upper() for each in node.args.get("operation_modifiers") or ())
        limit, offset = (
            self._value(part.expression) if (part := node.args.get(n)) else None for n in ("limit", "offset")
        )
        ordered = [
            (each.this, bool(each.args.get("desc"))) for each in (node.args.get("order") or exp.Order()).expressions
        ]
        if len(sums) == 1 and isinstance(sums[0], exp.Min | exp.Max) and not is_grouped:
            ordered, limit = [(sums.pop().this, False)], Value("", rows=1)
        is_summed = bool(sums) or is_grouped or counts_all
        self.is_aggregate |= is_summed and (is_outermost or bool(sums))
        if limit and not is_summed:
            aliases = {each.alias.lower(): each.this for each in node.expressions if isinstance(each, exp.Alias)}
            meant = (
                aliases.get(by.name.lower(), by) if isinstance(by, exp.Column) and not by.table else by
                for by, _ in ordered
            )
            places = [self._place(by, scopes) or _DERIVED for by in meant]
            numbers: set[int | None] = {number for number, _ in places} or {next(iter(scopes[0].values()), None)}
            source = numbers.pop() if len(numbers) == 1 and _DERIVED not in places else None
            columns = tuple((name, descends) for (_, name), (_, descends) in zip(places, ordered, strict=True))
            self.orders.append(Order(source, columns, limit, offset))


def _joining(one: Place, other: Place) -> Iterator[Test]:
    for own, its in ((one, other), (other, one)):
        yield Test(*own, EQUAL, needs=frozenset({its[0]}), other=its)


def _either(branches: list[list[Test]]) -> Iterator[Test]:
    """An index serves an OR on one column. For one on several, each branch needs an index of its own."""
    tests = [test for branch in branches for test in branch]
    shared = set.intersection(*({test[:2] for test in branch if test.kind != OTHER} for branch in branches))
    if blocked := [test for test in tests if test.obstacle not in (None, EITHER)]:
        yield from blocked
    elif not shared:
        yield from (test if test.kind == OTHER else test._replace(obstacle=EITHER) for test in tests)
    for place in sorted(shared) if not blocked else ():
        own = [test for test in tests if test[:2] == place]
        yield own[0]._replace(kind=LIST if all(test.kind in (EQUAL, LIST) for test in own) else RANGE)
