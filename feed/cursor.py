"""A position in a recording. It gets its ticks by running the model again over the samples."""

from collections import deque
from collections.abc import Callable, Iterator

from ..model.opening import state_from
from ..model.step import State, Stepped, step
from ..model.streams import Sample
from ..model.tick import Tick
from ..recording.reader import Reader

_WARMING_SEGMENTS, _MOST_WARMING_SEGMENTS = 15, 120
_MOST_REBUILT, _WARMING_TICKS = 16, 900


class Cursor:
    def __init__(self, reader: Reader, on_tick: Callable[[int, Tick, bool], None] = lambda *_: None) -> None:
        """`on_tick` is told of each that is passed: its number, and whether a gap lies before it."""
        self._reader, self._on_tick = reader, on_tick
        self._state: State | None = None
        self._ahead: deque[Sample] = deque()
        self._rebuilt: dict[int, State] = {}
        self.number = -1
        self.tick: Tick | None = None

    def seek(self, number: int) -> None:
        """To that tick, or the nearest that there is."""
        segment, ahead = self._reader.segment_before(number), number - self.number
        is_near = segment <= self.number + 1 or (ahead <= _WARMING_TICKS and not self._reader.has_state(segment))
        if self.tick is None or ahead < 0 or not is_near:
            self.start_at(segment)
        while (self.tick is None or self.number < number) and self.forward():
            pass

    def start_at(self, segment: int) -> None:
        """Where its state was cached by another model, this one works its own out from the ticks before."""
        self._ahead.clear()
        self._state = self._rebuilt.get(segment) or self._reader.cached_state(segment)
        self.number, self.tick = (segment if self._state else self._warming_start(segment)) - 1, None
        while self.number + 1 < segment and self.forward():
            pass
        if self._state:
            self._rebuilt = dict([*self._rebuilt.items(), (self.number + 1, self._state)][-_MOST_REBUILT:])
        self.tick = None

    def forward(self) -> Stepped | None:
        """None at the end, which a growing recording later moves."""
        after_gap = False
        if not self._ahead:
            chunk = self._reader.chunk_from(self.number + 1)
            if chunk is None:
                return None
            after_gap = chunk.after_gap or chunk.first > self.number + 1  # By retention, or by damage.
            if after_gap or self._state is None:
                segment = self._reader.segment_before(chunk.first)
                self._state = self._reader.cached_state(segment) or state_from(
                    self._reader.opening(segment), self._reader.config
                )
            self.number, self._ahead = chunk.first - 1, deque(chunk.samples)
        assert self._state
        before, sample = self._state, self._ahead.popleft()
        self._state, tick, _ = step(before, sample)
        self.number += 1
        self._on_tick(self.number, tick, after_gap)
        stepped, self.tick = Stepped(before, sample, tick, after_gap and self.tick is not None), tick
        return stepped

    def __iter__(self) -> Iterator[Stepped]:
        return iter(self.forward, None)

    def _warming_start(self, segment: int) -> int:
        """Early enough to learn what is usual, also before an incident that is under way."""
        reader, began = self._reader, None
        for change in reader.changes():
            if change.tick <= segment:
                began = (change.tick if began is None else began) if change.incident else None
        wanted = reader.segment_before(segment if began is None else began, _WARMING_SEGMENTS)
        return max(wanted, reader.segment_before(segment, _MOST_WARMING_SEGMENTS), reader.run_start(segment))


def stretch(
    reader: Reader, start: float | None, end: float | None, wait: Callable[[], None] | None = None
) -> Iterator[Stepped]:
    """The steps between two times. With `wait`, it calls that at the end of the recording and goes on."""
    cursor, shown = Cursor(reader), None
    if start:
        cursor.start_at(reader.segment_before(reader.tick_at(start)))
    while True:
        for stepped in cursor:
            if end and stepped.tick.time > end:
                return
            if (not start or stepped.tick.time >= start) and (shown is None or stepped.tick.time > shown):
                yield stepped
        if wait is None:
            return
        wait()
        if reader.reopen_if_replaced():
            cursor, shown = Cursor(reader), cursor.tick.time if cursor.tick else shown
