"""Opening recording files. Nothing that is not the user's own recording is ever written to."""

import fcntl
import os
import sqlite3
import stat
import tempfile
from contextlib import closing, suppress
from urllib.parse import quote

from ..model.errors import DbtopError
from .format import APPLICATION_ID, SCHEMA, VERSION
from .reader import Reader
from .writer import create_schema

MAGIC = b"SQLite format 3\0"
_HEADER = 100
_SIDE_FILES = ("-wal", "-shm", "-journal")


def open_for_reading(path: str) -> Reader:
    try:
        with open(path, "rb") as file:
            header, size = file.read(_HEADER), os.fstat(file.fileno()).st_size
    except OSError as error:
        raise DbtopError(f"Cannot read {path}: {error.strerror}. Check the path and its permissions.") from None
    _check_header(path, header, size)
    # SQLite would otherwise create a log beside a copied recording, or fail where it may not.
    is_in_wal_mode = header[18] == 2
    is_still = is_in_wal_mode and not os.path.exists(f"{os.path.realpath(path)}-wal")
    return Reader(_connect(path, "immutable=1" if is_still else "mode=ro"), path)


def _check_header(path: str, header: bytes, size: int) -> None:
    def field(at: int, width: int = 4) -> int:
        return int.from_bytes(header[at : at + width], "big")

    truncated = DbtopError(f"{path} is truncated. Copy the whole recording again.")
    if len(header) < _HEADER and header and MAGIC.startswith(header[:16]):
        raise truncated
    if not header.startswith(MAGIC) or field(68) != APPLICATION_ID:
        raise DbtopError(f"{path} is not a dbtop recording. Check the path.")
    if field(60) > VERSION:
        raise DbtopError(
            f"{path} has recording format {field(60)}, and this dbtop reads up to {VERSION}. Upgrade dbtop."
        )
    if size < field(28) * field(16, 2) and not os.path.exists(f"{path}-wal"):
        raise truncated


def _connect(path: str, mode: str) -> sqlite3.Connection:
    try:
        uri = f"file:{quote(os.fsencode(os.path.abspath(path)))}?{mode}"
        database = sqlite3.connect(uri, uri=True, check_same_thread=False)
        database.execute("PRAGMA trusted_schema=OFF")
        database.execute("PRAGMA cache_size=16")
        schema = {row[0] for row in database.execute("SELECT sql FROM sqlite_master")}
    except (sqlite3.DatabaseError, UnicodeError) as error:
        if "unable to open" in str(error):
            raise DbtopError(f"Cannot open {path}: it takes the same access to its -wal and -shm files.") from None
        raise DbtopError(f"{path} is damaged or truncated ({error}). Get another copy of the recording.") from None
    if not schema.issuperset(SCHEMA):
        database.close()
        raise DbtopError(f"{path} is damaged: its tables are not a recording's. Get another copy of the recording.")
    return database


class WritableFile:
    """Continues the user's own recording, or makes a new one that appears whole or not at all."""

    def __init__(self, path: str, group: int | None) -> None:
        self.path = path
        try:
            for name in (path, *(path + suffix for suffix in _SIDE_FILES)):
                _check_own(name)
            if not os.path.lexists(path):
                _create(path)
            self._lock = os.open(path, os.O_RDWR | os.O_NOFOLLOW)
            _check_header_for_writing(path, self._lock)
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self.database = _connect(path, "mode=rw")
            if not os.path.samestat(os.fstat(self._lock), os.lstat(path)):
                raise DbtopError(f"{path} was replaced while it was opened. Record in a folder of your own.")
            if group is not None:
                os.fchown(self._lock, -1, group)
                os.fchmod(self._lock, 0o640)
            # With a write-ahead log, a follower can never hold up the recorder.
            for pragma in ("journal_mode=WAL", "synchronous=NORMAL", "journal_size_limit=1048576"):
                self.database.execute(f"PRAGMA {pragma}")
            self.database.execute("SELECT count(*) FROM changes")
            for suffix in _SIDE_FILES[:2]:
                os.chown(path + suffix, -1, os.fstat(self._lock).st_gid, follow_symlinks=False)
        except BlockingIOError:
            raise DbtopError(f"Another dbtop is recording to {path}. Watch it with `dbtop replay --follow`.") from None
        except (OSError, sqlite3.Error) as error:
            raise DbtopError(
                f"Cannot write {path}: {getattr(error, 'strerror', error)}. Choose another path."
            ) from None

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
        _check_header(path, os.pread(descriptor, _HEADER, 0), os.fstat(descriptor).st_size)
    except DbtopError as error:
        raise DbtopError(f"{str(error).rpartition('. ')[0]}, and is left as it is. Record to a new file.") from None


def _create(path: str) -> None:
    descriptor, draft = tempfile.mkstemp(prefix=".dbtop-", dir=os.path.dirname(path) or ".")
    os.close(descriptor)
    try:
        with closing(sqlite3.connect(draft)) as database:
            database.execute("PRAGMA journal_mode=OFF")
            database.execute("PRAGMA synchronous=OFF")
            create_schema(database)
        try:
            os.link(draft, path)  # Unlike a rename, this cannot replace a file that has just appeared.
        except PermissionError:
            os.rename(draft, path)  # The filesystem has no links.
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)
