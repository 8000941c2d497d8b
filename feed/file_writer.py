"""Whole files, such as exports and metrics, written by a child process."""

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress

from msgspec import Struct, msgpack

from ..system.pipe_writer import ParentPipe, WriterProcess


class FileJob(Struct, frozen=True):
    path: bytes
    content: str
    replaces: bool = False
    mode: int = 0o600
    makes_folder: bool = False


class FileWriter:
    def __init__(self, on_done: Callable[[str | None], None]) -> None:
        """`on_done` is told of each file: what went wrong, or None."""
        self._writer = WriterProcess(__name__, lambda reply: on_done(reply.decode() or None), most_bytes=1 << 16)

    def write(self, job: FileJob) -> None:
        self._writer.offer(msgpack.encode(job))

    def close(self, patience_s: float) -> None:
        self._writer.close(patience_s)


def write_once(job: FileJob, on_done: Callable[[str | None], None]) -> None:
    """Returns at once."""
    writer = FileWriter(on_done)
    writer.write(job)
    writer.close(0)


def main() -> None:
    parent = ParentPipe()
    while message := parent.receive():
        job = msgpack.decode(message, type=FileJob)
        try:
            _write(job)
            parent.reply(b"")
        except OSError as error:
            path = job.path.decode(errors="replace")
            parent.reply(f"Cannot write {path}: {error.strerror}. Check the folder and its free space.".encode())


def _write(job: FileJob) -> None:
    folder = os.path.dirname(job.path) or b"."
    if job.makes_folder:
        os.makedirs(folder, exist_ok=True)
    if not job.replaces:
        with open(os.open(job.path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, job.mode), "w", encoding="utf-8") as file:
            file.write(job.content)
        return
    # A reader sees the old file or the new one, never half of one.
    descriptor, draft = tempfile.mkstemp(prefix=b".dbtop-", dir=folder)
    try:
        with open(descriptor, "w", encoding="utf-8") as file:
            file.write(job.content)
            os.fchmod(descriptor, job.mode)
        os.replace(draft, job.path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)
