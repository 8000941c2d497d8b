"""A position in a recording. It gets its ticks by running the model again over the samples."""

from collections import deque
from collections.abc import Callable, Iterator

from ..model.masked_samples import masked_sample, masked_state
from ..model.opening import state_from
from ..model.step import State, Stepped, step
from ..model.streams import Sample
from ..model.tick import Tick
from ..recording.reader import Reader

_WARMING_SEGMENTS, _MOST_WARMING_SEGMENTS = 15, 120
_MOST_REBUILT, _WARMING_TICKS = 16, 900
_CHECKPOINT_EVERY, _MOST_SESSIONS = 8, 500
MOST_CHECKPOINTS = 48
"""Each takes about a quarter of a MiB."""


class Cursor:
    def __init__(
        self,
        reader: Reader,
        on_tick: Callable[[int, Tick, bool], None] = lambda *_: None,
        *,
        masks: bool = False,
        most_checkpoints: int = MOST_CHECKPOINTS,
    ) -> None:
        """`on_tick` is told of each that is passed: its number, and whether a gap lies before it.

        With `masks`, its ticks have no literals, whatever the recording has.
        """
        self.reader, self._on_tick, self._masks = reader, on_tick, masks
        self._state: State | None = None
        self._ahead: deque[Sample] = deque()
        self._rebuilt: dict[int, State] = {}
        self._checkpoints: dict[int, State] | None = None
        """Of one that has sought: the state before some recent ticks, so that a move nearby replays only a few."""
        self._most_checkpoints, self._is_warming = most_checkpoints, False
        self.number = -1
        self.tick: Tick | None = None

    def seek(self, number: int) -> None:
        """To that tick, or the nearest that there is."""
        segment, ahead = self.reader.segment_before(number), number - self.number
        is_near = segment <= self.number + 1 or (ahead <= _WARMING_TICKS and not self.reader.has_state(segment))
        checkpoints = self._checkpoints = {} if self._checkpoints is None else self._checkpoints
        nearest = max((n for n in checkpoints if segment < n <= number), default=None)
        if nearest is not None and not nearest - 1 <= self.number <= number:
            self._ahead.clear()
            self._state, self.number, self.tick = checkpoints[nearest], nearest - 1, None
        elif self.tick is None or ahead < 0 or not is_near:
            self.start_at(segment)
        while (self.tick is None or self.number < number) and self.forward():
            pass
        if self.tick is None and nearest is not None:  # That was the state after the last tick.
            del checkpoints[nearest]
            self.seek(nearest - 1)

    def twin(self) -> "Cursor":
        """One that moves by itself, and shares what it learns."""
        twin = Cursor(self.reader, self._on_tick, most_checkpoints=self._most_checkpoints)
        twin._checkpoints = self._checkpoints
        return twin

    def start_at(self, segment: int) -> None:
        """Where its state was cached by another model, this one works its own out from the ticks before."""
        self._ahead.clear()
        cached = self._cached_state(segment)
        self._state = cached or self._rebuilt.get(segment)
        self.number, self.tick = (segment if self._state else self._warming_start(segment)) - 1, None
        self._is_warming = True
        while self.number + 1 < segment and self.forward():
            pass
        self._is_warming = False
        if self._state and not cached:
            self._rebuilt = dict([*self._rebuilt.items(), (self.number + 1, self._state)][-_MOST_REBUILT:])
        self.tick = None

    def forward(self) -> Stepped | None:
        """None at the end, which a growing recording later moves."""
        after_gap = False
        if not self._ahead:
            chunk = self.reader.chunk_from(self.number + 1)
            if chunk is None:
                return None
            after_gap = chunk.after_gap or chunk.first > self.number + 1  # By retention, or by damage.
            if after_gap or self._state is None:
                segment = self.reader.segment_before(chunk.first)
                self._state = self._cached_state(segment) or state_from(
                    self.reader.opening(segment), self.reader.config
                )
            self.number, self._ahead = chunk.first - 1, deque(chunk.samples)
        assert self._state
        before, sample = self._state, self._ahead.popleft()
        sample = masked_sample(sample) if self._masks else sample
        self._state, tick, _ = step(before, sample)
        self.number += 1
        self._on_tick(self.number, tick, after_gap)
        self._keep_checkpoint(self._state)
        stepped, self.tick = Stepped(before, sample, tick, after_gap and self.tick is not None), tick
        return stepped

    def __iter__(self) -> Iterator[Stepped]:
        return iter(self.forward, None)

    def _cached_state(self, segment: int) -> State | None:
        state = self.reader.cached_state(segment)
        return masked_state(state) if state and self._masks else state

    def _keep_checkpoint(self, state: State) -> None:
        checkpoints, is_crowded = self._checkpoints, state.sessions and len(state.sessions.sessions) > _MOST_SESSIONS
        if checkpoints is not None and not ((self.number + 1) % _CHECKPOINT_EVERY or is_crowded or self._is_warming):
            checkpoints[self.number + 1] = state
            if len(checkpoints) > self._most_checkpoints:
                del checkpoints[max(checkpoints, key=lambda n: abs(n - self.number))]

    def _warming_start(self, segment: int) -> int:
        """Early enough to learn what is usual, also before an incident that is under way."""
        reader, began = self.reader, None
        for change in reader.changes():
            if change.tick <= segment:
                began = (change.tick if began is None else began) if change.incident else None
        wanted = reader.segment_before(segment if began is None else began, _WARMING_SEGMENTS)
        return max(wanted, reader.segment_before(segment, _MOST_WARMING_SEGMENTS), reader.run_start(segment))


def stretch(
    reader: Reader,
    start: float | None,
    end: float | None,
    wait: Callable[[], None] | None = None,
    *,
    masks: bool = False,
) -> Iterator[Stepped]:
    """The steps between two times. With `wait`, it calls that at the end of the recording and goes on."""
    cursor, shown = Cursor(reader, masks=masks), None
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
            cursor, shown = Cursor(reader, masks=masks), cursor.tick.time if cursor.tick else shown
