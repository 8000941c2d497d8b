"""The Feed of a running server. Collection goes on whatever the screen shows."""

import os
import sys
import threading
import time
from collections import deque
from functools import partial
from typing import TYPE_CHECKING

from ..collectors.process.discovery import Process, find_processes
from ..collectors.process.trust import user_name
from ..collectors.stacks.dumpers.programs import find_program
from ..engine.engine import Engine
from ..engine.sampling import CONTINUOUS, Request
from ..model.errors import DbtopError
from ..model.history import Point, point_of
from ..model.locks.killing import KillOrder
from ..model.marks import Mark, in_order
from ..model.plan import Wishes
from ..model.server_names import SERVER_NAMES
from ..model.stacks.groups import Tally
from ..model.stacks.sweep import DUMPERS
from ..model.step import Stepped
from ..model.text import duration
from ..model.tick import Tick
from ..recording.reader import Reader
from ..system.procfs import read_link
from .base import Feed
from .cursor import Cursor
from .history import HISTORY_TICKS
from .memory_recording import MemoryRecording
from .view import View

if TYPE_CHECKING:
    from .recorder import Recorder

__all__ = ["CONTINUOUS", "LiveFeed", "Request"]

_SAVING_S = 3.0
_KEPT_S, _KEPT_BYTES = 900.0, 24 << 20


class LiveFeed(Feed):
    _most_checkpoints = 12  # The memory is the server's box's.

    def __init__(
        self,
        engine: Engine,
        recorder: "Recorder | None",
        *,
        count: int | None = None,
        keep_literals: bool = False,
        may_kill: bool = False,
    ) -> None:
        self._memory = MemoryRecording("The history", _KEPT_S, _KEPT_BYTES)
        super().__init__(self._memory.reader)
        self._engine, self._recorder, self._keep_literals = engine, recorder, keep_literals
        self._ticks_left, self.may_kill = count, may_kill
        self._tick: Tick | None = None
        self._points: deque[Point] = deque(maxlen=HISTORY_TICKS)
        self._own_marks: list[Mark] = []
        self._holds_stacks = False
        self._saved = threading.Event()
        self._saved.set()
        engine.on_user_sweep = lambda: self._do(lambda: None)
        self.dumpers = DUMPERS[:1]
        """Those that are installed. Looking for them can hang, so no key does."""
        self._spawn(self._collect)
        self._spawn(lambda: setattr(self, "dumpers", (DUMPERS[0], *filter(find_program, DUMPERS[1:]))))

    def close(self) -> str | None:
        self._engine.close()
        is_saved = self._saved.wait(_SAVING_S)
        super().close()
        problem = self._recorder.close() if self._recorder else None
        return problem or (None if is_saved else "Saving had not finished, so that file may lack its end.")

    def go_to_end(self) -> None:
        self._do(self._resume)

    def sample(self, request: Request, *, is_held: bool = True) -> None:
        """One that is not held gives way to the profile, as an automatic one does."""
        if self._engine.options.stacks == "off":
            raise DbtopError("Sampling is turned off. Start dbtop without --stacks off.")
        self._holds_stacks = is_held
        self._engine.sampling.request(request)
        self._do(self._resume)

    def release_stacks(self) -> None:
        self._holds_stacks = False
        self.stop_sampling()

    def stop_sampling(self) -> None:
        self._engine.sampling.stop_run()
        self._do(lambda: None)

    @property
    def is_sampling(self) -> bool:
        return self._engine.sampling.seconds_left is not None

    @property
    def samples_unasked(self) -> bool:
        """Whether opening a view of stacks may take the first sample."""
        return self._engine.options.stacks != "off" and bool(self._tick and self._tick.process.pid)

    def kill(self, order: KillOrder) -> None:
        self._engine.kill(order._replace(by=self.user), self.tell)

    def list_sessions(self, is_wanted: bool) -> None:
        self._engine.lists_sessions = is_wanted

    def wish(self, wishes: Wishes) -> None:
        self._engine.wishes = wishes

    def must_choose_server(self) -> bool:
        return self._engine.locator.needs_choice

    def processes(self, *, servers_only: bool) -> list[tuple[int, str]]:
        """Each with a line that describes it, servers first. Kernel threads have no user stack, and are left out."""

        def describe(process: Process) -> str:
            where = read_link(f"/proc/{process.pid}/{'cwd' if process.name in SERVER_NAMES else 'exe'}") or ""
            return f"{process.pid:>7}  {process.name:15} {user_name(process.uid):10} {where}"

        found = find_processes(SERVER_NAMES if servers_only else None)
        usable = [p for p in found if servers_only or (p.pid != os.getpid() and read_link(f"/proc/{p.pid}/exe"))]
        return [(p.pid, describe(p)) for p in sorted(usable, key=lambda p: (p.name not in SERVER_NAMES, -p.started))]

    def choose_server(self, pid: int) -> None:
        self._do(partial(self._engine.locator.choose, pid))

    def save(self) -> None:
        """Writes the history, with its marks, as a recording in the current folder."""
        path = time.strftime("dbtop-%Y%m%d-%H%M%S.dbtop")
        if not self._saved.is_set():
            raise DbtopError("The last save is still being written.")
        self._saved.clear()
        self.tell(f"Saving {path}")
        self._do(lambda: self._spawn(partial(self._save, self._memory.snapshot(), self._marks(), path)))

    def _save(self, snapshot: Reader, marks: tuple[Mark, ...], path: str) -> None:
        from .recorder import Recorder
        from .recorder_messages import RecordingOptions

        try:
            recorder = Recorder(RecordingOptions(os.fsencode(path), self._keep_literals), queue_bytes=sys.maxsize)
            for mark in marks:
                recorder.mark(mark)
            for stepped in Cursor(snapshot):
                recorder.add(stepped)
            self.tell(recorder.close(None) or f"Saved {os.path.abspath(path)}")
        except (DbtopError, OSError) as error:
            self.tell(f"Nothing was saved: {error}")
        finally:
            snapshot.close()
            self._saved.set()

    def _collect(self) -> None:
        for stepped in self._engine.steps():
            if self._recorder:
                self._recorder.add(stepped)
            self._do(partial(self._take, stepped))
            if self._ticks_left is not None and not stepped.tick.priming:
                self._ticks_left -= 1
                if not self._ticks_left:
                    return self._do(partial(setattr, self, "has_finished", True))
        return None

    def _take(self, stepped: Stepped) -> None:
        self._memory.add(stepped)
        if stepped.tick.priming:
            self._points.clear()
        self._tick = stepped.tick
        self._points.append(point_of(stepped.tick))

    def _catch_up(self) -> None:
        self._memory.flush()

    def _pause(self) -> None:
        self._memory.flush()
        if not self._is_paused and (span := self._reader.span()):
            self._seek(span.last)
            self._is_paused = True

    def _marks(self) -> tuple[Mark, ...]:
        marks = in_order((*self._own_marks, *(self._recorder.marks if self._recorder else ())))
        self._announce(marks)
        return marks

    def _add_mark(self, mark: Mark) -> None:
        self._own_marks.append(mark)
        if self._recorder:
            self._recorder.mark(mark)

    def _current_view(self) -> View:
        sampling, recorder = self._engine.sampling, self._recorder
        notes = recorder.notes(self._tick) if recorder and self._tick else []
        if self._is_paused:
            self._memory.flush()
            view = self._cursor_view()
            view = view._replace(tally=self._users_tally(view.tick) or view.tally)
            if self._tick:
                view = view._replace(present=self._present(self._tick.time)._replace(tick=self._tick))
        else:
            self._left_present_at = None
            tally = self._users_tally(self._tick) or self._tally_of(self._tick)
            view = View(self._tick, tuple(self._points), marks=self._marks(), tally=tally)
            if self._tick:
                span = self._reader.span()
                view = view._replace(extent=(span.start if span else self._points[0].time, self._tick.time))
        doing = "sampling" if sampling.is_busy else None
        if (left := sampling.seconds_left) is not None:
            doing = "sampling until C" if left == CONTINUOUS else f"sampling, {duration(round(left))} left"
        notes += filter(None, [sampling.problem])
        return view._replace(
            sampling=doing, notes=tuple(notes), is_recording=bool(recorder and not recorder.has_failed)
        )

    def _users_tally(self, tick: Tick | None) -> Tally | None:
        sampling = self._engine.sampling
        tally = sampling.tally
        if tally is None or tally.last is None or tick is None or not self._holds_stacks:
            return None
        if self._is_paused and tick.time + (tick.interval_s or 1) < tally.time:
            return None
        # What the server did before a stall must not pass for what it does in it.
        has_newer = tick.sweep is not None and (tick.sweep.time or 0) > tally.time
        return None if has_newer and tally.last.pid == tick.process.pid else tally
