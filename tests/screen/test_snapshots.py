"""Every view of the demo, drawn by the real application. DBTOP_UPDATE_SNAPSHOTS=1 rewrites the files.

A file has the text, and then for each theme each row's runs of one style.
"""

import os
from itertools import groupby
from pathlib import Path

import pytest

from dbtop.themes.loading import BUILT_IN, load_theme
from dbtop.tui.pages.catalogue import PAGES
from lab.screens import VIEWS, screen_of

SNAPSHOTS = Path(__file__).with_name("snapshots")


async def drawn(screen, themes):
    text, legend = screen.text(), {}
    for theme in themes:
        screen.app.use_theme(load_theme(theme))
        await screen.settled()
        text += f"\n{theme}\n"
        for strip in screen.strips():
            runs = groupby((part for part in strip if part.text), lambda part: str(part.style))
            lengths = [(legend.setdefault(style, len(legend)), sum(p.cell_length for p in run)) for style, run in runs]
            assert sum(length for _, length in lengths) == screen.app.size.width
            text += " ".join(f"{length}:{number}" for number, length in lengths) + "\n"
    return text + "\n" + "".join(f"{number} {style}\n" for style, number in legend.items())


def check(name, text):
    if os.environ.get("DBTOP_UPDATE_SNAPSHOTS"):
        (SNAPSHOTS / name).write_text(text)
    assert text == (SNAPSHOTS / name).read_text()


def test_every_page_has_a_snapshot():
    assert set(VIEWS) >= set(PAGES)


@pytest.mark.parametrize("size", [(80, 24), (160, 50)], ids=["80x24", "160x50"])
@pytest.mark.parametrize("view", VIEWS)
async def test_view(demo, staged, view, size):
    event, keys = VIEWS[view]
    async with screen_of(demo, size, at=staged[event].shown_at) as screen:
        await screen.press(*keys.split())
        themes = BUILT_IN if (view, size[0]) == ("overview", 80) else ("dark", "monochrome")
        check(f"{view}-{size[0]}x{size[1]}.txt", await drawn(screen, themes))


async def test_ascii_and_monochrome_hold_in_every_view(demo, staged):
    async with screen_of(demo, theme="monochrome", ascii_only=True) as screen:
        for event, keys in VIEWS.values():
            screen.feed.seek(staged[event].shown_at)
            await screen.settled()
            text = await screen.press(*keys.split())
            colours = {
                c.name for strip in screen.strips() for s in strip for c in (s.style.color, s.style.bgcolor) if c
            }
            assert (text.isascii(), colours) == (True, {"default"}), keys
            await screen.burst("escape")
            await screen.burst("0", "r")
        check("ascii.txt", await screen.press("6", "a", "tab"))
