"""The threads that read the sources. One does it all while nothing is slow, as waking more costs more than the reads."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from queue import SimpleQueue

_PATIENCE_S = 0.02

Job = Callable[[], None]


class Crew:
    """Its threads last until it is closed, since a child process ends with the thread that started it."""

    def __init__(self) -> None:
        self._orders: SimpleQueue[tuple[deque[Job], threading.Event] | None] = SimpleQueue()
        self._idle: deque[None] = deque()
        """An entry for each thread that has no order."""
        self._threads = 0

    def start(self, jobs: Iterable[Job]) -> None:
        """In turn. After a moment, each that has not begun gets a thread of its own, and this returns."""
        waiting, done = deque(jobs), threading.Event()
        self._order(waiting, done)
        if not done.wait(_PATIENCE_S):
            for _ in range(len(waiting)):
                self._order(waiting, done)

    def close(self) -> None:
        for _ in range(self._threads):
            self._orders.put(None)

    def _order(self, waiting: deque[Job], done: threading.Event) -> None:
        if self._idle:
            self._idle.pop()
        else:
            self._threads += 1
            threading.Thread(target=self._serve, name=f"sources {self._threads}", daemon=True).start()
        self._orders.put((waiting, done))

    def _serve(self) -> None:
        while order := self._orders.get():
            waiting, done = order
            while job := _taken(waiting):
                job()
            self._idle.append(None)
            done.set()


def _taken(waiting: deque[Job]) -> Job | None:
    with suppress(IndexError):
        return waiting.popleft()
    return None
