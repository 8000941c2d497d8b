"""What a Feed gives the screen to draw."""

from typing import NamedTuple

from ..model.history import Point
from ..model.marks import Mark
from ..model.stacks.groups import Tally
from ..model.tick import Tick

LIVE, PAUSED, PLAYING, FOLLOWING = "live", "paused", "playing", "following"


class Timeline(NamedTuple):
    start: float
    end: float
    incidents: tuple[tuple[float, float], ...]
    gap_ends: tuple[float, ...]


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
