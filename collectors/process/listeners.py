"""The sockets that a process listens on."""

import os
import re
import struct
from contextlib import suppress
from ipaddress import ip_address

from ...system.procfs import list_directory, read_link, read_text
from .discovery import Process

_UNIX_LISTENER = re.compile(r"^\S+ \S+ \S+ 00010000 0001 01 +(\d+) ([^@\n].*)$", re.MULTILINE)
_X_PROTOCOL = re.compile(r"mysqld?x|(?<![a-z])x\.sock$")
_TCP_LISTEN = "0A"
_MOST_LINKS = 40


def unix_listeners(process: Process) -> list[str]:
    """Paths as seen from here, also for a process in a container. Empty without the right to see its files."""
    owned = socket_inodes(process.pid)
    paths = [path for inode, path in _unix_table(process.pid) if inode in owned]
    return [reachable(process.pid, path) for path in paths]


def has_no_listener(process: Process) -> bool:
    """On a Unix socket, as a server has once it has started. False where its files are hidden."""
    return not is_hidden(process.pid) and not unix_listeners(process)


def arguments_of(process: Process) -> list[str]:
    """This can hang, but killably."""
    return read_text(f"/proc/{process.pid}/cmdline").split("\0")


def likely_listeners(process: Process) -> list[str]:
    """A guess for a user without that right. The peer must be checked on connecting."""
    arguments = arguments_of(process)
    named = [argument.removeprefix("--socket=") for argument in arguments if argument.startswith("--socket=")]
    likely = [path for _, path in _unix_table(process.pid) if re.search("mysql|maria", path)]
    return named[-1:] or [path for path in likely if _owner(path) == process.uid]


def listens_on_port(process: Process, host: str, port: int) -> bool:
    """In our own network namespace. Where its files are hidden, the socket's owner has to do."""
    owned, is_unseen = socket_inodes(process.pid), is_hidden(process.pid)
    for table in ("tcp", "tcp6"):
        with suppress(OSError), open(f"/proc/self/net/{table}") as rows:
            next(rows, None)
            for row in map(str.split, rows):
                if row[3] != _TCP_LISTEN:
                    break  # Listeners come first, and a busy box has very many other rows.
                is_its = int(row[7]) == process.uid if is_unseen else row[9] in owned
                if is_its and row[1].endswith(f":{port:04X}") and _serves(row[1].partition(":")[0], host):
                    return True
    return False


def _serves(bound: str, host: str) -> bool:
    """`bound` is in the kernel's hexadecimal words. A name is not looked up, and fits any address."""
    try:
        wanted = ip_address(host)
    except ValueError:
        return True
    address = ip_address(b"".join(struct.pack("=I", int(bound[n : n + 8], 16)) for n in range(0, len(bound), 8)))
    return address.is_unspecified or wanted.is_unspecified or wanted in (address, getattr(address, "ipv4_mapped", None))


def reachable(pid: int, path: str) -> str:
    """A symlink inside a container, such as /var/run, must be followed inside it."""
    root = f"/proc/{pid}/root"
    pending = os.path.join(read_link(f"/proc/{pid}/cwd") or "/", path).split("/")
    resolved, links = "/", 0
    while pending and links < _MOST_LINKS:
        step = os.path.normpath(os.path.join(resolved, pending.pop(0)))
        if (link := read_link(root + step) if step != "/" else None) is None:
            resolved = step
        else:
            pending, links = link.split("/") + pending, links + 1
            resolved = "/" if link.startswith("/") else resolved
    return resolved if is_same_file(resolved, root + resolved) else root + resolved


def is_same_file(one: str, other: str) -> bool:
    with suppress(OSError, ValueError):
        return os.path.samefile(one, other)
    return False


def _unix_table(pid: int) -> list[tuple[str, str]]:
    rows = _UNIX_LISTENER.findall(read_text(f"/proc/{pid}/net/unix"))
    return [(inode, path) for inode, path in rows if not _X_PROTOCOL.search(os.path.basename(path))]


def socket_inodes(pid: int) -> set[str]:
    links = (read_link(f"/proc/{pid}/fd/{name}") or "" for name in list_directory(f"/proc/{pid}/fd"))
    return {link[8:-1] for link in links if link.startswith("socket:[")}


def is_hidden(pid: int) -> bool:
    """Not the same as having no socket, as a server has that is starting or ending."""
    try:
        os.readlink(f"/proc/{pid}/root")
    except OSError as error:
        return isinstance(error, PermissionError)
    return False


def _owner(path: str) -> int | None:
    with suppress(OSError):
        return os.stat(path).st_uid
    return None
