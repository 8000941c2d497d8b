"""Whose processes may be taken for the database. Any local user can name a process mysqld."""

import os
import pwd
from contextlib import suppress

from ...system.procfs import read_text

_SERVICE_ACCOUNTS = ("mysql", "mariadb")
_FIRST_LOGIN_UID = 1000


def is_trusted(uid: int, pid: int | None = None) -> bool:
    """Root, the database's service account, and the user (also behind sudo)."""
    if uid in (0, os.geteuid()) or (os.geteuid() == 0 and str(uid) == os.environ.get("SUDO_UID")):
        return True
    if _account_name(uid, "") in _SERVICE_ACCOUNTS:
        return True
    return pid is not None and uid < _FIRST_LOGIN_UID and _is_container_service(uid, pid)


def _is_container_service(uid: int, pid: int) -> bool:
    """Only root can give a process another root folder without also giving it a user namespace."""
    shares_users = read_text(f"/proc/{pid}/uid_map").split() == read_text("/proc/self/uid_map").split()
    passwd = f"/proc/{pid}/root/etc/passwd"
    return shares_users and os.path.isfile(passwd) and _account_name(uid, f"/proc/{pid}/root") in _SERVICE_ACCOUNTS


def _account_name(uid: int, root: str) -> str | None:
    """From the file alone: a directory service can hang, and would be a connection that nobody asked for."""
    rows = (line.split(":") for line in read_text(f"{root}/etc/passwd").splitlines())
    return next((row[0] for row in rows if len(row) > 2 and row[2] == str(uid)), None)


def user_name(uid: int) -> str:
    if name := _account_name(uid, ""):
        return name
    if uid == os.geteuid():
        with suppress(KeyError):
            return pwd.getpwuid(uid).pw_name
    return str(uid)
