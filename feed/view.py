"""What a Feed gives the screen to draw."""

from typing import NamedTuple

from ..model.activity import is_same_life
from ..model.history import Point
from ..model.incidents import Outline
from ..model.marks import Mark
from ..model.stacks.groups import Tally
from ..model.tick import Tick

LIVE, PAUSED, PLAYING, FOLLOWING = "live", "paused", "playing", "following"


class Timeline(NamedTuple):
    start: float
    end: float
    incidents: tuple[tuple[float, float], ...]
    gap_ends: tuple[float, ...]


class Present(NamedTuple):
    """How things stand now, whichever tick is shown."""

    time: float
    """Of the latest tick."""
    silent_s: float = 0.0
    """For how long a recording that is followed has had no tick, once that is too long."""
    incident: Outline | None = None
    """The latest, if it goes on or began while the screen was paused."""
    tick: Tick | None = None


class View(NamedTuple):
    tick: Tick | None = None
    history: tuple[Point, ...] = ()
    mode: str = LIVE
    speed: float = 1.0
    timeline: Timeline | None = None
    marks: tuple[Mark, ...] = ()
    tally: Tally | None = None
    sampling: str | None = None
    """What the sampler is doing for the user."""
    notes: tuple[str, ...] = ()
    is_recording: bool = False
    extent: tuple[float, float] = (0.0, 0.0)
    """The first and last time of all that can be gone back to."""
    present: Present | None = None
    """Set where the screen is meant to show the present, and does not."""

    def still_advises(self, kill: str) -> bool:
        """Whether a KILL of the tick that is shown is also advised now, for the same life of the server."""
        if self.present is None or self.tick is None:
            return self.mode in (LIVE, FOLLOWING)
        if (now := self.present.tick) is None or not is_same_life(self.tick.activity, now.activity):
            return False
        return any(
            kill == each.kill_statement_for(n) for each in now.findings for n in (each.blocker, each.cancellable) if n
        )
