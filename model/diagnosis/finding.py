"""What the diagnosis concludes."""

from enum import IntEnum

from msgspec import Struct
from msgspec.structs import replace

STALLED, SLOW = SEVERITIES = ("stalled", "slow")
UNKNOWN = "unknown"
"""The cause of the general finding."""
FEW = 4
"""So many connections may be waiting their turn by design."""


class Rank(IntEnum):
    """The order of findings. Each cause can bring about those below it, and rarely those above."""

    STOPPED = 0
    SUSPENDED = 5
    FROZEN = 10
    HUNG = 20
    NO_SPACE = 30
    REDO_CONSUMER = 35
    LOCK_AT_THE_ROOT = 38
    SMALL_REDO = 40
    LIMIT = 45
    THROTTLED = 50
    DISK_TAKEN_BY_OTHERS = 60
    OTHER_NODE = 70
    LOCK = 100
    QUEUE = 105
    STATEMENT = 110
    BUFFER_POOL = 120
    DISK_FILLED_BY_SERVER = 130
    SLOW_DISK = 135
    REDO = 140
    HICCUPS = 142
    CONTENTION = 145
    CPU = 150
    UNKNOWN = 155
    REPLICA = 158
    CONNECTIONS = 160


class Finding(Struct, frozen=True, omit_defaults=True):
    cause: str
    rank: int
    summary: str
    evidence: tuple[str, ...]
    advice: str
    threads: int | None = None
    """How many it holds up."""
    duration_s: float = 0.0
    blocker: int | None = None
    candidates: tuple[int, ...] = ()
    """Connections that may be the blocker, where the server cannot tell."""
    is_fading: bool = False
    """Its evidence was not seen on this tick. It stays a little longer, in case that comes back."""
    is_blocker_busy: bool = False
    may_kill: bool = False
    """Whether ending the blocker is safe and would help."""
    cancellable: int | None = None
    """The waiting statement that the others queue behind, if cancelling it frees them."""
    severity: str | None = None
    """A cause may leave this, `statement` and `object` to what the clients suffer."""
    statement: str | None = None
    object: str | None = None
    wait: str | None = None
    """The leading one, by which the screen calls the general finding."""
    is_root: bool = False
    """Its holder is idle, prepared or rolling back, and so would keep the lock on the quickest of servers."""
    effect_of: str | None = None
    """The cause whose lock its own holder waits for."""

    @property
    def title(self) -> str:
        return self.wait if self.cause == UNKNOWN and self.wait else self.cause

    @property
    def kill_statement(self) -> str | None:
        """The mildest that may help."""
        return f"KILL {'QUERY ' if self.is_blocker_busy else ''}{self.blocker};" if self.may_kill else None

    @property
    def ends_a_connection(self) -> bool:
        return self.may_kill or self.cancellable is not None

    def without_kill(self, advice: str) -> "Finding":
        """This advice takes the place of any that ends a connection or a statement."""
        return replace(self, may_kill=False, cancellable=None, advice=advice) if self.ends_a_connection else self

    def kill_statement_for(self, session: int) -> str | None:
        if session == self.cancellable:
            return f"KILL QUERY {session};"
        return self.kill_statement if session == self.blocker else None
