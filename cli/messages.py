"""What goes to stderr."""

import contextlib
import math
import sys
import time

from ..model.text import counted, printable
from ..system.outlet import Outlet

_BAR = 30
_QUIET_S, _REDRAWN_S = 1.0, 0.1
_CEASED_S = 600.0
_QUEUE_BYTES, _PATIENCE_S = 1 << 20, 1.0


class _StandardError:
    def __init__(self) -> None:
        self.outlet: Outlet | None = None
        self._lost = 0

    def write(self, text: str) -> None:
        if self.outlet is None:
            with contextlib.suppress(OSError):  # The terminal may be gone.
                print(text, end="", file=sys.stderr, flush=True)
            return
        told = f"dbtop: {counted(self._lost, 'message')} could not be written in time.\n" if self._lost else ""
        is_taken = self.outlet.offer((told + text).encode(sys.stderr.encoding, "replace"))
        self._lost = 0 if is_taken else self._lost + 1


_STANDARD_ERROR = _StandardError()


def never_wait() -> None:
    """From now on messages are queued, so that a standard error that hangs cannot hold up collection."""
    _STANDARD_ERROR.outlet = Outlet(sys.stderr.fileno(), _QUEUE_BYTES, goes_on=True)


def finish_messages() -> None:
    if _STANDARD_ERROR.outlet:
        _STANDARD_ERROR.outlet.close(_PATIENCE_S)


def say(message: str) -> None:
    erase = "\r\x1b[K" if sys.stderr.isatty() else ""
    _STANDARD_ERROR.write(f"{erase}dbtop: {printable(message)}\n")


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
        self._due_at, self._shown = time.monotonic() + _QUIET_S if sys.stderr.isatty() else math.inf, False

    def show(self, done: int, total: int, label: str) -> None:
        if total and (now := time.monotonic()) > self._due_at:
            filled = min(_BAR, _BAR * done // total)
            _STANDARD_ERROR.write(f"\r[{'#' * filled:.<{_BAR}}] {printable(label)}\x1b[K")
            self._due_at, self._shown = now + _REDRAWN_S, True

    def clear(self) -> None:
        if self._shown:
            _STANDARD_ERROR.write("\r\x1b[K")
