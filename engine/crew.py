"""The threads that read the sources. One does it all while none is slow, as a wake costs more than a read."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from queue import SimpleQueue

_PATIENCE_S = 0.02

Job = Callable[[], None]
_Orders = SimpleQueue[tuple[deque[Job], threading.Event] | None]
"""One thread's."""


class Crew:
    """Its threads last until it is closed, since a child process ends with the thread that started it."""

    def __init__(self) -> None:
        self._all: list[_Orders] = []
        self._idle: list[_Orders] = []

    def start(self, jobs: Iterable[Job]) -> None:
        """In turn. After a moment, each that has not begun gets a thread of its own, and this returns."""
        waiting, done = deque(jobs), threading.Event()
        self._order(waiting, done)
        if not done.wait(_PATIENCE_S):
            for _ in range(len(waiting)):
                self._order(waiting, done)

    def close(self) -> None:
        for orders in self._all:
            orders.put(None)

    def _order(self, waiting: deque[Job], done: threading.Event) -> None:
        if self._idle:
            orders = self._idle.pop()
        else:
            self._all.append(orders := SimpleQueue())
            threading.Thread(target=self._serve, args=(orders,), name=f"sources {len(self._all)}", daemon=True).start()
        orders.put((waiting, done))

    def _serve(self, orders: _Orders) -> None:
        while order := orders.get():
            waiting, done = order
            while job := _taken(waiting):
                job()
            self._idle.append(orders)
            done.set()


def _taken(waiting: deque[Job]) -> Job | None:
    with suppress(IndexError):
        return waiting.popleft()
    return None
