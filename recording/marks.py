"""Marks, as lines of JSON beside the recording, so that a follower never has to write to the recording itself."""

import os
import stat
from contextlib import suppress

from msgspec import DecodeError, json

from ..model.errors import DbtopError
from ..model.marks import Mark, in_order

_LARGEST_FILE = 1 << 20
_LATEST_TIME = 1e11
_SAFELY = os.O_NOFOLLOW | os.O_NONBLOCK


class MarksFile:
    def __init__(self, recording: str) -> None:
        self._recording, self.path = recording, f"{recording}.marks"

    def read(self) -> tuple[Mark, ...]:
        """A line that is half written, or not a mark, is passed over."""
        marks = []
        with suppress(OSError), open(os.open(self.path, os.O_RDONLY | _SAFELY), "rb") as file:
            for line in (file.read(_LARGEST_FILE) or b"").splitlines():
                with suppress(DecodeError, UnicodeError):
                    marks.append(json.decode(line, type=Mark))
        return in_order(mark for mark in marks if 0 <= mark.time < _LATEST_TIME)

    def append(self, *marks: Mark) -> None:
        """One write in append mode, so that two people's marks never mix."""
        try:
            with open(self._open(), "ab", buffering=0) as file:
                file.write(b"".join(json.encode(mark) + b"\n" for mark in marks))
        except OSError as error:
            raise DbtopError(
                f"Cannot write {self.path}: {error.strerror}. Record with --group to let others add marks."
            ) from None

    def _open(self) -> int:
        recording = os.stat(self._recording)
        is_shared = bool(recording.st_mode & stat.S_IRGRP)
        if not os.path.lexists(self.path):
            descriptor = os.open(self.path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_EXCL, 0o600)
        else:
            descriptor = os.open(self.path, os.O_WRONLY | os.O_APPEND | _SAFELY)
        status = os.fstat(descriptor)
        has_known_owner = status.st_uid in (os.geteuid(), recording.st_uid) or (
            is_shared and status.st_gid == recording.st_gid
        )
        if not stat.S_ISREG(status.st_mode) or status.st_nlink > 1 or not has_known_owner:
            os.close(descriptor)
            raise DbtopError(f"{self.path} is not this recording's own file. Move it away.")
        if is_shared and status.st_uid == os.geteuid():
            with suppress(PermissionError):  # Those who may read the recording may mark it.
                os.fchown(descriptor, -1, recording.st_gid)
                os.fchmod(descriptor, 0o660)
        return descriptor
