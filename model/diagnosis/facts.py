"""The evidence that rules may use: only what is recent enough to describe the present."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from .. import waits
from ..activity import Activity
from ..config import Config
from ..disks.device import Disk
from ..host import Blocked
from ..limits import Limits, LimitsReading
from ..locks.inferred_waits import inferred_edges
from ..locks.roster import Roster
from ..locks.thread_waits import ThreadWaits
from ..locks.wait_graph import WaitGraph, metadata_lock_edges, row_lock_edges, surely_owned
from ..profile.moments import QPS, Part, load_by, load_of
from ..profile.samples import CLIENT, REPLICATION, SessionSample
from ..profile.statements import normalised
from ..profile.waits import wait_of_state
from ..redo.headroom import Redo
from ..sample import LogReading, ProcessReading, StatusReading
from ..sessions import LASTING_S, MetadataLock, Session, SessionsReading
from ..stacks.sweep import StackDump
from ..stacks.waits import wait_of
from ..text import counted
from ..tick import Tick
from .account import ENOUGH_CALLS, Entry, account_of
from .symptoms import STRAINED, Symptom, TopWait

_READINGS_S, _STACKS_S = 6.0, 3.0
_STUCK_S = 0.9
_ESTABLISHED_S, _STILL = 2.5, 0.6
_HARMLESS_WAITS = (waits.IDLE, waits.CPU, waits.SLEEP)
_COMMIT_STATES = ("waiting for handler commit", "commit", "updating status", "query end")
_STEADY_QPS, _DIP = 20, 0.85


class Facts:
    def __init__(self, tick: Tick, config: Config) -> None:
        self.tick, self.config, self.now = tick, config, tick.now
        self.symptoms: Sequence[Symptom] = ()
        """What clients suffer, once that has been judged."""
        self.troubled_s = 0.0
        self.activity = tick.activity if tick.is_fresh(tick.status_at, StatusReading.stale_s) else Activity()
        self.redo: Redo | None = tick.redo if tick.redo and tick.is_fresh(tick.redo.at, LogReading.stale_s) else None
        listing = tick.sessions
        is_current = listing and tick.is_fresh(listing.at, listing.stale_s + listing.next_in_s)
        self.listing: SessionsReading | None = listing if is_current else None
        self.has_scan = tick.is_fresh(tick.process.scanned_at, ProcessReading.stale_s)
        self.blocked: tuple[Blocked, ...] = tick.process.blocked if self.has_scan else ()
        is_servers = tick.sweep and tick.sweep.pid == tick.process.pid
        self.sweep: StackDump | None = (
            tick.sweep if is_servers and tick.is_fresh(tick.sweep_at, StackDump.stale_s) else None
        )
        others = tick.fresh(tick.neighbours)
        self.neighbours, self.neighbours_note = (others.busiest, others.note) if others else ((), None)
        self.limits = tick.limits if tick.is_fresh(tick.limits.at, LimitsReading.stale_s) else Limits()
        self.replica = tick.replica
        self.network, self.idle = tick.fresh(tick.network.reading), tick.fresh(tick.idle_time.latest)
        self.errors = Counter(errors.rates if (errors := tick.fresh(tick.errors)) else {}).most_common()
        # A reading that reaches further back, as after a hang, tells of other times.
        reach_s = max(_READINGS_S, 2.5 * (tick.interval_s or 0))
        self.readings = [reading for reading in tick.load.digests if tick.time - reading.start <= reach_s]
        """The recent figures of the statements, the latest last."""

    @property
    def throughput_share(self) -> float | None:
        """The queries a second, as a share of the baseline's."""
        usual, qps = self.tick.baseline.rate(QPS), self.now.rates.get(QPS)
        return qps / usual if qps is not None and usual and usual >= _STEADY_QPS else None

    @property
    def has_throughput_dipped(self) -> bool:
        """Enough to look for the reason."""
        return (share := self.throughput_share) is not None and share < _DIP

    @property
    def leniency(self) -> float:
        """A factor for thresholds, so that a slowdown on the line neither flickers nor becomes the baseline."""
        return _STILL if self.troubled_s >= _ESTABLISHED_S else 1.0

    @property
    def are_figures_diluted(self) -> bool:
        """The many quick calls from before the trouble then outweigh the few slow ones."""
        return any(reading.start < self.tick.time - self.troubled_s for reading in self.readings[-1:])

    @cached_property
    def counts_calls(self) -> bool:
        """Whether the server counts statements' calls, so that even the briefest has a baseline."""
        return any(not calls.rowless and not calls.unseen for r in self.readings for calls in r.calls.values())

    @cached_property
    def account(self) -> dict[str, Entry]:
        """The statements as they are now, the largest load first."""
        return self._account(self.clients, ENOUGH_CALLS)

    @cached_property
    def recent_account(self) -> dict[str, Entry]:
        """The statements over the last few seconds, which is steadier."""
        return self._account(self.recent_clients, math.inf)

    def _account(self, parts: list[Part], enough_calls: float) -> dict[str, Entry]:
        account = account_of(
            parts, self.recent_clients, self.readings, self.now.rates, self.tick.baseline, enough_calls
        )
        # Its figures count the time of those that sleep, stand by or are silenced too.
        if len(self.recent_clients) == len(self.tick.recent.parts) and not self.config.silenced_statements:
            return account
        asked_for = load_by(self.tick.recent.parts, lambda part: part.work.statement)
        asked_for.subtract(load_by(self.recent_clients, lambda part: part.work.statement))
        return {
            statement: entry
            for statement, entry in account.items()
            if asked_for[statement] <= load_of(entry.recent) + 1e-9 and not self.config.silences(None, None, statement)
        }

    def share_of(self, entry: Entry, account: dict[str, Entry] | None = None) -> float:
        """Of the load of all statements."""
        return entry.load / (sum([each.comparison.now.load for each in (account or self.account).values()]) or 1.0)

    @property
    def is_list_held_back(self) -> bool:
        """After one slow answer its budget pauses it for up to 20 s, in which waits can begin, age or end unseen."""
        return self.listing is None or self.listing.at < (self.tick.status_at or 0)

    @cached_property
    def active(self) -> list[Session]:
        """Without the standbys, and what the user has silenced."""
        if self.listing is None or (not self.is_anything_running and self.is_list_held_back):
            return []
        config, standbys = self.config, set(self.tick.baseline.standbys)
        active = [s for s in self.listing.sessions if s.is_active and not (s.id in standbys and s.state == "User lock")]
        if config.silenced_users or config.silenced_statements:
            return [s for s in active if not config.silences(s.user, s.host, s.query and normalised(s.query))]
        return active

    @property
    def is_anything_running(self) -> bool:
        """The server's count leaves out a replica's appliers."""
        return self.activity.running != 0 or bool(self.replica and self.replica.channel.lag_s)

    @cached_property
    def clients(self) -> list[Part]:
        """Their load, without the waits that they asked for."""
        return self._of_clients(self.now.parts)

    @cached_property
    def recent_clients(self) -> list[Part]:
        return self._of_clients(self.tick.recent.parts)

    @cached_property
    def appliers(self) -> list[Part]:
        """The load of a replica's threads, without their waits for each other."""
        return [part for part in self.now.parts if part.work.role == REPLICATION and part.wait != waits.COMMIT_ORDER]

    def _of_clients(self, sampled: Sequence[Part]) -> list[Part]:
        standbys = set(self.tick.baseline.standbys)
        parts = [part for part in sampled if part.work.role == CLIENT and part.wait != waits.SLEEP]
        return [p for p in parts if p.wait != waits.USER_LOCK or not standbys.issuperset(p.connections)]

    @property
    def suffered(self) -> list[Symptom]:
        """The symptoms that are enough for a finding."""
        return [symptom for symptom in self.symptoms if symptom.kind != STRAINED]

    def top_wait_in(self, *wanted: str) -> TopWait | None:
        """Where the suffering clients' time goes, if that is in one of these waits."""
        return next(
            (symptom.top_wait for symptom in self.symptoms if symptom.top_wait and symptom.top_wait.wait in wanted),
            None,
        )

    def recent_rows(self, role: str) -> list[SessionSample]:
        samples = (sample for sample in self.tick.load.samples if self.tick.time - sample.time < _STACKS_S)
        return [row for sample in samples for row in sample.rows if row.work.role == role]

    def working_stacks(self, role: str) -> list[str]:
        """Of the latest samples, as `folded` gives them."""
        threads = (row.thread for row in self.recent_rows(role))
        return [thread.stack for thread in threads if thread and thread.stack and thread.kernel.state != "S"]

    def suffers(self, *kinds: str) -> Symptom | None:
        return next((symptom for symptom in self.symptoms if symptom.kind in kinds), None)

    @cached_property
    def roster(self) -> Roster:
        return Roster(self.listing or SessionsReading(0, ()))

    @cached_property
    def wait_graph(self) -> WaitGraph:
        listing = self.roster.listing
        locks = metadata_lock_edges((*surely_owned(listing), *listing.user_locks))
        inferred = inferred_edges(listing, self.active)
        return WaitGraph([*row_lock_edges(listing), *locks, *inferred, *self.thread_waits.edges(_STUCK_S)])

    @cached_property
    def thread_waits(self) -> ThreadWaits:
        if self.sweep is None:
            return ThreadWaits(None, {})
        sampled = {row.tid: row.connection for sample in self.tick.load.samples[-1:] for row in sample.rows}
        connections = sampled | {session.tid: session.id for session in self.active}
        return ThreadWaits(self.sweep, {tid: number for tid, number in connections.items() if tid and number})

    def lock_wanted_by(self, session_id: int) -> str | None:
        """The kind, as a wait."""
        session, transaction = self.roster.sessions.get(session_id), self.roster.transactions.get(session_id)
        if transaction and transaction.waited_s is not None:
            return waits.ROW_LOCK
        return wait if session and (wait := wait_of_state(session.state)) in waits.LOCKS else None

    def object_wanted_by(self, waiters: set[int], wait: str) -> str | None:
        """The table or lock, where the server has told."""
        listing = self.roster.listing
        if wait == waits.ROW_LOCK:
            names = [row.table for row in listing.wanted_rows if row.session in waiters]
        else:
            locks = (*(listing.metadata_locks or ()), *listing.user_locks)
            names = [_lock_name(lock) for lock in locks if lock.session in waiters and not lock.granted]
        return next((name for name, _ in Counter(names).most_common(1)), None)

    def object_of(self, top: TopWait) -> str | None:
        if top.wait in waits.LATCHES:
            return self.thread_waits.commonest_detail(top.wait) or top.table
        if top.wait in waits.LOCKS:
            return self.object_wanted_by(top.connections, top.wait) or top.table
        if top.wait in (waits.LOG_FLUSH, waits.GROUP_COMMIT):
            return top.file or next((disk.name for disk in self.server_disks if "redo" in disk.roles), None)
        return top.file or top.table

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
        """Threads that have stayed in one uninterruptible wait from one sample to the next."""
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
        """For a cause that holds up everything: the best count there is of those that wait."""
        if waiting := sum(part.load for part in self.clients if part.wait != waits.CPU):
            return max(1, round(waiting))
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
        """Far fewer queries than usual, although clients are waiting."""
        usual, qps = self.tick.baseline.rate(QPS) or 0, self.activity.qps
        waiting = (self.activity.running or 0) - len(self.tick.baseline.standbys)
        return usual >= 10 and qps is not None and qps < usual / 4 and waiting >= 2

    def common_evidence(self) -> list[str]:
        """What shows the effect of a stall, whatever its cause."""
        lines = list(self.thread_waits.evidence)
        if self.lost_progress:
            lines.append(f"Queries fell to {self.activity.qps:.0f} a second from {self.tick.baseline.rate(QPS):.0f}.")
        if self.held_waits:
            lines.append(f"Stacks: {', '.join(f'{count} {wait}' for wait, count in self.held_waits[:4])}.")
        elif self.stuck_in_commit:
            lines.append(f"{counted(len(self.stuck_in_commit), 'connection')} cannot commit.")
        return lines


def _lock_name(lock: MetadataLock) -> str:
    """Some have no schema or no name, and a recording masks that of a user lock."""
    name = lock.name.removeprefix("None.").removesuffix(".None")
    return f"{lock.kind.lower().removesuffix(' lock')} lock" if name in ("None", ".") or name.startswith("?") else name
