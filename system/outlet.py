"""Writing to standard output or standard error without ever waiting for it."""

import errno
import os
import stat
import subprocess
import threading
from collections import deque
from contextlib import suppress

from .children import child_environment

_FILE_FAILED = OSError(errno.EIO, "the file cannot be written")


class Outlet:
    """A reader may stop, a terminal may be held with Ctrl-S, and a file's filesystem may be frozen."""

    def __init__(self, descriptor: int, most_bytes: int, *, goes_on: bool = False) -> None:
        """One that `goes_on` loses only what could not be written, as while a disk is full."""
        self._descriptor, self._most_bytes, self._goes_on = descriptor, most_bytes, goes_on
        self._is_file = stat.S_ISREG(os.fstat(descriptor).st_mode)
        self._queue: deque[bytes] = deque()
        self._queued, self._changed = 0, threading.Condition()
        self._copier: subprocess.Popen[bytes] | None = None
        self.error: OSError | None = None
        """What ended the writing for good."""
        threading.Thread(target=self._write, daemon=True).start()

    def offer(self, data: bytes) -> bool:
        """False if too much is queued already."""
        with self._changed:
            if has_room := self._queued < self._most_bytes:
                self._queue.append(data)
                self._queued += len(data)
                self._changed.notify_all()
        return has_room

    def close(self, patience_s: float | None) -> None:
        """Waits for what is queued to be written."""
        with self._changed:
            is_sent = self._changed.wait_for(lambda: not self._queued or self.error, patience_s)
        if is_sent and self._copier and self._copier.stdin:
            self._copier.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                self.error = _FILE_FAILED if self._copier.wait(patience_s) else self.error

    def _write(self) -> None:
        while self.error is None:
            with self._changed:
                self._changed.wait_for(lambda: self._queue)
                rest = data = self._queue.popleft()
            try:
                descriptor = self._copiers_input() if self._is_file else self._descriptor
                while rest:
                    rest = rest[os.write(descriptor, rest) :]
            except OSError as error:
                self.error = None if self._goes_on else _FILE_FAILED if self._copier else error
            with self._changed:
                self._queued -= len(data)
                self._changed.notify_all()

    def _copiers_input(self) -> int:
        """A thread that hangs in a write to a file would keep dbtop from exiting. A child can be left behind."""
        if self._copier is None or (self._goes_on and self._copier.poll() is not None):
            self._copier = subprocess.Popen(
                ["cat"],
                stdin=subprocess.PIPE,
                stdout=self._descriptor,
                stderr=subprocess.DEVNULL,
                env=child_environment(),
                start_new_session=True,
            )
        assert self._copier.stdin
        return self._copier.stdin.fileno()
