"""Moving in time, and marking it."""

from ...feed.replay import ReplayFeed
from ...model.errors import DbtopError
from ..desk import Desk
from ..scene import Prompt


def toggle_pause(desk: Desk) -> None:
    desk.feed.toggle_pause()


def skip(desk: Desk, seconds: int) -> None:
    desk.feed.skip(seconds)


def jump(desk: Desk, direction: int) -> None:
    desk.feed.jump(direction)


def go_to_end(desk: Desk) -> None:
    desk.feed.go_to_end()


def double_speed(desk: Desk, times: int) -> None:
    if not isinstance(desk.feed, ReplayFeed):
        raise DbtopError("Speed is for replays. Press w to save what was seen, and replay that.")
    desk.feed.change_speed(2.0**times)


def ask_mark(desk: Desk) -> None:
    def put(note: str) -> None:
        desk.feed.mark(marked, note)
        desk.tell("Marked. [ and ] jump to marks, and 5 lists them.")

    marked = desk.shown.tick.time
    desk.ui.prompt = Prompt("Note", put)


def save(desk: Desk) -> None:
    desk.live.save()
