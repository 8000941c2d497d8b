"""Which server is meant: its process on this box, if it has one, and its socket."""

import math
import os
import threading
import time
from collections.abc import Mapping
from typing import NamedTuple

from ...model.server_names import SERVER_NAMES
from ..process.discovery import Process, describe, find_processes
from ..process.listeners import arguments_of, has_no_listener, is_hidden, is_same_file, listens_on_port, unix_listeners
from ..process.target import TargetGone, start_time
from ..process.trust import is_trusted
from .settings import Settings

_SEARCH_EVERY_S = 0.9
_TICKS_A_SECOND, _STARTING_S = os.sysconf("SC_CLK_TCK"), 5  # A server counts its uptime from early in its start.
_SAME_MOMENT_S = 0.03  # The sources of one tick share one look at the process, which costs as much as it has threads.
_UNSURE = "Without root, dbtop cannot tell which process listens on that port until the server answers. Add --pid."
_REMOTE = "The server is not a process on this box, so its disks and stacks cannot be shown. If it is, add --pid."


class Located(NamedTuple):
    process: Process | None = None
    socket: str | None = None
    note: str | None = None
    """Why there is no process."""
    is_remote: bool = False
    choices: tuple[Process, ...] = ()
    """The servers that the user has to choose from."""
    is_starting: bool = False
    """The process does not listen yet."""


class _Claim(NamedTuple):
    host: str | None
    ports: frozenset[str]
    started_s: float
    """Since the box booted."""


class Locator:
    """Once it has found a server, it follows that one through restarts, by its socket."""

    def __init__(self, settings: Settings, pid: int | None = None) -> None:
        self.settings = settings
        self._lock = threading.Lock()
        self._located, self._search_after, self._checked_at = Located(), 0.0, 0.0
        self._chosen: Process | None = None
        self._followed: str | None = None
        self._peer: Process | None = None
        self._claim: _Claim | None = None
        self._has_foreign_peer = self._was_local = False
        host = settings.host
        self._is_this_box = host in ("localhost", "::1", os.uname().nodename) or host.startswith("127.")
        self.generation = 0
        """Rises whenever the user chooses a server."""
        if pid is not None:
            self.choose(pid)
        self._by_flag = True

    def choose(self, pid: int) -> None:
        if (process := describe(pid)) is None:
            raise TargetGone(pid)
        self._chosen, self._followed, self._peer, self._by_flag = process, None, None, False
        self._located, self._search_after, self._checked_at = Located(), 0.0, 0.0
        self.generation += 1

    @property
    def needs_choice(self) -> bool:
        return bool(self._located.choices)

    @property
    def uses_tcp(self) -> bool:
        """A chosen process overrides the address in option files, which may be another server's."""
        if self._chosen is None:
            return self.settings.uses_tcp
        return (
            self._by_flag and self.settings.uses_tcp and any(map(self.settings.is_typed, ("host", "port", "protocol")))
        )

    def saw_peer(self, pid: int | None, *, is_this_box: bool = True) -> None:
        """What a connection showed, for a user who may not look into the server's process."""
        peer = describe(pid) if pid else None
        self._peer = peer if peer and peer.name.startswith(SERVER_NAMES) else None
        self._has_foreign_peer, self._is_this_box = self._peer is None, is_this_box
        if self._located.process is None:
            self._search_after = 0.0

    def saw_server(self, settings: Mapping[str, str], uptime_s: int | None) -> None:
        """What the server says of itself, which alone tells its process from others whose files are hidden."""
        ports = frozenset(filter(None, map(settings.get, ("port", "admin_port", "extra_port"))))
        self._claim = _Claim(settings.get("hostname"), ports, time.clock_gettime(time.CLOCK_BOOTTIME) - (uptime_s or 0))
        if self._located.process is None:
            self._search_after = 0.0

    def locate(self) -> Located:
        if time.monotonic() - self._checked_at < _SAME_MOMENT_S:
            return self._located
        # Whoever searches may be held up by a path, and the others then go on with what is known.
        if self._lock.acquire(timeout=0.2):
            try:
                located, now = self._located, time.monotonic()
                has_ended = located.process is not None and not _lives(located.process)
                is_whole = located.process and (located.socket or self.uses_tcp or located.process == self._peer)
                if has_ended or ((not is_whole or located.is_starting) and now >= self._search_after):
                    self._located = self._search()
                    self._search_after = now + _SEARCH_EVERY_S * (5 if self._located.is_remote else 1)
                    self._was_local |= self._located.process is not None
                    if self._located.process and self._located.socket:
                        self._followed = self._located.socket
                elif is_whole and not located.is_starting:
                    self._checked_at = now
            finally:
                self._lock.release()
        return self._located

    def _search(self) -> Located:
        settings, chosen = self.settings, self._chosen
        typed = settings.get("socket") if settings.is_typed("socket") and self._by_flag else None
        if chosen and _lives(chosen):
            socket = None if self.uses_tcp else typed or next(iter(unix_listeners(chosen)), None)
            return Located(chosen, socket, is_starting=_only_starting([chosen]) is not None)
        if self.uses_tcp and not self._is_this_box:
            return Located(note=_REMOTE, is_remote=True)
        found = find_processes(SERVER_NAMES)
        if self.uses_tcp:
            listening = [p for p in found if listens_on_port(p, settings.host, settings.port)]
            process = next((p for p in listening if not is_hidden(p.pid)), None) or self._vouched_for(listening)
            if listening and process is None:
                return Located(note=_REMOTE if self._claim else _UNSURE, is_remote=self._claim is not None)
            if process is None and self._was_local and (starting := _only_starting(found)):
                return Located(starting, is_starting=True)
            return Located(process) if process else self._nothing_at(f"port {settings.port}", None)
        wanted = typed or self._followed or (None if chosen else settings.get("socket"))
        sockets = {process: unix_listeners(process) for process in found}
        if wanted:
            for process, paths in sockets.items():
                if any(is_same_file(wanted, path) or _inside(path) == _inside(wanted) != wanted for path in paths):
                    return Located(process, wanted if os.path.exists(wanted) else paths[0])
            if self._peer and _lives(self._peer):
                return Located(self._peer, wanted)
            # A server that was killed leaves its socket behind.
            if (self._followed or os.path.exists(wanted)) and (starting := _only_starting(found)):
                return Located(starting, wanted, is_starting=True)
            if typed or self._followed or os.path.exists(wanted):
                return self._nothing_at(wanted, wanted)
        if chosen:
            return Located(note=f"Process {chosen.pid} has ended.")
        return _only_server(sockets)

    def _vouched_for(self, owners: list[Process]) -> Process | None:
        """All that is known of these is that their user owns the port. That user may also run a forwarder."""
        port = str(self.settings.port)
        if (claim := self._claim) is None:
            return next((process for process in owners if f"--port={port}" in arguments_of(process)), None)
        # A script may have run for long before it became the server.
        most_s = math.inf if len(owners) == 1 and claim.host == os.uname().nodename else _STARTING_S
        fitting = [p for p in owners if -2 <= claim.started_s - p.started / _TICKS_A_SECOND <= most_s]
        if len(fitting) > 1:
            fitting = [process for process in fitting if f"--port={port}" in arguments_of(process)]
        return fitting[0] if len(fitting) == 1 and port in claim.ports else None

    def _nothing_at(self, address: str, socket: str | None) -> Located:
        if self._has_foreign_peer and not self._was_local:
            return Located(socket=socket, note=_REMOTE, is_remote=True)
        return Located(socket=socket, note=f"No mysqld or mariadbd process listens on {address}.")


def _only_server(sockets: dict[Process, list[str]]) -> Located:
    trusted = [process for process in sockets if is_trusted(process.uid, process.pid)]
    if len(trusted) == 1:
        return Located(trusted[0], next(iter(sockets[trusted[0]]), None), is_starting=bool(_only_starting(trusted)))
    if not sockets:
        return Located(note="No mysqld or mariadbd process runs here. For a server elsewhere, give -h HOST.")
    pids = ", ".join(str(process.pid) for process in trusted or sockets)
    problem = "Several servers run here" if trusted else "Only other users' processes are named like a server"
    return Located(note=f"{problem}: {pids}. Choose one with --pid.", choices=tuple(trusted))


def _only_starting(found: list[Process]) -> Process | None:
    servers = [p for p in found if p.name in SERVER_NAMES and is_trusted(p.uid, p.pid) and has_no_listener(p)]
    return servers[0] if len(servers) == 1 else None


def _lives(process: Process) -> bool:
    return start_time(process.pid) == process.started


def _inside(path: str) -> str:
    """A container's socket keeps its inner path through a restart, while the pid in our path to it changes."""
    return "/" + path.split("/", 4)[4] if path.startswith("/proc/") and path.count("/") > 3 else path
