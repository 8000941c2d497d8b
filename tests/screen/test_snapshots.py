"""Every view of the demo, drawn by the real application. DBTOP_UPDATE_SNAPSHOTS=1 rewrites the files."""

import asyncio
import os
import time
from pathlib import Path

import pytest
from rich.color import ColorSystem

from dbtop.feed.replay import ReplayFeed
from dbtop.recording.files import FileReader
from dbtop.themes.loading import BUILT_IN, load_theme
from dbtop.tui.app import DbtopApp
from dbtop.tui.pages.catalogue import PAGES
from lab.programs import ROOT

SNAPSHOTS = Path(__file__).with_name("snapshots")
ROW_LOCK, FROZEN, REDO = "]lll", "]]llll", "]]]]llll"
KEYS = {
    "overview": FROZEN,
    "disks": FROZEN + "1",
    "redo": REDO + "2",
    "stacks": FROZEN + "3j",
    "functions": REDO + "t",
    "flame": REDO + "fj",
    "comparison": ROW_LOCK + "b]llllc",
    "connections": ROW_LOCK + "4",
    "findings": ROW_LOCK + "5",
    "help": "]?",
    "palette": "]:stack",
}


@pytest.fixture(autouse=True)
def _utc(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


def drawn(keys, size, theme="dark", ascii_only=False):
    async def drive():
        feed = ReplayFeed(FileReader(str(ROOT / "recording/demo.dbtop")), None, speed=0.25)
        app = DbtopApp(feed, load_theme(theme), ascii_only=ascii_only)
        async with app.run_test(size=size) as pilot:
            await pilot.pause()
            for key in keys:
                app.controller.press(key)
                await asyncio.to_thread(feed.settle)
                app.canvas.show(app.controller.draw(*size), size[0])
            await pilot.pause()
            assert app.failure is None
            feed.close()
            return [app.canvas.render_line(y) for y in range(size[1])]

    return asyncio.run(drive())


def check(name, text):
    if os.environ.get("DBTOP_UPDATE_SNAPSHOTS"):
        SNAPSHOTS.mkdir(exist_ok=True)
        (SNAPSHOTS / name).write_text(text)
    assert text == (SNAPSHOTS / name).read_text()


def plain(strips):
    return "".join(strip.text.rstrip() + "\n" for strip in strips)


def test_every_page_has_a_snapshot():
    assert set(KEYS) >= set(PAGES)


@pytest.mark.parametrize("size", [(80, 24), (200, 60)], ids=["80x24", "200x60"])
@pytest.mark.parametrize("view", KEYS)
def test_view(view, size):
    strips = drawn(KEYS[view], size)
    assert {sum(segment.cell_length for segment in strip) for strip in strips} == {size[0]}
    check(f"{view}-{size[0]}x{size[1]}.txt", plain(strips))


@pytest.mark.parametrize("theme", BUILT_IN)
def test_theme(theme):
    rows = (
        "".join(s.style.render(s.text, color_system=ColorSystem.TRUECOLOR) for s in strip)
        for strip in drawn(FROZEN, (80, 24), theme)
    )
    check(f"theme-{theme}.ansi", "\n".join(rows) + "\n")


def test_ascii():
    text = plain(drawn(REDO, (80, 24), ascii_only=True))
    assert text.isascii()
    check("ascii.txt", text)
