"""A run of ticks, summed up for a report."""

from collections import Counter
from dataclasses import dataclass, field

from .diagnosis.finding import STALLED, UNKNOWN, Finding
from .diagnosis.verdict import CLEARS_AFTER_S
from .disks.device import STATES, Disk
from .events import Change, LogLine
from .profile.hiccups import Hiccup
from .stacks.groups import Tally
from .step import Stepped
from .tick import Tick

_MOST_INCIDENTS = _MOST_EVENTS = 200
_MOST_SWEEPS = 60
_VAGUE = (UNKNOWN, "unanswered", "trigger", "server_down")


@dataclass
class Incident:
    """One stall, whichever causes lead during it."""

    start: float
    end: float
    is_over: bool = False
    ticks: Counter[str] = field(default_factory=Counter)
    """For how many each cause has led."""
    worst_of: dict[str, Tick] = field(default_factory=dict)
    tally: Tally = field(default_factory=Tally)
    _displaced: Tick | None = None

    def note(self, cause: str, tick: Tick) -> None:
        self.end, self.is_over = tick.time, False
        self.ticks[cause] += 1
        before = self.worst_of.get(cause, tick)
        worst = self.worst_of[cause] = max(tick, before, key=_weight)
        self._displaced = before if _names_holder(worst) < _names_holder(before) else None

    def note_release(self) -> None:
        """The last tick may have been read across the stall's end, with the waiters but without their holder."""
        displaced, self._displaced = self._displaced, None
        if displaced:
            self.worst_of[displaced.findings[0].cause] = displaced

    @property
    def cause(self) -> str:
        """The one that led for longest, of those that say most."""
        return max(self.ticks, key=lambda cause: (cause not in _VAGUE, self.ticks[cause]))

    @property
    def worst(self) -> Tick:
        return self.worst_of[self.cause]

    @property
    def finding(self) -> Finding | None:
        return self.worst.findings[0] if self.worst.findings else None

    @property
    def harm(self) -> float:
        """Roughly, the time that clients lost."""
        finding = self.finding
        is_stalled = finding is not None and finding.severity == STALLED
        return (self.end - self.start + 1) * ((finding and finding.threads) or 1) * (3 if is_stalled else 1)


@dataclass
class DiskPeaks:
    busiest: Disk
    """At its longest queue."""
    worst_state: str
    ticks_in: Counter[str] = field(default_factory=Counter)


@dataclass
class RedoPeaks:
    """Of a log of one size."""

    fullest: Tick
    busiest: Tick
    """At its highest sustained rate."""


class Summary:
    def __init__(self) -> None:
        self.first: Tick | None = None
        self.last: Tick | None = None
        self.ticks = 0
        self.incidents: list[Incident] = []
        self.incidents_left_out = 0
        self.gaps: list[tuple[float, float]] = []
        self.events: dict[LogLine | Change, None] = {}
        self.hiccups: list[Hiccup] = []
        self.warnings: dict[str, tuple[float, Finding]] = {}
        """When each was first given, and as it was last."""
        self.disks: dict[str, DiskPeaks] = {}
        self.redo: dict[int | None, RedoPeaks] = {}
        """By the log's size."""
        self.latest_redo: Tick | None = None
        self.calm_tally = Tally()
        """Samples taken outside any incident."""
        self.notes: dict[str, None] = {}
        """What other tools' files lack."""
        self.was_served = False
        self._open: Incident | None = None

    def add(self, stepped: Stepped) -> None:
        tick = stepped.tick
        if stepped.after_gap and self.last:
            self.gaps.append((self.last.time, tick.time))
            self._open = None
        self.ticks += not tick.priming
        self._add_to_incident(tick)
        # Stacks come a tick after they were asked for.
        is_stalled = _is_seen(tick) or bool(self.last and _is_seen(self.last))
        tally = self._open.tally if self._open and is_stalled else self.calm_tally
        if tick.new_sweep and tally.sweeps < _MOST_SWEEPS:
            tally.add(tick.new_sweep)
        self.hiccups += tick.hiccups.ended
        for warning in tick.warnings:
            self.warnings[warning.cause] = self.warnings.get(warning.cause, (tick.time,))[0], warning
        self.glance(tick)

    def close_incident(self) -> None:
        """The next tick does not follow the last."""
        self._open = None

    def glance(self, tick: Tick) -> None:
        """What a tick tells without those round it."""
        self.first, self.last = self.first or tick, tick
        self.was_served |= tick.has_status and tick.activity.qps is not None
        self.notes |= dict.fromkeys(tick.notes if tick.link.is_saved else ())
        if len(self.events) < _MOST_EVENTS:
            events: tuple[LogLine | Change, ...] = (*tick.events.lines, *tick.events.changes)
            self.events |= dict.fromkeys(e for e in events if e.time >= self.first.time or tick.link.is_saved)
        for disk in tick.disks:
            peaks = self.disks.get(disk.name) or self.disks.setdefault(disk.name, DiskPeaks(disk, disk.state))
            peaks.ticks_in[disk.state] += not tick.priming
            peaks.worst_state = max(peaks.worst_state, disk.state, key=STATES.index)
            if (disk.rates.queue or 0) >= (peaks.busiest.rates.queue or 0):
                peaks.busiest = disk
        if tick.redo:
            self.latest_redo, redo = tick, self.redo.setdefault(tick.redo.capacity, RedoPeaks(tick, tick))
            redo.fullest = max(redo.fullest, tick, key=lambda each: each.redo.age if each.redo else 0)
            redo.busiest = max(tick, redo.busiest, key=_redo_rate)

    def _add_to_incident(self, tick: Tick) -> None:
        incident, cause = self._open, tick.incident
        if cause is None or not _is_seen(tick):
            if incident:
                incident.note_release()
                if cause is None:
                    incident.is_over = True
                else:
                    incident.end = _true_end(incident, tick)
            return
        seen = [finding for finding in tick.findings if not finding.is_fading]
        start = tick.time - max([tick.link.waiting_s or 0, *(finding.duration_s for finding in seen)])
        if incident is None or (incident.is_over and start > incident.end + CLEARS_AFTER_S):
            incident = self._open = Incident(start, tick.time)
            if len(self.incidents) < _MOST_INCIDENTS:
                self.incidents.append(incident)
            else:
                self.incidents_left_out += 1
        incident.note(cause, tick)


def _is_seen(tick: Tick) -> bool:
    return not all(finding.is_fading for finding in tick.findings) if tick.findings else tick.incident is not None


def _true_end(incident: Incident, tick: Tick) -> float:
    """A finding stays a little after its evidence has gone. The looks tell when the clients were let go."""
    _, released = tick.hiccups.last_run or (0.0, 0.0)
    return released if abs(released - incident.end) <= CLEARS_AFTER_S and released > incident.start else incident.end


def _weight(tick: Tick) -> tuple[bool, int, int, bool]:
    finding = tick.findings[0] if tick.findings else None
    is_seen, threads = finding is not None and not finding.is_fading, (finding and finding.threads) or 0
    return is_seen, threads, _names_holder(tick), tick.sweep is not None


def _names_holder(tick: Tick) -> int:
    """More, if it also tells how to end it."""
    return sum((finding.blocker is not None) + finding.may_kill for finding in tick.findings[:1])


def _redo_rate(tick: Tick) -> float:
    sizing = tick.redo and tick.redo.sizing
    return sizing.bytes_per_hour if sizing and sizing.least_size else -1
