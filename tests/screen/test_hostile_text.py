"""Markup and escape codes, in all that a server, a process or a colleague can name, show as plain text."""

import pytest
from msgspec import Raw, msgpack
from msgspec.structs import replace

from dbtop.model.events import ErrorLogReading, LogLine
from dbtop.model.marks import Mark
from dbtop.recording.marks import MarksFile
from lab.recordings import write_recording
from lab.screens import screen_of
from lab.synthetic import with_more

HOSTILE, SHOWN = "[/b][red]\x1b]0;x\x07\x9b\u202e漢", "[/b][red]?]0;x???漢"
NAMES = ("shop", "batch", "localhost", "sbtest", "stock", "orders", "/var/lib/mysql", "dispatch_command", "updating")


def spoiled(value):
    if isinstance(value, dict):
        return {spoiled(key): spoiled(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(spoiled, value))
    for name in NAMES if isinstance(value, str) else ():
        value = value.replace(name, f"`{HOSTILE}`" if name in ("stock", "orders") else HOSTILE + name)
    return value


@pytest.fixture(scope="module")
def hostile(tmp_path_factory, demo_samples, staged):
    def spoil(sample):
        streams = {
            name: [Raw(msgpack.encode(spoiled(msgpack.decode(raw)))) for raw in stream]
            for name, stream in sample.streams.items()
        }
        return with_more(replace(sample, streams=streams), ErrorLogReading((LogLine(sample.time, "error", HOSTILE),)))

    path = tmp_path_factory.mktemp("hostile") / "r"
    write_recording(path, (spoil(sample) for sample in demo_samples if sample.time < staged["fs_frozen"].end))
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
        assert f"{SHOWN}\n [/b][red]:" in text
        await screen.press("escape", "m")
        assert f"Note: one two {SHOWN}" in await screen.paste(f"one\ntwo {HOSTILE}")
