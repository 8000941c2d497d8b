"""Ticks on their way to a recording."""

from msgspec import Struct, msgpack
from msgspec.structs import replace

from ..model.incidents import Incidents, Outline
from ..model.journal import Event, Journal
from ..model.masked_samples import masked_sample, masked_state
from ..model.opening import opening_of
from ..model.step import Stepped
from .format import pack

_SEGMENT_TICKS = 60
_SEGMENT_BYTES = 2 << 20  # A backlog drops whole segments, so it must hold several.


class Entry(Struct, frozen=True, array_like=True):
    """Its blobs are packed, so that queues hold minutes of a crowded server."""

    time: float
    sample: bytes
    incident: str | None
    after_gap: bool
    events: tuple[Event, ...] = ()
    opening: bytes = b""
    """Only where a segment starts."""
    state: bytes = b""
    """Likewise: the model's, before the sample."""
    outlines: tuple[Outline, ...] = ()
    """Of the incidents that this tick begins or brings up to date."""

    @property
    def size(self) -> int:
        return len(self.sample) + len(self.opening) + len(self.state)


class EntryMaker:
    def __init__(self, *, keep_literals: bool) -> None:
        self._keep_literals = keep_literals
        self._since_opening, self._bytes, self._time = _SEGMENT_TICKS, 0, 0.0
        self._has_gap, self._journal, self._incidents = False, Journal(), Incidents()

    def make(self, stepped: Stepped) -> Entry:
        state, sample, tick, after_gap = stepped
        after_gap = after_gap or self._has_gap or sample.priming
        # Only the ends of segments and chunks tell a reader which times there are.
        is_set_back, self._time = sample.time < self._time, sample.time
        is_full = self._since_opening >= _SEGMENT_TICKS or self._bytes >= _SEGMENT_BYTES
        starts_segment = after_gap or is_set_back or is_full
        self._since_opening, self._has_gap = 1 if starts_segment else self._since_opening + 1, False
        sample = sample if self._keep_literals else masked_sample(sample)
        packed = pack(msgpack.encode(sample), level=1)
        outlines = tuple(incident.outline for incident in self._incidents.add(tick, after_gap=after_gap))
        entry = Entry(sample.time, packed, tick.incident, after_gap, self._journal.entries(tick), outlines=outlines)
        self._bytes = entry.size + (0 if starts_segment else self._bytes)
        if not starts_segment:
            return entry
        state = state if self._keep_literals else masked_state(state)
        return replace(entry, opening=pack(msgpack.encode(opening_of(state))), state=pack(msgpack.encode(state)))

    def note_loss(self) -> None:
        """The last entry was dropped, so the next must stand on its own."""
        self._has_gap = True
