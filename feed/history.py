"""The points that plots draw. They outlast a move of the cursor, so that a step back need not work them out again."""

from collections.abc import Iterator

from ..model.history import Point, point_of
from ..model.tick import Tick
from .cursor import Cursor

HISTORY_TICKS = 240


class History:
    def __init__(self) -> None:
        self._points: dict[int, Point] = {}
        self._run_starts: set[int] = set()

    def note(self, number: int, tick: Tick, after_gap: bool) -> None:
        if len(self._points) > 3 * HISTORY_TICKS:
            self._points = {n: point for n, point in self._points.items() if abs(n - number) <= HISTORY_TICKS + 60}
            self._run_starts &= self._points.keys()
        if number not in self._points:
            self._points[number] = point_of(tick)
        if after_gap:
            self._run_starts.add(number)

    def up_to(self, number: int) -> tuple[Point, ...]:
        return tuple(self._points[n] for n in range(self._first(number), number + 1))

    def fill(self, cursor: Cursor, number: int) -> Iterator[None]:
        """Works out the points that are missing before a tick, one at a time, with a cursor that notes them here."""
        first, tried = self._first(number), None
        while first != tried and first not in self._run_starts and 0 <= number - first < HISTORY_TICKS - 1:
            cursor.start_at(cursor.reader.segment_before((tried := first) - 1))
            while cursor.number < first - 1 and cursor.forward():
                yield
            first = self._first(number)

    def _first(self, number: int) -> int:
        """Plots have one column a tick, and must not join what lies hours apart."""
        first = number + 1
        while first - 1 in self._points and number - first < HISTORY_TICKS - 1:
            first -= 1
            if first in self._run_starts:
                break
        return first
