"""Slow logs, read into one store of calls."""

import math
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from ...model.profile.aggregate import Breakdown, column_of
from ...model.profile.calls import KNOWS_LOCKS, Calls
from ...model.profile.samples import SessionInfo
from ...model.profile.statements import LONGEST_READ
from ...model.sql.tags import tags_of
from ...model.sql.templates import template_of
from ...model.text import counted, latency
from ...model.tuning.inspections import Inspection, Inspections
from .blocks import Block
from .entries import COMMAND, Entries, Parser
from .senders import DAMAGED, Groups, sql_of

LOCK_STATE = "Waiting for a lock"
"""A log does not tell which kind."""
_EXAMPLES_A_BLOCK, _MOST_EXAMPLES, _CALLS_KEPT = 20, 200, 4
_NO_TABLES = "A slow log has no tables' definitions or plans. On the server, `dbtop profile --explain` has both."


class SlowLog:
    def __init__(self, name: str, tags: Iterable[str]) -> None:
        self.name, self._groups = name, Groups(frozenset(tags))
        self.groups, self.blocks = self._groups.groups, list[Block]()
        self.count = self._damaged = self._rate_limit = 0
        self.known = KNOWS_LOCKS
        self._began, self._quickest_s = math.inf, math.inf
        self._examples: dict[str, tuple[float, str | None, list[str]]] = {}
        """By statement: its time so far, its schema, and some of its slowest calls."""

    def read(self, pieces: Iterable[str]) -> None:
        """One file."""
        parser = Parser()
        for entries in parser.entries(pieces):
            groups = self._groups.numbers(entries.texts, entries.senders, entries.schemas)
            self._damaged += (damaged := groups.count(DAMAGED))
            if damaged < len(groups):
                self._add(entries, Block(entries, groups))
        self._damaged, self.known = self._damaged + parser.damaged, self.known | parser.known
        self._rate_limit = max(self._rate_limit, parser.rate_limit)

    def extent(self) -> tuple[float, float] | None:
        """From the start of the first call to the end of the last, in whole seconds."""
        return (math.floor(self._began), max(block.last for block in self.blocks)) if self.blocks else None

    def notes(self) -> Iterator[str]:
        if self._damaged:
            yield f"Skipped {counted(self._damaged, 'damaged entry').replace('ys', 'ies')} of the slow log."
        if self._quickest_s >= 0.001:
            yield f"A slow log lacks the calls below long_query_time. Its quickest took {latency(self._quickest_s)}."
        if self._rate_limit > 1:
            yield f"The server logged only one call in {self._rate_limit}. The figures are of those alone."
        if self._groups.has_overflowed:
            yield "The log has too many different statements and senders. The later ones count as [others]."

    def why_empty(self) -> str:
        if self._damaged:
            return f"with no whole entry: {self._damaged} damaged. Give a part that has an entry from `# Time` to `;`."
        return "with no entries yet. Lower long_query_time, or profile the running server."

    def breakdown(self, by: Sequence[str], start: float, end: float) -> Breakdown:
        """A call counts whole in the range that it ended in."""
        sums: dict[int, Calls] = {}
        for block in (block for block in self.blocks if block.first <= end and block.last > start):
            for group, run in block.runs():
                calls = run.between(start, end).calls(self.known)
                sums[group] = sums[group] + calls if group in sums else calls
        first, last = self.extent() or (start, end)
        seconds, columns = max(0.0, min(end, last) - max(start, first)), [column_of(name) for name in by]
        result = Breakdown(tuple(by), seconds, counted_s=seconds)
        for group, calls in ((group, calls) for group, calls in sums.items() if calls.count):
            work, tags = self.groups[group]
            for own, spent_s in by_wait(work, calls.seconds, calls.lock_s):
                key = tuple(column(own, None, tags) for column in columns)
                result.spent_s[key] = result.spent_s.get(key, 0.0) + spent_s
            row = tuple(column(work, None, tags) for name, column in zip(by, columns, strict=True) if name != "wait")
            result.row_calls[row] = result.row_calls.get(row, Calls()) + calls
            result.calls[work.statement or ""] = result.calls.get(work.statement or "", Calls()) + calls
        return result

    def inspections(self, statements: Iterable[str], time: float = 0.0) -> Inspections:
        found = {}
        for statement in statements:
            _, schema, calls = self._examples.get(statement, (0, None, []))
            example, template = next(reversed(calls), None), template_of(calls or [statement])
            is_cut, tags = len(example or "") >= LONGEST_READ, tags_of(example or "")
            found[statement] = Inspection(
                time, statement, schema, template, example, tags, is_cut, lacking=(_NO_TABLES,)
            )
        return Inspections(found)

    def _add(self, entries: Entries, block: Block) -> None:
        order, block.order, seconds = block.order, [], entries.seconds
        self.blocks.append(block)
        self.count += block.count
        self._quickest_s = min(self._quickest_s, min(seconds))
        if block.first - max(seconds) - 1 < self._began:
            self._began = min(self._began, block.first - 1, *(entries.ended[n] - seconds[n] for n in order))
        taken = [seconds[n] for n in order]
        spent = sorted(
            ((sum(taken[start:end]), group, start, end) for group, start, end in block.places()), reverse=True
        )
        for spent_s, group, start, end in spent[:_EXAMPLES_A_BLOCK]:
            work = self.groups[group].work
            earlier_s, _, calls = self._examples.get(work.statement or "", (0.0, None, []))
            slowest = sorted(order[start:end], key=seconds.__getitem__)[-(1 if calls else _CALLS_KEPT) :]
            texts = ((sql_of(entries.texts[n]) or "")[:LONGEST_READ] for n in slowest)
            calls = [*calls, *(text for text in texts if not text.startswith(COMMAND))][-_CALLS_KEPT:]
            self._examples[work.statement or ""] = earlier_s + spent_s, work.schema, calls
        if len(self._examples) > 2 * _MOST_EXAMPLES:
            self._examples = dict(sorted(self._examples.items(), key=lambda each: -each[1][0])[:_MOST_EXAMPLES])


def by_wait(work: SessionInfo, seconds: float, lock_s: float) -> Iterator[tuple[SessionInfo, float]]:
    """Every call has some microseconds of lock time, which are no wait."""
    lock_s = min(lock_s, seconds) if lock_s >= seconds / 10 else 0.0
    yield from [(work, seconds - lock_s)] if seconds > lock_s or not lock_s else ()
    yield from [(replace(work, state=LOCK_STATE), lock_s)] if lock_s else ()
