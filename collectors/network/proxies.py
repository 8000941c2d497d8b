"""The proxies on this box through which clients reach the server."""

from collections import Counter

from ...model.proxies import PROXY_NAMES
from ...system.procfs import read_text
from ..process.discovery import find_processes
from ..process.listeners import socket_inodes

_ESTABLISHED = "01"


def local_proxies(port: int) -> dict[str, int]:
    """How many connections each has to that port. Those of another user's process take root to see."""
    counts: Counter[str] = Counter()
    for proxy in find_processes(PROXY_NAMES):
        owned = socket_inodes(proxy.pid)
        for table in ("tcp", "tcp6") if owned else ():
            rows = map(str.split, read_text(f"/proc/{proxy.pid}/net/{table}").splitlines()[1:])
            counts[proxy.name] += sum(
                r[9] in owned and r[3] == _ESTABLISHED and r[2].endswith(f":{port:04X}") for r in rows
            )
    return dict(+counts)
