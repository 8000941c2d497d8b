"""Catching the threads that are on a CPU, or waiting for one."""

import errno
import random
import select
import time
from collections.abc import Callable, Iterator

from ...process.kernel_state import RUNNABLE
from ...process.memory import copied_words
from .blocked import BlockedReader, Reading
from .perf import PerfEvents, Shot
from .unwinder import RSP, Unwinder

_OUT_OF_ROOM = (errno.EPERM, errno.EMFILE, errno.ENFILE, errno.ENOMEM)
_DEADLINE_S = 2.0
_FIRST_LOOK_S = 0.002
_LONGEST_LOOK_S = 0.02


class RunnableCatcher:
    """Arms an event on each runnable thread as it is found, and collects them all with one deadline."""

    def __init__(self, unwinder: Unwinder, blocked: BlockedReader, most_armed: int) -> None:
        self._unwinder, self._blocked, self._most_armed = unwinder, blocked, most_armed
        self._events: PerfEvents | None = None
        self._waiting: dict[int, Reading] = {}
        self._armed: dict[int, Shot] = {}
        self.refusal: OSError | None = None
        """Why perf events cannot be used on this target."""

    def add(self, tid: int, reading: Reading) -> None:
        self._waiting[tid] = reading
        self._arm(tid)

    def collect(self, meanwhile: Callable[[], None]) -> Iterator[tuple[int, Reading]]:
        """Yields every added thread that still lives. One that was missed has no walk."""
        try:
            meanwhile()
            deadline, pause = time.monotonic() + _DEADLINE_S, _FIRST_LOOK_S
            while self._waiting:
                yield from self._look()
                if not self._waiting or time.monotonic() > deadline or (self.refusal and pause == _LONGEST_LOOK_S):
                    break
                unarmed = list(self._waiting.keys() - self._armed.keys())
                random.shuffle(unarmed)  # When rings are scarce, every thread gets the same chance.
                all(self._arm(tid) for tid in unarmed)
                self._wait(pause)
                pause = min(2 * pause, _LONGEST_LOOK_S)
            yield from self._waiting.items()
        finally:
            for tid in list(self._waiting):
                self._finish(tid)

    def _wait(self, seconds: float) -> None:
        if len(self._waiting) > len(self._armed) > 0:
            # A ring that has fired is needed for the next thread at once.
            poll = select.poll()
            for shot in self._armed.values():
                poll.register(shot.descriptor, select.POLLIN)
            poll.poll(seconds * 1000)
        else:
            time.sleep(seconds)

    def _look(self) -> Iterator[tuple[int, Reading]]:
        for tid, reading in list(self._waiting.items()):
            shot = self._armed.get(tid)
            if capture := shot and shot.capture():
                self._finish(tid)
                registers = capture.registers
                word = copied_words(registers[RSP], capture.stack)
                walk = self._unwinder.walk(registers, word) if registers[RSP] else ((), True)
                yield tid, Reading(reading.name, RUNNABLE, walk)
            elif (again := self._blocked.read(tid)) is None:
                self._finish(tid)
            elif again.walk is not None:  # It went to sleep before its timer fired.
                self._finish(tid)
                yield tid, again

    def _arm(self, tid: int) -> bool:
        """Whether there may be room for more."""
        if self.refusal or len(self._armed) >= self._most_armed:
            return False
        try:
            self._events = self._events or PerfEvents()
            self._armed[tid] = self._events.arm(tid)
        except ProcessLookupError:
            pass
        except OSError as error:
            if not (self._armed and error.errno in _OUT_OF_ROOM):
                self.refusal = error
            return False
        return True

    def _finish(self, tid: int) -> None:
        del self._waiting[tid]
        if shot := self._armed.pop(tid, None):
            shot.close()
