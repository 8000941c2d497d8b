"""Connections, transactions and locks, as the server lists them."""

from msgspec import Struct

_BACKGROUND_COMMANDS = ("Sleep", "Daemon", "Connect", "Binlog Dump", "Binlog Dump GTID", "Slave_IO", "Slave_SQL")
_REPLICA_IDLE_STATES = ("Waiting for an event", "Waiting for work", "Waiting for source", "Waiting for master")


class Session(Struct, frozen=True, array_like=True, gc=False):
    id: int
    user: str
    host: str
    db: str | None
    command: str
    time_s: int
    state: str
    query: str | None
    tid: int | None = None
    """The OS thread, as the server sees it."""

    @property
    def is_active(self) -> bool:
        if self.state.startswith("Waiting for") and self.state.endswith(" lock"):
            return True  # A replication thread can be a victim too.
        is_idle_replica = self.state.startswith(_REPLICA_IDLE_STATES) or "has read all relay log" in self.state
        return self.command not in _BACKGROUND_COMMANDS and not is_idle_replica


class Transaction(Struct, frozen=True, array_like=True, gc=False):
    id: str
    session: int
    age_s: int
    waited_s: int | None
    """None unless it waits for a lock."""
    rows_locked: int
    locks: int


class MetadataLock(Struct, frozen=True, array_like=True, gc=False):
    session: int
    kind: str
    name: str
    mode: str
    granted: bool


class SessionsReading(Struct, frozen=True, omit_defaults=True):
    """None is what was not asked for, or what the server cannot tell."""

    at: float
    sessions: tuple[Session, ...]
    has_idle: bool = False
    """Whether idle connections are listed too."""
    transactions: tuple[Transaction, ...] | None = None
    row_waits: tuple[tuple[str, str], ...] | None = None
    """Pairs of a waiting and a blocking transaction."""
    metadata_locks: tuple[MetadataLock, ...] | None = None
