"""Markup and escape codes, in all that a server, a process or a colleague can name, show as plain text."""

import pytest

from dbtop.model.marks import Mark
from dbtop.recording.marks import MarksFile
from lab.hostile import HOSTILE, SHOWN, write_hostile
from lab.screens import screen_of


@pytest.fixture(scope="module")
def hostile(tmp_path_factory, staged):
    path = write_hostile(tmp_path_factory.mktemp("hostile") / "r")
    MarksFile(str(path)).append(Mark(staged["row_lock"].shown_at, HOSTILE, HOSTILE))
    return path


@pytest.mark.parametrize(
    ("event", "tour"),
    [
        ("row_lock", "0 4 7 8 5 6 tab+tab tab tab 0+6+enter f t 3 c"),
        ("fs_frozen", "0 1 3 5 6+shift+tab+shift+tab"),
    ],
)
async def test_every_view(hostile, staged, event, tour):
    async with screen_of(hostile, (200, 60), keeps_marks=True, at=staged[event].shown_at) as screen:
        for step in tour.split():
            text = await screen.press(*(key.replace("_", "+") for key in step.replace("shift+", "shift_").split("+")))
            page = text.partition("\n─")[2].rpartition("◆ ")[0] or text
            assert text.replace("\n", "").isprintable() and SHOWN in page, text
            assert {strip.cell_length for strip in screen.strips()} == {200}


async def test_a_list_to_choose_from_and_a_pasted_line(demo):
    async with screen_of(demo) as screen:
        screen.app.choose(HOSTILE[:9], [(HOSTILE, lambda: None)])
        text = await screen.settled()
        assert f"{SHOWN}\n {HOSTILE[:9]}:" in text
        await screen.press("escape", "m")
        assert f"Note: one two {SHOWN}" in await screen.paste(f"one\ntwo {HOSTILE}")
