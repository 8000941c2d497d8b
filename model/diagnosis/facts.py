"""The evidence that rules may use: only what is recent enough to describe the present."""

from collections import Counter
from functools import cached_property

from ..activity import Activity
from ..disks.device import Disk
from ..host import Blocked
from ..redo.headroom import Redo
from ..sample import LogReading, ProcessReading, StatusReading
from ..sessions import LASTING_S, Session, SessionsReading
from ..stacks import signatures as waits
from ..stacks.sweep import Sweep
from ..stacks.waits import wait_of
from ..text import counted
from ..tick import Tick
from .roster import Roster
from .wait_graph import WaitGraph, metadata_lock_edges, row_lock_edges, surely_owned

_STUCK_S = 0.9
_HARMLESS_WAITS = (waits.IDLE, waits.CPU, waits.SLEEP)
_COMMIT_STATES = ("waiting for handler commit", "commit", "updating status", "query end")


class Facts:
    def __init__(self, tick: Tick) -> None:
        self.tick = tick
        self.activity = tick.activity if self._is_fresh(tick.status_at, StatusReading.stale_s) else Activity()
        self.redo: Redo | None = tick.redo if tick.redo and self._is_fresh(tick.redo.at, LogReading.stale_s) else None
        listing = tick.sessions
        is_current = listing and self._is_fresh(listing.at, listing.stale_s + listing.next_in_s)
        self.listing: SessionsReading | None = listing if is_current else None
        self.has_scan = self._is_fresh(tick.process.scanned_at, ProcessReading.stale_s)
        self.blocked: tuple[Blocked, ...] = tick.process.blocked if self.has_scan else ()
        is_servers = tick.sweep and tick.sweep.pid == tick.process.pid
        self.sweep: Sweep | None = tick.sweep if is_servers and self._is_fresh(tick.sweep_at, Sweep.stale_s) else None
        others = tick.neighbours
        self.neighbours = others.busiest if others and self._is_fresh(others.at, others.stale_s) else ()

    def _is_fresh(self, at: float | None, limit_s: float) -> bool:
        return at is not None and self.tick.at - at <= max(limit_s, 1.5 * (self.tick.interval_s or 0))

    @property
    def is_list_held_back(self) -> bool:
        """After one slow answer its budget pauses it for up to 20 s, in which waits can begin, age or end unseen."""
        return self.listing is None or self.listing.at < (self.tick.status_at or 0)

    @cached_property
    def active(self) -> list[Session]:
        if self.listing is None or (self.activity.running == 0 and self.is_list_held_back):
            return []
        return [session for session in self.listing.sessions if session.is_active]

    @cached_property
    def roster(self) -> Roster:
        return Roster(self.listing or SessionsReading(0, ()))

    @cached_property
    def wait_graph(self) -> WaitGraph:
        listing = self.roster.listing
        return WaitGraph([*row_lock_edges(listing), *metadata_lock_edges(surely_owned(listing))])

    def roots(self, waiters: list[Session]) -> list[int]:
        """The connections that are known to hold these up, through locks of any kind."""
        return self.wait_graph.ranked_roots((session.id for session in waiters), self.roster.age_s)

    def in_state(self, *phrases: str) -> list[Session]:
        """Active sessions whose state holds any of these lower-case phrases, the longest-running first."""
        states = {state for state in self._states if any(phrase in state.lower() for phrase in phrases)}
        return sorted((s for s in self.active if s.state in states), key=lambda s: -s.time_s) if states else []

    @cached_property
    def _states(self) -> set[str]:
        return {session.state for session in self.active}

    @cached_property
    def stuck_in_commit(self) -> list[Session]:
        # A replica's applier shows its lag as its time.
        clients = (session for session in self.active if session.user != "system user")
        return [s for s in clients if s.time_s >= LASTING_S and s.state.lower() in _COMMIT_STATES]

    @cached_property
    def stuck(self) -> list[Blocked]:
        """Threads that have stayed in one uninterruptible wait from one look to the next."""
        return [entry for entry in self.blocked if entry.stuck_s >= _STUCK_S]

    @cached_property
    def waits(self) -> Counter[str]:
        """How many of the server's threads are in each kind of wait, by their stacks."""
        return self._waits_of(unchanged_s=0)

    @cached_property
    def lasting_waits(self) -> Counter[str]:
        """Likewise, for the threads that were in the same wait when last sampled."""
        return self._waits_of(unchanged_s=_STUCK_S)

    def _waits_of(self, unchanged_s: float) -> Counter[str]:
        counts: Counter[str] = Counter()
        if sweep := self.sweep:
            alike = Counter((t.stack, t.kernel) for t in sweep.threads if t.unchanged_s >= unchanged_s)
            for (stack, kernel), count in alike.items():
                counts[wait_of(sweep.stacks[stack], kernel)] += count
        return counts

    @cached_property
    def held_waits(self) -> list[tuple[str, int]]:
        """The waits that are not of a thread's own choosing, commonest first."""
        return [(wait, count) for wait, count in self.waits.most_common() if wait not in _HARMLESS_WAITS]

    @property
    def held_threads(self) -> int | None:
        """For a cause that holds up everything: the best count there is of the threads with work to do."""
        return self.activity.running or sum(count for _, count in self.held_waits) or len(self.blocked) or None

    @property
    def server_disks(self) -> list[Disk]:
        """The lowest of a stack first, as that is the one at fault. Every device, if the server's are not known."""
        depths = {name: depth for fs in self.tick.filesystems for depth, name in enumerate(fs.devices)}
        disks = (disk for disk in self.tick.disks if disk.roles or not self.tick.filesystems)
        return sorted(disks, key=lambda disk: -depths.get(disk.name, 0))

    @property
    def is_stopped(self) -> bool:
        reading = self.tick.process.reading
        return reading is not None and reading.state in ("T", "t")

    @property
    def lost_progress(self) -> bool:
        return self.activity.lost_progress

    def common_evidence(self) -> list[str]:
        """What shows the effect of a stall, whatever its cause."""
        lines = []
        if self.lost_progress:
            lines.append(f"Queries fell to {self.activity.qps:.0f} a second from {self.activity.usual_qps:.0f}.")
        if self.held_waits:
            lines.append(f"Stacks: {', '.join(f'{count} {wait}' for wait, count in self.held_waits[:4])}.")
        elif self.stuck_in_commit:
            lines.append(f"{counted(len(self.stuck_in_commit), 'connection')} cannot commit.")
        return lines
