"""What the recorder and its writing process say to each other."""

from msgspec import Struct

from ..model.marks import Mark
from ..recording.entries import Entry


class RecordingOptions(Struct, frozen=True):
    path: bytes
    keep_literals: bool = False
    group: int | None = None
    max_age_s: float | None = None
    max_bytes: int | None = None
    min_free_bytes: int = 0
    before_s: float | None = None
    """If given, only incidents are kept, each with this long before it."""


class Delivery(Struct, frozen=True, array_like=True):
    entry: Entry | None = None
    mark: Mark | None = None


class WriterStatus(Struct, frozen=True):
    problem: str | None = None
    is_fatal: bool = False
    marks: tuple[Mark, ...] = ()
    devices: tuple[str, ...] = ()
    """Those under the recording."""
    note: str | None = None
    written_at: float = 0.0
    """The time of the last tick up to which the file has all that it should."""
