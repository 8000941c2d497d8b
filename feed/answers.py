"""Runs the screen's queries a slice at a time, so that none keeps a key or a tick waiting."""

import time
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic

from ..recording.reader import Reader
from .queries import Query, Value
from .sums import SegmentSums

_SHOWN_EVERY_S, _MOST_SUBJECTS = 0.3, 12


@dataclass(frozen=True)
class Answer(Generic[Value]):
    query: Query[Value]
    value: Value
    done: float
    """The share of the range that it rests on."""


class Answers:
    """Only `to` may be called from another thread."""

    def __init__(self, reader: Reader) -> None:
        self._sums = SegmentSums(reader)
        self._latest: dict[Hashable, Answer[Any]] = {}
        self._wanted: set[Hashable] = set()
        self._running: dict[Query[Any], Iterator[bool]] = {}

    def to(self, query: Query[Value]) -> Answer[Value] | None:
        """Or else to the last query on its subject."""
        return self._latest.get(query.subject)

    def want(self, queries: Sequence[Query[Any]]) -> None:
        """Others are dropped."""
        self._wanted = {query.subject for query in queries}
        due = (q for q in queries if (known := self.to(q)) is None or known.query != q or known.done < 1)
        self._running = {query: self._running.get(query) or self._run(query) for query in due}

    @property
    def is_busy(self) -> bool:
        return bool(self._running)

    def work(self) -> bool:
        """One slice of the query whose turn it is. Returns whether there is something new to show."""
        query = next(iter(self._running))
        slices = self._running.pop(query)
        is_new = next(slices)
        if not (is_new and self._latest[query.subject].done == 1):
            self._running[query] = slices
        return is_new

    def _run(self, query: Query[Any]) -> Iterator[bool]:
        shown_at = time.monotonic()
        for done, result in query.run(self._sums):
            if is_due := done == 1 or (done > 0 and time.monotonic() - shown_at >= _SHOWN_EVERY_S):
                unwanted = [subject for subject in self._latest if subject not in self._wanted][:-_MOST_SUBJECTS]
                kept = {subject: answer for subject, answer in self._latest.items() if subject not in unwanted}
                self._latest = kept | {query.subject: Answer(query, result(), done)}
                shown_at = time.monotonic()
            yield is_due
