"""Opening recording files, and reading one by its path."""

import os
import sqlite3
import subprocess
import sys
from urllib.parse import quote

from ..model.errors import DbtopError
from ..system.children import child_environment
from ..system.text_files import SQLITE_MAGIC
from .format import APPLICATION_ID, TABLES, VERSION
from .reader import Reader
from .stamp import model_stamp

HEADER = 100
_FROZEN_S = 1.0
_PROBE = "import os, sys; os.chown(sys.argv[1], -1, -1)"


class FileReader(Reader):
    def __init__(self, path: str) -> None:
        self._open(path)

    def reopen_if_replaced(self) -> bool:
        try:
            status = os.stat(self.name)
            has_changed = self._is_still and status.st_mtime_ns != self._status.st_mtime_ns
            if os.path.samestat(status, self._status) and not has_changed:
                return False
            old = self._database
            self._open(self.name)
        except (OSError, DbtopError):
            return False  # Its recorder has yet to start the new one.
        old.close()
        return True

    def _open(self, path: str) -> None:
        try:
            with open(path, "rb") as file:
                header, status = file.read(HEADER), os.fstat(file.fileno())
        except OSError as error:
            raise DbtopError(f"Cannot read {path}: {error.strerror}. Check the path and its permissions.") from None
        check_header(path, header)
        log = f"{os.path.realpath(path)}-wal"
        # SQLite would otherwise create a log beside a copied recording, or fail where it may not.
        is_still = header[18] == 2 and (not os.path.exists(log) or _is_frozen(log))
        # A write to the log's index would hang on a filesystem that freezes later.
        mode = "immutable=1" if is_still else f"mode=ro&readonly_shm={os.path.exists(f'{log[:-4]}-shm'):d}"
        is_cut = is_truncated(path, header, status.st_size)
        super().__init__(connect(path, mode, is_cut=is_cut), path, model_stamp())
        self._status, self._is_still = status, is_still
        if is_cut:
            self.problem = f"{path} is truncated, and lacks its end. Copy the whole recording again."


def _is_frozen(log: str) -> bool:
    """SQLite sets the owner of a log that it opens, which can hang. A hung thread would keep dbtop from ending."""
    quiet = subprocess.DEVNULL
    command = [sys.executable, "-BIS", "-c", _PROBE, log]
    probe = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, env=child_environment())
    try:
        probe.wait(_FROZEN_S)
    except subprocess.TimeoutExpired:
        with open(f"/proc/{probe.pid}/stat", "rb") as stat:
            if stat.read().rpartition(b") ")[2].startswith(b"D"):  # Otherwise the box is only busy.
                probe.kill()
                return True
    return False


def _field(header: bytes, at: int, width: int = 4) -> int:
    return int.from_bytes(header[at : at + width], "big")


def check_header(path: str, header: bytes) -> None:
    if len(header) < HEADER and header and SQLITE_MAGIC.startswith(header[:16]):
        raise DbtopError(f"{path} is truncated. Copy the whole recording again.")
    if not header.startswith(SQLITE_MAGIC) or _field(header, 68) != APPLICATION_ID:
        raise DbtopError(f"{path} is not a dbtop recording. Check the path.")
    if (version := _field(header, 60)) > VERSION:
        raise DbtopError(f"{path} has recording format {version}, and this dbtop reads up to {VERSION}. Upgrade dbtop.")


def is_truncated(path: str, header: bytes, size: int) -> bool:
    return size < _field(header, 28) * _field(header, 16, 2) and not os.path.exists(f"{os.path.realpath(path)}-wal")


def connect(path: str, mode: str, *, is_cut: bool = False) -> sqlite3.Connection:
    try:
        uri = f"file:{quote(os.fsencode(os.path.abspath(path)))}?{mode}"
        database = sqlite3.connect(uri, uri=True, check_same_thread=False)
        # Only with writable_schema does SQLite read a file that is shorter than its header says.
        for pragma in (f"writable_schema={is_cut:d}", "trusted_schema=OFF", "cache_size=64"):
            database.execute(f"PRAGMA {pragma}")
        schema = {row[0] for row in database.execute("SELECT sql FROM sqlite_master")}
    except (sqlite3.DatabaseError, UnicodeError) as error:
        if "unable to open" in str(error):
            raise DbtopError(f"Cannot open {path}: it takes the same access to its -wal and -shm files.") from None
        fault = "truncated" if is_cut else "damaged"
        raise DbtopError(f"{path} is {fault} ({error}). Get another copy of the recording.") from None
    if not schema.issuperset(TABLES):
        database.close()
        fault = "truncated" if is_cut else "damaged"
        raise DbtopError(f"{path} is {fault}: its tables are not a recording's. Get another copy of the recording.")
    return database
