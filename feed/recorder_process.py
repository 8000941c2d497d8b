"""The process that writes a recording."""

import os
import signal
import sqlite3
import time

from msgspec import msgpack
from msgspec.structs import replace

from ..collectors.disks.devices import BlockDevices
from ..collectors.process.mounts import mount_of, read_mounts
from ..model.errors import DbtopError
from ..model.text import size
from ..recording.archive import Archive
from ..recording.backlog import Backlog
from ..recording.marks import MarksFile
from ..system.heap import keep_heap_small
from ..system.pipe_writer import ParentPipe
from .recorder_messages import Delivery, RecordingOptions, WriterStatus

_FLUSH_AFTER_S = 2.5  # With the tick that is under way, a kill loses less than 5 s.
_LOOK_S = 1.0
_TICKS_AT_ONCE = 3


def main() -> None:
    # systemd signals every process of a unit. This one ends when its parent has sent the rest.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    keep_heap_small()
    parent = ParentPipe()
    options = msgpack.decode(parent.receive() or b"", type=RecordingOptions)
    try:
        _Session(parent, options).run()
    except DbtopError as error:
        parent.reply(msgpack.encode(WriterStatus(str(error).encode(errors="replace").decode(), is_fatal=True)))


class _Session:
    def __init__(self, parent: ParentPipe, options: RecordingOptions) -> None:
        self._parent, self._options = parent, options
        path = os.fsdecode(options.path)
        self._archive, self._marks = Archive(path, options.group), MarksFile(path)
        self._backlog = Backlog(options.before_s)
        self._newest = 0.0
        if options.group is not None:
            self._marks.append()  # Others may have no right to create it.
        mount = mount_of(os.path.realpath(path), read_mounts("/proc/self/mountinfo"))
        self._status = WriterStatus(devices=BlockDevices().under(mount) if mount else ())

    def run(self) -> None:
        reported, flush_at, delay_s = None, None, 0.0
        while not self._parent.is_closed:
            self._status = replace(self._status, marks=self._marks.read())
            if self._status != reported:
                self._parent.reply(msgpack.encode(reported := self._status))
            timeout_s = _LOOK_S if flush_at is None else min(_LOOK_S, max(0.0, flush_at - time.monotonic()))
            if message := self._parent.receive(timeout_s):
                self._take(msgpack.decode(message, type=Delivery))
                flush_at, delay_s = flush_at or time.monotonic() + delay_s, _FLUSH_AFTER_S
            if self._parent.is_closed or self._backlog.is_filling or (flush_at and time.monotonic() >= flush_at):
                self._flush()
                flush_at = None
        self._archive.close()
        self._parent.reply(msgpack.encode(self._status))

    def _take(self, delivery: Delivery) -> None:
        if delivery.entry:
            self._backlog.add(delivery.entry)
            self._newest = delivery.entry.time
        if delivery.mark:
            try:
                self._marks.append(delivery.mark)
            except DbtopError as error:
                self._parent.reply(msgpack.encode(replace(self._status, problem=str(error))))

    def _flush(self) -> None:
        options, archive, problem, is_short = self._options, self._archive, None, False
        oldest_time = options.max_age_s and self._newest - options.max_age_s
        try:
            # Short of space, the file neither grows nor gives up any to another writer, who would take it all.
            is_short = archive.free_bytes() < options.min_free_bytes
            archive.trim(oldest_time, options.max_bytes, shrinks=not is_short)
            while entries := self._backlog.due()[: _TICKS_AT_ONCE if is_short else None]:
                if is_short and not archive.make_room(entries):
                    problem = (
                        f"Recording waits for {size(options.min_free_bytes)} of space. Free some, or lower --min-free."
                    )
                    break
                archive.append(entries)
                self._backlog.remove(len(entries))
                archive.trim(oldest_time, options.max_bytes, shrinks=not is_short)
                archive.settle()
        except (sqlite3.Error, OSError, DbtopError) as error:
            problem = f"Recording is paused: {str(error).rstrip('.')}. It resumes when the file can be written again."
            if type(error) is sqlite3.DatabaseError:  # A full or failing disk raises a subclass.
                problem = f"Recording is paused: the file is damaged ({error}). Move it away, and a new one is begun."
        reuses = f"Less than {size(options.min_free_bytes)} is free, so the recording drops its oldest part to go on."
        note, written_at = reuses if is_short and not problem else archive.note, self._status.written_at
        self._status = replace(
            self._status, problem=problem, note=note, written_at=written_at if problem else self._newest
        )
