"""A run of ticks, summed up for a report."""

from collections import Counter
from dataclasses import dataclass, field

from .diagnosis.finding import Finding
from .disks.device import STATES, Disk
from .stacks.groups import Tally
from .step import Stepped
from .tick import Tick

_MOST_EPISODES = 200
_MOST_SWEEPS = 60


@dataclass
class Episode:
    """A stretch with one leading cause."""

    incident: str
    start: float
    end: float
    worst: Tick
    is_over: bool = False
    tally: Tally = field(default_factory=Tally)

    @property
    def finding(self) -> Finding | None:
        return self.worst.findings[0] if self.worst.findings else None


@dataclass
class DiskPeaks:
    busiest: Disk
    """At its longest queue."""
    worst_state: str
    ticks_in: Counter[str] = field(default_factory=Counter)


class Summary:
    def __init__(self) -> None:
        self.first: Tick | None = None
        self.last: Tick | None = None
        self.ticks = 0
        self.episodes: list[Episode] = []
        self.episodes_left_out = 0
        self.gaps: list[tuple[float, float]] = []
        self.disks: dict[str, DiskPeaks] = {}
        self.tightest_redo: Tick | None = None
        self.latest_redo: Tick | None = None
        self.calm_tally = Tally()
        """Samples taken outside any episode."""
        self._open: Episode | None = None

    def add(self, stepped: Stepped) -> None:
        tick = stepped.tick
        if stepped.after_gap and self.last:
            self.gaps.append((self.last.time, tick.time))
            self._open = None
        self.first, self.last, self.ticks = self.first or tick, tick, self.ticks + (not tick.priming)
        self._add_to_episode(tick)
        tally = self._open.tally if self._open else self.calm_tally
        if tick.new_sweep and tally.sweeps < _MOST_SWEEPS:
            tally.add(tick.new_sweep)
        for disk in tick.disks:
            peaks = self.disks.get(disk.name) or self.disks.setdefault(disk.name, DiskPeaks(disk, disk.state))
            peaks.ticks_in[disk.state] += not tick.priming
            peaks.worst_state = max(peaks.worst_state, disk.state, key=STATES.index)
            if (disk.rates.queue or 0) >= (peaks.busiest.rates.queue or 0):
                peaks.busiest = disk
        if tick.redo:
            self.latest_redo = tick
            if not (self.tightest_redo and self.tightest_redo.redo) or tick.redo.age > self.tightest_redo.redo.age:
                self.tightest_redo = tick

    def _add_to_episode(self, tick: Tick) -> None:
        episode = self._open
        if episode and episode.incident != tick.incident:
            episode.is_over, episode = True, None
        if episode:
            episode.end = tick.time
            if _weight(tick) >= _weight(episode.worst):
                episode.worst = tick
        elif tick.incident:
            lasted_s = tick.findings[0].duration_s if tick.findings else tick.link.waiting_s or 0
            episode = Episode(tick.incident, tick.time - lasted_s, tick.time, tick)
            if len(self.episodes) < _MOST_EPISODES:
                self.episodes.append(episode)
            else:
                self.episodes_left_out += 1
        self._open = episode


def _weight(tick: Tick) -> tuple[bool, int, bool]:
    """A finding lingers a little after its cause has gone, and such a tick shows nothing."""
    finding = tick.findings[0] if tick.findings else None
    return (finding is not None and not finding.is_fading, (finding and finding.threads) or 0, tick.sweep is not None)
