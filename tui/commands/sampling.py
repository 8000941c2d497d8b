"""Taking stacks, and choosing whose and how."""

from collections.abc import Callable
from functools import partial

from ...feed.live import CONTINUOUS, Request
from ...model.errors import DbtopError
from ...model.stacks.sweep import DUMPERS, STOPPING_DUMPERS
from ..desk import Desk
from .moving import show


def sample(desk: Desk, seconds: float) -> None:
    desk.live.sample(Request(seconds, desk.target))


def show_profile(desk: Desk) -> None:
    desk.target = None
    desk.live.release_stacks()


def toggle_continuous(desk: Desk) -> None:
    if desk.live.is_sampling:
        desk.live.stop_sampling()
    else:
        sample(desk, CONTINUOUS)


def keep_reference(desk: Desk) -> None:
    if (tally := desk.shown.view.tally) is None:
        raise DbtopError("There is no sample to keep. Press s to take one.")
    desk.ui.reference = tally.copy()
    desk.tell("Kept as the base. Press c to compare another sample with it.")


def choose_target(desk: Desk) -> None:
    def use(pid: int | None) -> None:
        desk.target = pid
        sample(desk, 0)
        show(desk, "stacks")

    targets = [(None, "The server"), *desk.live.processes(servers_only=False)]
    desk.choose("Process to sample", [(text, partial(use, pid)) for pid, text in targets])


def choose_dumper(desk: Desk) -> None:
    def use(name: str, readnever: bool) -> None:
        live.sample(Request(0, desk.target, name, readnever))
        show(desk, "stacks")

    def warn(name: str, readnever: bool = False) -> None:
        if name not in STOPPING_DUMPERS:
            return use(name, readnever)
        run = (f"Run it. {STOPPING_DUMPERS[name]}", partial(use, name, readnever))
        return desk.choose(f"{name} stops threads", [("Cancel", lambda: None), run])

    live = desk.live
    choices: list[tuple[str, Callable[[], None]]] = [
        (f"{n:16}{'STOPS THREADS' if n in STOPPING_DUMPERS else 'stops nothing'}", partial(warn, n)) for n in DUMPERS
    ]
    desk.choose("Dumper for one sample", [*choices, ("gdb --readnever STOPS THREADS", partial(warn, "gdb", True))])


def choose_server(desk: Desk) -> None:
    live = desk.live
    desk.choose("Server", [(text, partial(live.choose_server, pid)) for pid, text in live.processes(servers_only=True)])
