"""Load by anything: the one function behind the profile, each tick's load, the stack views and the flame graph."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import cycle
from typing import Any, TypeVar

from msgspec import Struct

from ..sql.tags import TAG
from ..stacks.folding import unfolded
from ..stacks.sweep import KernelState
from ..stacks.waits import is_nameless, telling_names
from ..waits import CPU
from .borrowing import with_threads
from .calls import Calls, DigestReading
from .samples import CLIENT, ActivitySample, SessionInfo, ThreadState
from .statements import tables_of
from .waits import wait_of_row

OTHERS = "[others]"
MOST_ROWS = 20_000
OF_STACKS = ("wait", "function", "stack")
Key = tuple[Any, ...]
Filter = tuple[tuple[str, str | None], ...]
"""Columns, and the value that each must have."""
_Period = TypeVar("_Period")
_Key = TypeVar("_Key")
_COUNTED = frozenset({"statement", "procedure", "table"})
_RUNNING, _NO_WORK = KernelState("R"), SessionInfo(CLIENT)


@lru_cache(maxsize=1024)
def _function(stack: str) -> str | None:
    """The innermost that has a name and is not a way of waiting."""
    names = telling_names(unfolded(stack))
    return next((name for name in names if not is_nameless(name)), names[0] if names else None)


def tables_label(statement: str | None, schema: str | None) -> str | None:
    """A statement's time cannot be split between its tables, so it goes by all of them."""
    return ", ".join(sorted(tables_of(statement or "", schema))) or None


_Column = Callable[[SessionInfo, ThreadState | None, Any], object]
"""Its last argument is the thread's id, or else the tags."""
_COLUMNS: dict[str, _Column] = {
    "wait": lambda work, thread, _: wait_of_row(work, thread),
    "statement": lambda work, *_: work.statement,
    "user": lambda work, *_: work.user,
    "host": lambda work, *_: work.host,
    "schema": lambda work, *_: work.schema,
    "file": lambda _, thread, __: thread and thread.kernel.path,
    "function": lambda _, thread, __: _function(thread.stack) if thread and thread.stack else None,
    "program": lambda work, *_: work.program,
    "procedure": lambda work, *_: work.procedure,
    "table": lambda work, *_: tables_label(work.statement, work.schema),
    "role": lambda work, *_: work.role,
    "state": lambda work, *_: work.state,
    "stack": lambda _, thread, __: thread and thread.stack,
    "thread": lambda _, thread, __: thread,
    "tid": lambda _, __, tid: tid,
}
DIMENSIONS = tuple(name for name in _COLUMNS if name not in ("stack", "thread", "tid"))
"""What users can group by, beside any tag."""


def column_of(name: str) -> _Column:
    return _COLUMNS.get(name) or (lambda _, __, tags: dict(tags or ()).get(name.removeprefix(TAG)))


class Breakdown(Struct, array_like=True):
    by: tuple[str, ...]
    watched_s: float = 0.0
    spent_s: dict[Key, float] = {}
    """The time that connections spent, by the values of `by`."""
    counted_s: float = 0.0
    """The time that `calls` covers."""
    calls: dict[str, Calls] = {}
    """By statement."""
    schema_calls: dict[tuple[str, str], Calls] = {}
    """By statement and schema."""
    procedure_calls: dict[str, Calls] = {}
    row_calls: dict[Key, Calls] = {}
    """By all of `by` but the wait. Only a log has every call with its sender, and this is not added up."""

    @property
    def load(self) -> float:
        return sum(self.spent_s.values()) / self.watched_s if self.watched_s else 0.0

    def loads(self) -> list[tuple[Key, float]]:
        """Largest first."""
        return sorted(((key, s / self.watched_s) for key, s in self.spent_s.items()), key=lambda row: -row[1])

    def add(self, other: "Breakdown", only: Filter = (), share: float = 1.0) -> None:
        """One of another time, by the same columns or more, those of the filter among them."""
        places = [other.by.index(name) for name in self.by]
        wanted = [(other.by.index(name), value) for name, value in only]
        for key, seconds in other.spent_s.items():
            if not wanted or all(key[place] == value for place, value in wanted):
                own = tuple([key[place] for place in places])
                self.spent_s[own] = self.spent_s.get(own, 0.0) + share * seconds
        self.watched_s += share * other.watched_s
        statement, schema = (dict(only).get(name) for name in ("statement", "schema"))
        calls = other.calls
        if schema is not None and other.schema_calls:
            calls = {key[0]: own for key, own in other.schema_calls.items() if key[1] == schema}
        calls = calls if statement is None else {statement: calls.get(statement, Calls())}
        by_schema = (row for row in other.schema_calls.items() if statement in (None, row[0][0]))
        by_schema = (row for row in by_schema if schema in (None, row[0][1]))
        self._count(other.counted_s, calls, by_schema, other.procedure_calls)

    def regrouped(self, *by: str, only: Filter = ()) -> "Breakdown":
        result = Breakdown(by)
        result.add(self, only)
        return result

    def trim(self, most: int) -> None:
        """Past `most` rows, the smaller ones are summed, and keep only their wait."""
        if len(self.spent_s) > most:
            for key, _ in self.loads()[most // 2 :]:
                seconds = self.spent_s.pop(key)
                others = tuple(value if name == "wait" else OTHERS for name, value in zip(self.by, key, strict=True))
                self.spent_s[others] = self.spent_s.get(others, 0.0) + seconds
        self.calls, self.schema_calls = _longest(self.calls, most), _longest(self.schema_calls, most)

    def _count(
        self,
        seconds: float,
        calls: dict[str, Calls],
        by_schema: Iterable[tuple[tuple[str, str], Calls]],
        procedures: dict[str, Calls],
    ) -> None:
        self.counted_s += seconds if not _COUNTED.isdisjoint(self.by) else 0
        if "statement" in self.by:
            _add_calls(self.calls, calls.items())
        if "table" in self.by or {"statement", "schema"} <= set(self.by):
            _add_calls(self.schema_calls, by_schema)
        if "procedure" in self.by:
            _add_calls(self.procedure_calls, procedures.items())


def _add_calls(sums: dict[_Key, Calls], more: Iterable[tuple[_Key, Calls]]) -> None:
    for key, calls in more:
        sums[key] = sums[key] + calls if key in sums else calls


def _longest(calls: dict[_Key, Calls], most: int) -> dict[_Key, Calls]:
    return dict(sorted(calls.items(), key=lambda row: -row[1].seconds)[: most // 2]) if len(calls) > most else calls


def aggregate(
    samples: Sequence[ActivitySample],
    by: Sequence[str],
    within: Callable[[float], bool] = lambda _: True,
    digests: Iterable[DigestReading] = (),
    *,
    with_strays: bool = False,
) -> Breakdown:
    """Of the samples whose time is `within` the range. The others only lend their stacks.

    Calls count only from readings that lie wholly in the range: one that reaches further back tells of other times.

    With strays, CPU time that has no stack takes one that was caught between statements, and loses its own statement.
    That is so in any case where nothing but stacks is asked for.
    """
    digests = [reading for reading in digests if within(reading.start)]
    return aggregate_periods(samples, by, lambda time: within(time) or None, digests, with_strays=with_strays).get(
        True, Breakdown(tuple(by))
    )


def aggregate_periods(
    samples: Sequence[ActivitySample],
    by: Sequence[str],
    period_of: Callable[[float], _Period | None],
    digests: Iterable[DigestReading] = (),
    *,
    with_strays: bool = False,
) -> dict[_Period, Breakdown]:
    """Likewise for several ranges at once, such as the columns of a chart."""
    results: defaultdict[_Period, Breakdown] = defaultdict(lambda: Breakdown(tuple(by)))
    has_tids, has_tags = "tid" in by, any(name.startswith(TAG) for name in by)
    with_strays |= set(by) <= set(OF_STACKS) and set(by) != {"wait"}
    strays = [(sample.time, row.stray) for sample in samples for row in sample.rows if row.stray] if with_strays else []
    strays = [stray for stray in strays if period_of(stray[0]) is not None] or strays  # Other times run other work.
    lent = cycle([ThreadState(_RUNNING, stack) for _, stack in strays]) if strays else None
    alike: defaultdict[tuple[_Period, SessionInfo, ThreadState | None, object], float] = defaultdict(float)
    for sample, threads in with_threads(samples):
        if (period := period_of(sample.time)) is not None:
            results[period].watched_s += sample.weight
            for row, thread in zip(sample.rows, threads, strict=True):
                seconds = sample.weight * sample.scale * row.share
                if lent and thread and (thread.stack is None or row.was_brief) and wait_of_row(row.work, thread) == CPU:
                    alike[period, _NO_WORK, next(lent), None] += seconds
                else:
                    alike[period, row.work, thread, row.tid if has_tids else row.tags if has_tags else None] += seconds
    columns = [column_of(name) for name in by]
    for (period, work, thread, own), seconds in alike.items():
        key, spent_s = tuple([column(work, thread, own) for column in columns]), results[period].spent_s
        spent_s[key] = spent_s.get(key, 0.0) + seconds
    for reading in digests:
        if (period := period_of(reading.time)) is not None:
            results[period]._count(reading.seconds, reading.calls, reading.by_schema(), reading.procedures)
    return dict(results)


def columns_for(by: Sequence[str], only: Filter) -> tuple[str, ...]:
    """What to sum by, in order to filter afterwards."""
    return tuple(dict.fromkeys((*by, *dict(only))))
