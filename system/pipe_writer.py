"""Writing files from a child process.

A write to a frozen filesystem cannot be interrupted, and a thread that is stuck in one keeps its whole process from
exiting. A child can be left behind, and finishes by itself when the disk comes back.
"""

import contextlib
import queue
import socket
import subprocess
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection

from .children import child_environment, python_command


class WriterProcess:
    """Sends messages to `main` in a module, which talks over its standard input."""

    def __init__(self, module: str, on_reply: Callable[[bytes], None], most_bytes: int) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            # A session of its own lets it write out the rest after Ctrl-C or a dropped terminal.
            self.process = subprocess.Popen(
                python_command(module),
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=child_environment(),
                start_new_session=True,
            )
        self._connection = Connection(ours.detach())
        self._queue: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._most_bytes = most_bytes
        self._offered = self._sent = 0
        self._sender = threading.Thread(target=self._send, daemon=True)
        self._receiver = threading.Thread(target=self._receive, args=(on_reply,), daemon=True)
        self._sender.start()
        self._receiver.start()

    @property
    def has_ended(self) -> bool:
        return not self._receiver.is_alive()

    def offer(self, message: bytes) -> bool:
        """Never waits. False if too much is queued already."""
        if self._offered - self._sent > self._most_bytes:
            return False
        self._offered += len(message)
        self._queue.put(message)
        return True

    def close(self, patience_s: float | None) -> bool:
        """Whether the child finished in time."""
        self._queue.put(b"")
        self._receiver.join(patience_s)
        return self.has_ended

    def _send(self) -> None:
        with contextlib.suppress(OSError):
            while message := self._queue.get():
                self._connection.send_bytes(message)
                self._sent += len(message)
            self._connection.send_bytes(b"")

    def _receive(self, on_reply: Callable[[bytes], None]) -> None:
        with contextlib.suppress(EOFError, OSError):
            while True:
                on_reply(self._connection.recv_bytes())
        self.process.wait()
        self._queue.put(b"")
        self._sender.join()
        self._connection.close()


class ParentPipe:
    """The child's end."""

    def __init__(self) -> None:
        self._connection = Connection(0)
        self.is_closed = False

    def receive(self, timeout_s: float | None = None) -> bytes | None:
        """None after the timeout, or once the parent has finished or died."""
        try:
            if not self._connection.poll(timeout_s):
                return None
            message = self._connection.recv_bytes()
        except (EOFError, OSError):
            message = b""
        self.is_closed = not message
        return message or None

    def reply(self, message: bytes) -> None:
        with contextlib.suppress(OSError):
            self._connection.send_bytes(message)
