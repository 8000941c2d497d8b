"""What goes to stderr."""

import contextlib
import sys
import time

from ..model.text import printable

_BAR = 30
_QUIET_S = 1.0
_CEASED_S = 600.0


def say(message: str) -> None:
    with contextlib.suppress(OSError):  # The terminal may be gone.
        erase = "\r\x1b[K" if sys.stderr.isatty() else ""
        print(f"{erase}dbtop: {printable(message)}", file=sys.stderr, flush=True)


class Notes:
    """Says each thing once, and again only if it comes back after it had ceased."""

    def __init__(self) -> None:
        self._last_true: dict[str, float] = {}

    def say(self, *messages: str | None) -> None:
        now = time.monotonic()
        self._last_true = {message: at for message, at in self._last_true.items() if now - at < _CEASED_S}
        for message in filter(None, messages):
            if message not in self._last_true:
                say(message)
            self._last_true[message] = now


class Progress:
    """A bar that appears on a terminal once a run has proved long."""

    def __init__(self) -> None:
        self._began, self._shown = time.monotonic(), False

    def show(self, done: int, total: int, label: str) -> None:
        if total and sys.stderr.isatty() and time.monotonic() - self._began > _QUIET_S:
            filled = min(_BAR, _BAR * done // total)
            print(f"\r[{'#' * filled:.<{_BAR}}] {printable(label)}\x1b[K", end="", file=sys.stderr, flush=True)
            self._shown = True

    def clear(self) -> None:
        if self._shown:
            with contextlib.suppress(OSError):
                print("\r\x1b[K", end="", file=sys.stderr, flush=True)
