"""The last few calls of each statement, with their literals, as the lists of connections caught them."""

import threading
from collections import deque
from typing import NamedTuple

_MOST_STATEMENTS, _MOST_CALLS = 100, 8


class Example(NamedTuple):
    text: str
    schema: str | None
    is_cut: bool


class Examples:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._calls: dict[str, deque[Example]] = {}
        self._lent: dict[str, Example] = {}

    def note(self, statement: str, example: Example) -> None:
        with self._lock:
            known = self._calls.pop(statement, None)
            calls = self._calls[statement] = known or deque(maxlen=_MOST_CALLS)
            if example not in calls:
                calls.append(example)
            if len(self._calls) > _MOST_STATEMENTS:
                del self._calls[next(iter(self._calls))]

    def lend(self, statement: str, example: Example) -> None:
        """One that the server has kept, perhaps for long. It serves until a call is caught."""
        with self._lock:
            if len(self._lent) < _MOST_STATEMENTS * _MOST_CALLS:
                self._lent[statement] = example

    def of(self, statement: str, schema: str | None) -> list[Example]:
        """The latest last."""
        with self._lock:
            calls, lent = list(self._calls.get(statement, ())), self._lent.get(statement)
        return [call for call in calls if call.schema == schema] or calls or ([lent] if lent else [])
