"""What only the text of InnoDB's status tells: long waits for latches, the last deadlock, and pending I/O."""

from typing import ClassVar

from .sample import Record
from .streams import Observation


class SemaphoreWait(Record, frozen=True):
    latch: str
    place: str
    """Where in the source it waits."""
    waited_s: float
    holder: str | None = None
    """The thread, and where it took the latch, if the text says."""


class Deadlock(Record, frozen=True):
    when: str | None
    """By the server's clock, as it printed that."""
    statements: tuple[str, ...]
    """Normalised."""
    table: str | None = None
    rolled_back: int | None = None
    """Which of them, from 1."""


class InnodbReading(Observation, frozen=True):
    stream: ClassVar[str] = "innodb_text"

    at: float
    semaphores: tuple[SemaphoreWait, ...] = ()
    deadlock: Deadlock | None = None
    pending: dict[str, int] = {}
    """Of reads, writes and fsyncs."""
    per_s: dict[str, float] = {}
