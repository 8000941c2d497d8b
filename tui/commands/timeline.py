"""Moving in time."""

import re
from contextlib import suppress
from functools import partial

from ...export.fields import moment
from ...feed.replay import ReplayFeed
from ...feed.view import FOLLOWING, LIVE
from ...model.errors import DbtopError
from ...model.journal import Event
from ...system.clock_times import epoch_of
from ..controller import Controller
from ..pages.catalogue import RANGE_PAGES
from . import marking
from .moving import show

_TIME = re.compile(r"(\d{4}-\d\d-\d\d[ T])?([01]?\d|2[0-3]):?([0-5]\d)(?::?([0-5]\d))?")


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
    """It goes there as soon as the text is a time, and back if that is taken away again."""
    ui, feed, (focus, view), latest = controller.ui, controller.feed, (controller.ui.focus, controller.shown.view), ""

    def go(text: str) -> None:
        nonlocal latest
        start, is_minute = _time(text, *feed.view.extent)
        latest, ui.focus = text, focus
        if is_minute:
            feed.seek_event(start, start + 60, lambda e: controller.host.run_soon(partial(found, text, start, e)))
        else:
            feed.seek(start + 0.999)

    def found(text: str, start: float, event: Event | None) -> None:
        if text == latest:
            _show_minute(controller, start, event)

    def preview(text: str) -> None:
        nonlocal latest
        if sum(map(str.isdecimal, text)) >= 4:  # With three, another may be on its way.
            with suppress(DbtopError):
                go(text)
        elif latest and view.tick:
            latest, ui.focus = "", focus
            feed.go_to_end() if view.mode in (LIVE, FOLLOWING) else feed.seek(view.tick.time)

    controller.host.ask("Go to (0312 or 03:12:45)", lambda text: go(text) if text else None, "", preview)


def _time(text: str, first: float, last: float) -> tuple[float, bool]:
    """Also whether it is a whole minute."""
    if (parts := _TIME.fullmatch(text)) is None:
        raise DbtopError(f"{text!r} is not a time such as 0312, 03:12:45 or 2026-01-31 03:12.")
    day, hours, minutes, seconds = parts.groups()
    start = epoch_of(f"{day or ''}{hours:0>2}:{minutes}:{seconds or '00'}", last)
    if start > last or start + (1 if seconds else 60) <= first:
        raise DbtopError(f"There is nothing at {text}. The history covers {moment(first)} to {moment(last)}.")
    return start, not seconds


def _show_minute(controller: Controller, start: float, event: Event | None) -> None:
    """Its gravest event, or else its load."""
    if event:
        return marking.show_event(controller, event)
    if controller.ui.focus.page not in RANGE_PAGES:
        show(controller, "load")
    controller.ui.change(seconds=60.0)
    return controller.tell(f"There was no incident or hiccup in the minute from {moment(start)}.")


def double_speed(controller: Controller, times: int) -> None:
    if not isinstance(controller.feed, ReplayFeed):
        raise DbtopError("Speed is for replays. Press w to save what was seen, and replay that.")
    controller.feed.change_speed(2.0**times)


def save(controller: Controller) -> None:
    controller.live.save()
