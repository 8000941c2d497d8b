"""A position in a recording. It gets its ticks by running the model again over the samples."""

from collections import deque
from collections.abc import Callable, Iterator

from ..model.history import Point, point_of
from ..model.sample import Sample
from ..model.step import State, Stepped, step
from ..model.tick import Tick
from ..recording.reader import Reader

HISTORY_TICKS = 240
_SEGMENTS_FOR_PLOTS = 3


class Cursor:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._state = State()
        self._ahead: deque[tuple[int, Sample, State | None, bool]] = deque()
        self.number = -1
        self.tick: Tick | None = None
        self.history: deque[Point] = deque(maxlen=HISTORY_TICKS)

    def seek(self, number: int) -> None:
        """To that tick, or the nearest that there is."""
        if self.tick is None or not 0 <= number - self.number <= HISTORY_TICKS:
            self.number, self.tick = self._reader.segment_before(number, _SEGMENTS_FOR_PLOTS) - 1, None
            self._ahead.clear()
            self.history.clear()
        while (self.tick is None or self.number < number) and self.forward():
            pass

    def forward(self) -> Stepped | None:
        """None at the end, which a growing recording later moves."""
        if not self._ahead:
            chunk = self._reader.chunk_from(self.number + 1)
            if chunk is None:
                return None
            was_outrun = self.tick is not None and chunk.first > self.number + 1  # By retention.
            self._ahead.extend((n, sample, None, False) for n, sample in enumerate(chunk.samples, chunk.first))
            self._ahead[0] = (chunk.first, chunk.samples[0], chunk.state, chunk.after_gap or was_outrun)
        self.number, sample, stored_state, after_gap = self._ahead.popleft()
        before = stored_state or self._state
        with self._reader.refusing_damage():
            self._state, tick, _ = step(before, sample)
        if after_gap:
            self.history.clear()  # Plots have one column a tick, and must not join what lies hours apart.
        self.history.append(point_of(tick))
        stepped, self.tick = Stepped(before, sample, tick, after_gap and self.tick is not None), tick
        return stepped

    def __iter__(self) -> Iterator[Stepped]:
        return iter(self.forward, None)


def stretch(
    reader: Reader, start: float | None, end: float | None, wait: Callable[[], None] | None = None
) -> Iterator[Stepped]:
    """The steps between two times. With `wait`, it calls that at the end of the recording and goes on."""
    cursor = Cursor(reader)
    if start:
        cursor.number = reader.segment_before(reader.tick_at(start), 0) - 1
    while True:
        for stepped in cursor:
            if end and stepped.tick.time > end:
                return
            if not start or stepped.tick.time >= start:
                yield stepped
        if wait is None:
            return
        wait()
