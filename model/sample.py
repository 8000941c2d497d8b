"""What the sources observe of the box and the server: raw counters, each with its own monotonic time `at`."""

from typing import ClassVar

from msgspec import Struct

from .grants import grant_note
from .stacks.sweep import KernelState
from .streams import Observation


class Record(Struct, frozen=True, omit_defaults=True):
    """A part of an observation."""


class DiskReading(Observation, frozen=True):
    stream: ClassVar[str] = "disks"

    at: float
    devices: dict[str, tuple[int, ...]]
    """Each device's fields in /proc/diskstats, after its name."""
    uptime_s: float | None = None
    suspended: tuple[str, ...] = ()
    """Device-mapper's volumes."""


class BoxSummary(Record, frozen=True):
    """What vmstat or top says of the box, beyond the kernel's counters."""

    system_pct: float
    iowait_pct: float
    runnable: int | None = None
    blocked: int | None = None
    switches_per_s: int | None = None
    load_average: float | None = None


class HostReading(Observation, frozen=True):
    stream: ClassVar[str] = "host"

    at: float
    name: str
    cores: int
    """0 where a saved file does not tell."""
    cpu_busy: int
    cpu_total: int
    io_some_us: int | None = None
    io_full_us: int | None = None
    memory_bytes: tuple[int, int] | None = None
    """Available, and in all."""
    swap_bytes: tuple[int, int] | None = None
    """Used, and in all."""
    swapped_bytes: tuple[int, int] | None = None
    """In and out, since boot."""
    network_bytes: tuple[int, int] | None = None
    """Received and sent, since boot."""
    cpu_stolen: int | None = None
    """The part of `cpu_busy` for which the hypervisor ran something else."""
    oom_kills: int | None = None
    summary: BoxSummary | None = None


class BlockedThread(Record, frozen=True):
    tid: int
    name: str
    kernel: KernelState
    runs: int | None = None
    """How often it has been given a CPU."""
    mount: str | None = None
    """That of the file that it waits on, as a path from here."""


class RunQueue(Record, frozen=True):
    """What the server's threads did since the last scan, in cores."""

    waiting: float
    running: float
    is_sample: bool = False
    """It is of the threads that were lately seen runnable, since there are too many to read all."""


class ThreadScan(Record, frozen=True):
    at: float
    runnable: int
    blocked: tuple[BlockedThread, ...] = ()
    """Those in D state."""
    run_queue: RunQueue | None = None


class ProcessReading(Observation, frozen=True):
    stream: ClassVar[str] = "process"

    at: float
    pid: int | None = None
    """None if there is no local server, in which case `note` says why."""
    note: str | None = None
    is_remote: bool = False
    started: int = 0
    state: str = "S"
    threads: int = 0
    cpu_s: float = 0.0
    cpu_limit: float | None = None
    """The cores that its affinity and quota allow."""
    io_bytes: int | None = None
    scan: ThreadScan | None = None
    starting_s: float | None = None
    """The age of a process that does not listen for clients yet."""
    resident_bytes: int | None = None
    swapped_bytes: int | None = None
    major_faults: int | None = None


class Neighbour(Record, frozen=True):
    pid: int
    name: str
    cores: float
    io_bytes_per_s: float
    resident_bytes: int = 0
    count: int = 1
    """Processes of one name are summed, under the pid of the busiest."""
    age_s: int | None = None


class NeighboursReading(Observation, frozen=True):
    stream: ClassVar[str] = "neighbours"
    stale_s: ClassVar[float] = 15.0

    at: float
    busiest: tuple[Neighbour, ...] = ()
    note: str | None = None
    """Why some processes' I/O is missing."""


class Filesystem(Record, frozen=True):
    mount: str
    kind: str
    roles: tuple[str, ...]
    devices: tuple[str, ...]
    """From the mounted device down to the disks. Empty where there is no block device."""
    free: int | None = None
    size: int | None = None

    @property
    def is_nearly_full(self) -> bool:
        return self.free is not None and self.free < (self.size or 0) / 20


class IoLimit(Record, frozen=True):
    device: str
    kind: str
    """riops, wiops, rbps or wbps."""
    limit: int
    used: int | None
    """The group's running total of requests or bytes."""
    file: str | None = None
    """The cgroup's file that holds the limit."""


class StorageReading(Observation, frozen=True):
    stream: ClassVar[str] = "storage"
    stale_s: ClassVar[float] = 5.0

    at: float
    filesystems: tuple[Filesystem, ...] = ()
    limits: tuple[IoLimit, ...] = ()
    labels: dict[str, str] = {}
    """The names that people know device-mapper devices by."""
    members: dict[str, tuple[str, ...]] = {}
    """The devices right below each that has several."""


class LogSection(Record, frozen=True):
    """The LOG section of SHOW ENGINE INNODB STATUS."""

    lsn: int
    checkpoint_lsn: int
    oldest_dirty_lsn: int | None = None
    max_checkpoint_age: int | None = None
    capacity: int | None = None
    family: str | None = None
    """Which redo implementation the wording points to."""


class StatusReading(Observation, frozen=True):
    stream: ClassVar[str] = "status"
    stale_s: ClassVar[float] = 4.5

    at: float
    counters: dict[str, int] = {}
    settings: dict[str, str] = {}
    """Variables, and the status values that are words. All names are in lower case."""
    log: LogSection | None = None
    recent_ages: tuple[int, ...] = ()
    """Checkpoint ages seen since the last reading, while they were worth watching closely."""
    own_queries: int = 0
    latency_s: float | None = None
    own_selects: int = 0
    own_disk_tables: int = 0
    """The temporary tables that dbtop's connection has made on disk, as most views of information_schema do."""

    def is_of_same_life(self, other: "StatusReading") -> bool:
        """Whether no restart lies between them. Uptime counts whole seconds, and an answer takes its time."""
        starts = [each.at - each.counters["uptime"] for each in (self, other) if "uptime" in each.counters]
        return len(starts) == 2 and abs(starts[0] - starts[1]) < 1.5 + max(self.latency_s or 0, other.latency_s or 0)

    @property
    def max_connections(self) -> int | None:
        text = self.settings.get("max_connections", "")
        return int(text) if text.isdecimal() else None

    @property
    def free_slots(self) -> int | None:
        """-1 when the slot that is reserved for an administrator is taken too."""
        connected, most = self.counters.get("threads_connected"), self.max_connections
        return None if connected is None or most is None else most - connected

    @property
    def is_full(self) -> bool:
        return self.free_slots is not None and self.free_slots <= 0


class LogReading(StatusReading, frozen=True):
    """A status reading again, with the InnoDB status that followed it and may be a tick later."""

    stream: ClassVar[str] = "innodb_status"
    stale_s: ClassVar[float] = 7.0


class ErrorsReading(Observation, frozen=True):
    stream: ClassVar[str] = "client_errors"
    stale_s: ClassVar[float] = 10.0

    at: float
    rates: dict[str, float] = {}
    """A second, by each error's number and name."""


class ConnectionState(Observation, frozen=True):
    """The state of the SQL connection."""

    stream: ClassVar[str] = "link"

    state: str = "absent"
    message: str | None = None
    error: int | None = None
    waiting_s: float | None = None
    notes: tuple[str, ...] = ()
    sees_others: bool = True
    """False if the account lacks PROCESS, without which the server silently lists only its own connections."""
    is_saved: bool = False
    """It is all from other tools' files, so what is absent may only not have been saved."""
    account: str = ""
    lacking: tuple[str, ...] = ()
    """The privileges for want of which a query was denied."""
    is_proxied: bool = False
    """A proxy numbers the connections in its own way, so a KILL that is sent through it would hit another."""

    def missing_grant(self, *privileges: str) -> str | None:
        """The note for the first of these that the account lacks."""
        return next((grant_note(each, self.account) for each in privileges if each in self.lacking), None)
