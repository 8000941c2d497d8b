"""The server's TCP clients: read as often as is cheap, and passed on when there is something to tell."""

import math
import time
from collections.abc import Iterator

from ...model.network import NOTABLE_LOSS, ListenQueue, NetworkReading
from ..budget import Budget
from ..process.discovery import Process
from ..process.privileges import how_to_allow
from ..source import Context, Source
from .hosts import HostsReader
from .links import LinksReader, tcp_counters
from .proxies import local_proxies
from .sock_diag import Listener, SocketTable

_CALM_EVERY_S, _PROXIES_EVERY_S = 5.0, 60.0
_FEW_RETRANSMITS = 3


class _ServerWatcher:
    """For one life of the server."""

    def __init__(self, process: Process) -> None:
        self.process, self._hosts, self._links = process, HostsReader(), LinksReader(process.pid)
        self._table: SocketTable | None = None
        self._note: str | None = None
        try:
            self._table = SocketTable(process.pid)
        except OSError as error:
            self._note = sockets_refused(error)
        self._calm, self._close = Budget(0.0007, 0.05, longest_pause_s=50), Budget(0.005, 0.15, longest_pause_s=10)
        self._last, self._reads = NetworkReading(-math.inf), 0
        self._counters: dict[str, int] = {}
        self._dropped: tuple[float, int] | None = None
        self._proxies_at = -math.inf

    def close(self) -> None:
        if self._table:
            self._table.close()

    def read(self, port: int, *, closely: bool) -> NetworkReading | None:
        """The namespace's retransmits and the listener cost little, and tell when the connections are worth a list."""
        at, counters = time.monotonic(), tcp_counters(self.process.pid)
        before, self._counters = self._counters or counters, counters
        resent, sent = (counters.get(name, 0) - before.get(name, 0) for name in ("RetransSegs", "OutSegs"))
        try:
            listeners = self._table.listeners(port) if self._table else []
        except OSError as error:
            self.close()
            self._table, self._note, listeners = None, sockets_refused(error), []
        queue = self._listen_queue(listeners, at)
        closely |= self._reads < 2 or self._last.is_notable or bool(queue and queue.dropped)
        closely |= resent >= max(_FEW_RETRANSMITS, NOTABLE_LOSS * sent)
        budget = self._close if closely else self._calm
        if not (closely or at - self._last.at >= _CALM_EVERY_S) or not budget.allows():
            return None
        began, table = time.thread_time(), self._table
        families = {listener.family for listener in listeners if counters.get("CurrEstab")}
        hosts = self._hosts.hosts((each for f in families if table for each in table.connections(f, port)), at)
        proxies = self._last.proxies if hosts else {}
        if hosts and at - self._proxies_at >= _PROXIES_EVERY_S:
            proxies, self._proxies_at = local_proxies(port), at
        self._last = NetworkReading(round(at, 3), hosts, queue, self._links.read(at), proxies, self._note)
        self._reads += 1
        budget.spend(time.thread_time() - began)
        return self._last

    def _listen_queue(self, listeners: list[Listener], at: float) -> ListenQueue | None:
        if not listeners:
            return None
        dropped, fullest = sum(each.dropped for each in listeners), max(listeners, key=lambda each: each.waiting)
        (then, before), self._dropped = self._dropped or (at - 1, dropped), (at, dropped)
        return ListenQueue(fullest.waiting, fullest.most, round(max(0, dropped - before) / (at - then), 1))


def sockets_refused(error: OSError) -> str:
    if isinstance(error, PermissionError):
        remedy = how_to_allow("CAP_SYS_ADMIN", "CAP_SYS_PTRACE")
        return f"The clients' sockets are in the server's own network namespace, which dbtop may not enter. {remedy}"
    return f"The kernel does not list the clients' sockets ({error.strerror}). Load its module tcp_diag."


class _NetworkReader:
    def __init__(self, context: Context) -> None:
        self._context, self._is_first = context, True
        self._watcher: _ServerWatcher | None = None

    def read(self) -> Iterator[NetworkReading | None]:
        context, process = self._context, self._context.locator.locate().process
        if self._watcher and self._watcher.process != process:
            self._watcher.close()
            self._watcher = None
        if process and not context.sql.settings and self._is_first:
            context.sql.counters(math.inf)  # The server's port comes with its first answer.
        self._is_first = False
        if process and (port := context.sql.settings.get("port", "")).isdecimal() and int(port):
            self._watcher = self._watcher or _ServerWatcher(process)
            yield self._watcher.read(int(port), closely=context.plan.network)


SOURCE = Source("the network", lambda context: _NetworkReader(context).read, every_s=1.0)
