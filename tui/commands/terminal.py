"""The theme, the mouse, and leaving."""

import os
from functools import partial

from ...feed.file_writer import FileJob, write_once
from ...system.config_files import config_path
from ...themes.loading import load_theme, theme_names
from ..controller import Controller


def choose_theme(controller: Controller) -> None:
    def use(name: str) -> None:
        controller.host.use_theme(load_theme(name))
        job = FileJob(os.fsencode(config_path("theme")), f"{name}\n", replaces=True, makes_folder=True)
        write_once(job, lambda problem: controller.tell(problem or f"The theme {name} is remembered."))

    controller.choose("Theme", [(name, partial(use, name)) for name in theme_names()])


def toggle_mouse(controller: Controller) -> None:
    controller.tell(
        "The mouse is on." if controller.host.switch_mouse() else "The mouse is off, so the terminal selects text."
    )


def leave(controller: Controller) -> None:
    controller.host.leave()
