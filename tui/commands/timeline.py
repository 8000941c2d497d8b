"""Moving in time."""

import re
from contextlib import suppress

from ...export.fields import moment
from ...feed.replay import ReplayFeed
from ...model.errors import DbtopError
from ...model.journal import Event
from ...system.clock_times import epoch_of
from ..controller import Controller
from ..pages.catalogue import RANGE_PAGES
from . import marking
from .moving import show

_TIME = re.compile(r"(\d{4}-\d\d-\d\d[ T])?(\d\d?):?(\d\d)(?::?(\d\d))?")


def toggle_pause(controller: Controller) -> None:
    controller.feed.toggle_pause()


def skip(controller: Controller, seconds: int) -> None:
    controller.feed.skip(seconds)


def seek(controller: Controller, start: float, end: float) -> None:
    """To the middle of a cell of the timeline, or of the last one that the mouse was dragged over."""
    controller.feed.seek((start + end) / 2)


def go_to_end(controller: Controller) -> None:
    controller.feed.go_to_end()


def ask_time(controller: Controller) -> None:
    def preview(text: str) -> None:
        with suppress(DbtopError):
            if sum(map(str.isdecimal, text)) >= 4:  # With three, another may be on its way.
                go_to_time(controller, text)

    controller.host.ask("Go to (0312 or 03:12:45)", lambda text: go_to_time(controller, text), "", preview)


def go_to_time(controller: Controller, text: str) -> None:
    """A whole minute means what happened in it: its gravest event, or else its load."""

    def found(event: Event | None) -> None:
        if event:
            return marking.show_event(controller, event)
        if controller.ui.focus.page not in RANGE_PAGES:
            show(controller, "load")
        controller.ui.change(seconds=60.0)
        return controller.tell(f"There was no incident or hiccup in the minute from {moment(start)}.")

    if (parts := _TIME.fullmatch(text)) is None:
        raise DbtopError(f"{text!r} is not a time such as 0312, 03:12:45 or 2026-01-31 03:12.")
    (day, hours, minutes, seconds), (first, last) = parts.groups(), controller.feed.view.extent
    start = epoch_of(f"{day or ''}{hours:0>2}:{minutes}:{seconds or '00'}", last)
    if start > last or start + (1 if seconds else 60) <= first:
        raise DbtopError(f"There is nothing at {text}. The history covers {moment(first)} to {moment(last)}.")
    if seconds:
        controller.feed.seek(start + 0.999)
    else:
        controller.feed.seek_event(start, start + 60, found)


def double_speed(controller: Controller, times: int) -> None:
    if not isinstance(controller.feed, ReplayFeed):
        raise DbtopError("Speed is for replays. Press w to save what was seen, and replay that.")
    controller.feed.change_speed(2.0**times)


def save(controller: Controller) -> None:
    controller.live.save()
