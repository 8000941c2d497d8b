"""Running each source apart from the others, so that none can hold up a tick."""

import threading
import time
from collections.abc import Callable, Iterable
from typing import TypeVar, cast

from ..model.errors import DbtopError, fault

_Reading = TypeVar("_Reading")


class Mailbox:
    """One slot for each kind of reading. A new one replaces one that was not taken."""

    def __init__(self) -> None:
        self._slots: dict[type, object] = {}

    def put(self, reading: object) -> None:
        self._slots[type(reading)] = reading

    def take(self, kind: type[_Reading]) -> _Reading | None:
        return cast(_Reading | None, self._slots.pop(kind, None))


class Source:
    """A thread that reads once for each trigger. Its `read` may yield None to say that the tick need not wait on."""

    def __init__(
        self,
        name: str,
        read: Callable[[], Iterable[object]],
        mailbox: Mailbox,
        on_close: Callable[[], None] = lambda: None,
    ) -> None:
        self._name, self._read, self._mailbox, self._on_close = name, read, mailbox, on_close
        self._triggered, self._delivered = threading.Event(), threading.Event()
        self._is_busy = self._is_closed = self._was_late = False
        self.problem: str | None = None
        threading.Thread(target=self._run, name=name, daemon=True).start()

    def trigger(self) -> None:
        self._was_late = self._is_busy and not self._delivered.is_set()
        if not self._was_late:
            self._delivered.clear()
            self._triggered.set()

    def wait(self, deadline: float) -> None:
        if not self._was_late:
            self._delivered.wait(max(0.0, deadline - time.monotonic()))

    def close(self) -> None:
        self._is_closed = True
        self._triggered.set()

    def _run(self) -> None:
        while self._triggered.wait() and not self._is_closed:
            self._triggered.clear()
            self._is_busy = True
            try:
                for reading in self._read():
                    if reading is None:
                        self._delivered.set()
                    elif not self._is_closed:
                        self._mailbox.put(reading)
                self.problem = None
            except DbtopError as error:
                self.problem = str(error)
            except Exception as error:  # One source's fault must not take the others down.
                self.problem = fault(f"Reading {self._name}", error)
            self._is_busy = False
            if not self._triggered.is_set():
                self._delivered.set()
        self._on_close()
