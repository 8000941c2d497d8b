"""What every Feed can do: hold a position on a timeline, and take the user's commands without keeping them waiting."""

import os
import queue
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

from ..collectors.process.trust import user_name
from ..export.fields import clock
from ..model.diagnosis.finding import SLOW
from ..model.errors import DbtopError
from ..model.focus import Focus
from ..model.journal import WARNING, Event
from ..model.marks import Mark
from ..model.profile.load import WINDOW_S
from ..model.stacks.groups import Tally
from ..model.tick import Tick
from ..recording.journal import read_events, read_outlines
from ..recording.reader import Reader
from .answers import Answers
from .cursor import MOST_CHECKPOINTS, Cursor
from .history import History
from .queries import Query
from .view import PAUSED, Present, Timeline, View

_QUIET_S = 0.05
_FINEST_SHARE = 500  # Of a timeline.
_SERVED_DUMP_S = 2.5  # While statements come and go, a dump is soon out of date.


class Feed(ABC):
    """Commands run in order on the feed's own thread. After each, `view` is replaced and the screen is told."""

    _most_checkpoints = MOST_CHECKPOINTS

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._start_afresh()
        self._waiting_to_settle: list[threading.Event] = []
        self._commands: queue.SimpleQueue[Callable[[], bool | None] | None] = queue.SimpleQueue()
        self._on_change: Callable[[], None] = lambda: None
        self._on_failure: Callable[[Exception], None] = lambda _: None
        self._has_started = threading.Event()
        self.tell: Callable[[str], None] = lambda _: None
        """Shows the user a passing message."""
        self._is_paused, self._quiet_until = False, 0.0
        self._left_present_at: float | None = None
        self._known_marks: set[Mark] | None = None
        self._put_marks: set[Mark] = set()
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
        """Returns once `view` and `answers` show the effect of every command so far."""
        done = threading.Event()
        self._do(lambda: self._waiting_to_settle.append(done))
        done.wait()

    def give_way(self) -> None:
        """Holds back the work between commands for a moment, as it would share the interpreter with a key's drawing."""
        self._quiet_until = time.monotonic() + _QUIET_S

    def ask(self, queries: Sequence[Query[Any]]) -> None:
        """All that the screen wants now. The results come to `answers`."""

        def want() -> bool:
            if queries:
                self._catch_up()
            self.answers.want(queries)
            return False

        self._do(want)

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

    def jump(self, direction: int, on_mark: Callable[[Mark], None] = lambda _: None) -> None:
        """To the next or the previous finding or mark."""

        def destination() -> int:
            here = self._cursor.number
            # The first stacks of a stall come in a tick or two after its finding.
            stops: dict[int, Mark | None] = {c.tick + 2: None for c in self._reader.changes() if c.incident}
            stops |= {self._reader.tick_at(mark.time): mark for mark in self._marks()}
            ahead = [stop for stop in stops if (stop - here) * direction > 0]
            if not ahead:
                self.tell(f"There is no {'later' if direction > 0 else 'earlier'} finding or mark.")
                return here
            nearest = min(ahead, key=lambda stop: abs(stop - here))
            if mark := stops[nearest]:
                on_mark(mark)
            return nearest

        self._move(destination)

    def seek_event(self, start: float, end: float, on_found: Callable[[Event | None], None]) -> None:
        """To the gravest event of that time, or else to its end."""

        def destination() -> int:
            events = [e for e in read_events(self._reader) if e.time < end and e.end >= start and e.kind != WARNING]
            event = max(events, key=lambda e: (e.is_incident, min(e.end, end) - max(e.time, start)), default=None)
            on_found(event)
            # One that began long before is shown as it was then.
            return self._reader.tick_at(min(end, max(start, event.shown_at)) if event else end)

        self._move(destination)

    def mark(self, at_time: float, note: str, focus: Focus | None = None) -> None:
        self._put_marks.add(mark := Mark(at_time, self.user, note, focus))
        self._do(lambda: self._add_mark(mark))

    @property
    def user(self) -> str:
        """The person at the keyboard."""
        return os.environ.get("SUDO_USER") or user_name(os.geteuid())

    @abstractmethod
    def go_to_end(self) -> None: ...

    @abstractmethod
    def _marks(self) -> tuple[Mark, ...]: ...

    @abstractmethod
    def _add_mark(self, mark: Mark) -> None: ...

    @abstractmethod
    def _current_view(self) -> View: ...

    def _announce(self, marks: Sequence[Mark]) -> None:
        """Tells of one that a colleague has added since the last call."""
        known, self._known_marks = self._known_marks, set(marks)
        new = set() if known is None else self._known_marks - known - self._put_marks
        for mark in [mark for mark in marks if mark in new][-1:]:
            self.tell(f"{mark.author} marked {clock(mark.time)}: {mark.note or 'no note'}. [ and ] jump to marks.")

    def _start_afresh(self) -> None:
        """With a recording whose ticks are numbered anew."""
        self._history = History()
        self._cursor, self.answers = (
            Cursor(self._reader, self._history.note, most_checkpoints=self._most_checkpoints),
            Answers(self._reader),
        )
        self._known_timeline: Timeline | None = None
        self._filling: Iterator[None] | None = None

    def _catch_up(self) -> None:
        """Makes all that has been seen readable."""
        return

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
            self._seek(destination())
            self.give_way()

        self._do(move)

    def _seek(self, number: int) -> None:
        self._cursor.seek(number)
        self._filling = self._history.fill(self._cursor.twin(), self._cursor.number)

    def _do(self, command: Callable[[], bool | None]) -> None:
        """One that returns False has changed nothing that is shown."""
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
        is_new = True
        while True:
            if is_new:
                self.view = self._current_view()
                self._on_change()
            is_busy, idle_s = self.answers.is_busy or self._filling is not None, self._idle_s()
            while self._waiting_to_settle and not is_busy:
                self._waiting_to_settle.pop().set()
            quiet_s = 0 if self._waiting_to_settle else max(0.0, self._quiet_until - time.monotonic())
            try:
                command = self._commands.get(timeout=quiet_s if is_busy else idle_s)
            except queue.Empty:
                command = self._work if is_busy and idle_s != 0 else self._on_idle
            if command is None:
                return
            try:
                is_new = command() is not False
            except DbtopError as error:
                self._is_paused = is_new = True
                self._filling = None
                self.tell(str(error))

    def _work(self) -> bool:
        """A slice of what goes on between commands. Returns whether there is something new to show."""
        if self.answers.is_busy:
            return self.answers.work()
        if next(self._filling or iter(()), True):
            self._filling = None
        return self._filling is None

    def _cursor_view(self, mode: str = PAUSED) -> View:
        tick, history, timeline = self._cursor.tick, self._history.up_to(self._cursor.number), self._timeline()
        view = View(tick, history, mode, 1.0, timeline, self._marks(), self._tally_of(tick))
        return view._replace(extent=timeline[:2]) if timeline else view

    def _present(self, latest: float) -> Present:
        """For a screen that is not at the latest tick."""
        self._left_present_at = since = self._left_present_at or latest
        return Present(latest, incident=next(iter(read_outlines(self._reader, since, latest, most=1)), None))

    def _tally_of(self, tick: Tick | None) -> Tally | None:
        """The profile, unless a dump of all threads is fresh or all that there is."""
        if tick is None:
            return None
        sweep, load = tick.sweep, tick.load
        has_profile = load.now is not None and load.has_threads
        is_served = tick.findings and all(finding.severity == SLOW for finding in tick.findings)
        is_fresh = sweep and tick.time - (sweep.time or 0) < (_SERVED_DUMP_S if is_served else WINDOW_S)
        source = load if has_profile and not is_fresh else sweep
        if source is not self._tally[0]:
            tally = Tally.of_profile(load.samples) if source is load else Tally() if sweep else None
            if tally and sweep and source is sweep:
                tally.add(sweep, load.samples)
            self._tally = source, tally
        return self._tally[1]

    def _timeline(self) -> Timeline | None:
        if (span := self._reader.span()) is None:
            return None
        if self._known_timeline is None or self._known_timeline[:2] != (span.start, span.end):
            changes = [(change.time, change.incident) for change in self._reader.changes()]
            incidents: list[tuple[float, float]] = []
            for (start, cause), (end, _) in pairwise([*changes, (span.end, None)]):
                if cause and incidents and 0 <= start - incidents[-1][1] < (span.end - span.start) / _FINEST_SHARE:
                    incidents[-1] = incidents[-1][0], end
                elif cause:
                    incidents.append((start, end))
            self._known_timeline = Timeline(span.start, span.end, tuple(incidents), tuple(self._reader.gap_ends()))
        return self._known_timeline
