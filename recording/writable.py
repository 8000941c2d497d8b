"""Opening a recording for writing. Nothing that is not the user's own recording is ever written to."""

import fcntl
import os
import sqlite3
import stat
import tempfile
from contextlib import ExitStack, closing, suppress

from ..model.errors import DbtopError
from ..system.text_files import SQLITE_MAGIC
from .files import HEADER, check_header, connect, is_truncated
from .writer import create_schema, upgrade

_SIDE_FILES = ("-wal", "-shm", "-journal")


class WritableFile:
    """Continues the user's own recording, or makes a new one that appears whole or not at all."""

    def __init__(self, path: str, group: int | None) -> None:
        self.path = path
        try:
            with ExitStack() as undone:
                self._open(group, undone)
                undone.pop_all()
        except BlockingIOError:
            raise DbtopError(f"Another dbtop is recording to {path}. Watch it with `dbtop replay --follow`.") from None
        except (OSError, sqlite3.Error) as error:
            raise DbtopError(
                f"Cannot write {path}: {getattr(error, 'strerror', error)}. Choose another path."
            ) from None

    def _open(self, group: int | None, undone: ExitStack) -> None:
        path = self.path
        for name in (path, *(path + suffix for suffix in _SIDE_FILES)):
            _check_own(name)
        if not os.path.lexists(path) or not os.path.getsize(path):  # logrotate leaves an empty one.
            _create(path)
        self._lock = os.open(path, os.O_RDWR | os.O_NOFOLLOW)
        undone.callback(os.close, self._lock)
        _check_header_for_writing(path, self._lock)
        fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        self.database = undone.enter_context(closing(connect(path, "mode=rw")))
        if not os.path.samestat(os.fstat(self._lock), os.lstat(path)):
            raise DbtopError(f"{path} was replaced while it was opened. Record in a folder of your own.")
        if group is not None:
            os.fchown(self._lock, -1, group)
            os.fchmod(self._lock, 0o640)
        # With a write-ahead log, a follower can never hold up the recorder.
        for pragma in ("journal_mode=WAL", "synchronous=NORMAL", "journal_size_limit=1048576"):
            self.database.execute(f"PRAGMA {pragma}")
        upgrade(self.database)
        for suffix in _SIDE_FILES[:2]:
            os.chown(path + suffix, -1, os.fstat(self._lock).st_gid, follow_symlinks=False)

    def fate(self) -> str | None:
        """What was done to the file, if its path no longer leads to the recording."""
        if not self._is_at_its_path():
            return "moved away" if os.fstat(self._lock).st_nlink else "deleted"
        return None if os.pread(self._lock, len(SQLITE_MAGIC), 0) == SQLITE_MAGIC else "emptied"

    def abandon(self) -> None:
        """Makes way for a new file."""
        if self._is_at_its_path():
            os.unlink(self.path)
        else:
            with suppress(sqlite3.Error):
                self.settle()
        self.database.close()
        os.close(self._lock)
        _clear(self.path)

    def _is_at_its_path(self) -> bool:
        with suppress(FileNotFoundError, NotADirectoryError):
            return os.path.samestat(os.fstat(self._lock), os.lstat(self.path))
        return False

    def free_bytes(self) -> int:
        space = os.fstatvfs(self._lock)
        return space.f_bavail * space.f_frsize

    def settle(self) -> None:
        """Moves what the log holds into the file, so that a copy of that one file is whole."""
        self.database.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def close(self) -> None:
        with suppress(sqlite3.Error):  # While someone follows, the log has to stay.
            self.database.execute("PRAGMA busy_timeout=0")
            self.database.execute("PRAGMA journal_mode=DELETE")
        self.database.close()
        os.close(self._lock)


def _check_own(path: str) -> None:
    with suppress(FileNotFoundError):
        status = os.lstat(path)
        if stat.S_ISLNK(status.st_mode):
            raise DbtopError(f"{path} is a symbolic link. Give the recording's own path, or a new one.")
        if not stat.S_ISREG(status.st_mode):
            raise DbtopError(f"{path} is not a regular file. Give the path of a new file.")
        if status.st_uid != os.geteuid():
            raise DbtopError(f"{path} belongs to another user. Give the path of a new file.")


def _check_header_for_writing(path: str, descriptor: int) -> None:
    try:
        check_header(path, header := os.pread(descriptor, HEADER, 0))
        if is_truncated(path, header, os.fstat(descriptor).st_size):
            raise DbtopError(f"{path} is truncated. ")
    except DbtopError as error:
        raise DbtopError(f"{str(error).rpartition('. ')[0]}, and is left as it is. Record to a new file.") from None


def _clear(path: str) -> None:
    """SQLite would take the log of a file that has gone for that of a new one."""
    for leftover in (*(path + suffix for suffix in _SIDE_FILES), path):
        with suppress(FileNotFoundError):
            if not os.path.lexists(path) or not os.path.getsize(path):
                os.unlink(leftover)


def _create(path: str) -> None:
    descriptor, draft = tempfile.mkstemp(prefix=".dbtop-", dir=os.path.dirname(path) or ".")
    os.close(descriptor)
    try:
        with closing(sqlite3.connect(draft)) as database:
            database.execute("PRAGMA journal_mode=OFF")
            database.execute("PRAGMA synchronous=OFF")
            create_schema(database)
        _clear(path)
        try:
            os.link(draft, path)  # Unlike a rename, this cannot replace a file that has just appeared.
        except PermissionError:
            os.rename(draft, path)  # The filesystem has no links.
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)
