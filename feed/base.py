"""What every Feed can do: hold a position on a timeline, and take the user's commands without keeping them waiting."""

import os
import queue
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import pairwise

from ..collectors.process.trust import user_name
from ..model.errors import DbtopError
from ..model.marks import Mark
from ..model.profile.load import WINDOW_S
from ..model.stacks.groups import Tally
from ..model.tick import Tick
from ..recording.reader import Reader
from .cursor import Cursor
from .view import PAUSED, Timeline, View


class Feed(ABC):
    """Commands run in order on the feed's own thread. After each, `view` is replaced and the screen is told."""

    def __init__(self, reader: Reader) -> None:
        self._reader, self._cursor = reader, Cursor(reader)
        self._commands: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._on_change: Callable[[], None] = lambda: None
        self._on_failure: Callable[[Exception], None] = lambda _: None
        self._has_started = threading.Event()
        self.tell: Callable[[str], None] = lambda _: None
        """Shows the user a passing message."""
        self._is_paused = False
        self._tally: tuple[object, Tally | None] = (None, None)
        self.view = View()
        self.has_finished = False
        """Whether the screen should close."""

    def start(self, on_change: Callable[[], None], on_failure: Callable[[Exception], None]) -> None:
        self._on_change, self._on_failure = on_change, on_failure
        self._has_started.set()
        self._spawn(self._serve)

    def close(self) -> str | None:
        """What the user should still be told."""
        self._commands.put(None)
        return None

    def settle(self) -> None:
        """Returns once `view` shows the effect of every command so far."""
        done = threading.Event()
        self._do(done.set)
        done.wait()

    def toggle_pause(self) -> None:
        self._do(lambda: self._resume() if self._is_paused else self._pause())

    def step(self, ticks: int) -> None:
        self._move(lambda: self._cursor.number + ticks)

    def skip(self, seconds: float) -> None:
        def destination() -> int:
            found = self._reader.tick_at((self._cursor.tick.time if self._cursor.tick else 0) + seconds)
            return found + 1 if seconds > 0 and found <= self._cursor.number else found  # Across a gap.

        self._move(destination)

    def seek(self, to_time: float) -> None:
        self._move(lambda: self._reader.tick_at(to_time))

    def jump(self, direction: int) -> None:
        """To the next or the previous finding or mark."""

        def destination() -> int:
            here = self._cursor.number
            # The first stacks of a stall come in a tick or two after its finding.
            stops = [change.tick + 2 for change in self._reader.changes() if change.incident]
            stops += [self._reader.tick_at(mark.time) for mark in self._marks()]
            ahead = [stop for stop in stops if (stop - here) * direction > 0]
            if not ahead:
                self.tell(f"There is no {'later' if direction > 0 else 'earlier'} finding or mark.")
            return min(ahead, key=lambda stop: abs(stop - here), default=here)

        self._move(destination)

    def mark(self, at_time: float, note: str) -> None:
        author = os.environ.get("SUDO_USER") or user_name(os.geteuid())
        self._do(lambda: self._add_mark(Mark(at_time, author, note)))

    @abstractmethod
    def go_to_end(self) -> None: ...

    @abstractmethod
    def _marks(self) -> tuple[Mark, ...]: ...

    @abstractmethod
    def _add_mark(self, mark: Mark) -> None: ...

    @abstractmethod
    def _current_view(self) -> View: ...

    def _pause(self) -> None:
        self._is_paused = True

    def _resume(self) -> None:
        self._is_paused = False

    def _idle_s(self) -> float | None:
        """How long to wait for a command before `_on_idle`."""
        return None

    def _on_idle(self) -> None:
        """What happens by the clock. Nothing, unless `_idle_s` gives a time."""
        return

    def _move(self, destination: Callable[[], int]) -> None:
        def move() -> None:
            self._pause()
            self._cursor.seek(destination())

        self._do(move)

    def _do(self, command: Callable[[], None]) -> None:
        self._commands.put(command)

    def _spawn(self, work: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                work()
            except Exception as error:
                self._has_started.wait()  # Until then there is nobody to tell.
                self._on_failure(error)

        threading.Thread(target=guarded, daemon=True).start()

    def _serve(self) -> None:
        while True:
            self.view = self._current_view()
            self._on_change()
            try:
                command = self._commands.get(timeout=self._idle_s())
            except queue.Empty:
                command = self._on_idle
            if command is None:
                return
            try:
                command()
            except DbtopError as error:
                self._is_paused = True
                self.tell(str(error))

    def _cursor_view(self, mode: str = PAUSED) -> View:
        tick = self._cursor.tick
        return View(tick, tuple(self._cursor.history), mode, 1.0, self._timeline(), self._marks(), self._tally_of(tick))

    def _tally_of(self, tick: Tick | None) -> Tally | None:
        """The profile, unless a dump of all threads is fresh or all that there is."""
        if tick is None:
            return None
        sweep, load = tick.sweep, tick.load
        has_profile = load.now is not None and load.has_threads
        source = load if has_profile and not (sweep and tick.time - (sweep.time or 0) < WINDOW_S) else sweep
        if source is not self._tally[0]:
            tally = Tally.of_profile(load.looks) if source is load else Tally() if sweep else None
            if tally and sweep and source is sweep:
                tally.add(sweep, load.looks)
            self._tally = source, tally
        return self._tally[1]

    def _timeline(self) -> Timeline | None:
        if (span := self._reader.span()) is None:
            return None
        changes = [(change.time, change.incident) for change in self._reader.changes()]
        incidents = tuple((a[0], b[0]) for a, b in pairwise([*changes, (span.end, None)]) if a[1])
        return Timeline(span.start, span.end, incidents, tuple(self._reader.gap_ends()))
