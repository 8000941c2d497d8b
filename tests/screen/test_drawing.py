"""Any keys at any size, hostile text, and theme files."""

import random
from unittest.mock import Mock

import pytest
from msgspec.structs import replace

from dbtop.feed.replay import ReplayFeed
from dbtop.model.errors import DbtopError
from dbtop.model.stacks.groups import Tally
from dbtop.model.stacks.sweep import Frame, KernelState, Stack, Sweep, Thread
from dbtop.recording.files import FileReader
from dbtop.themes.loading import BUILT_IN, ROLES, load_theme, starting_theme
from dbtop.tui.controller import Controller
from dbtop.tui.frame import draw_frame
from dbtop.tui.keys import BY_KEY
from dbtop.tui.lines import fitted, length, wrapped
from dbtop.tui.scene import Ui
from lab.programs import ROOT
from lab.synthetic import status_sample, ticks_of

HOSTILE = "[/b][red]\x1b]0;x\x07\x9b2J\u202e漢字"


@pytest.fixture
def feed():
    opened = ReplayFeed(FileReader(str(ROOT / "recording/demo.dbtop")), None)
    failures = []
    opened.start(lambda: None, failures.append)
    yield opened
    opened.close()
    assert failures == []


def test_any_keys_at_any_size_draw_a_whole_screen(feed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    chance, controller = random.Random(1), Controller(feed, Mock())
    keys = [*(key for key in BY_KEY if key not in "eT:" and key != "ctrl+p"), "enter", "enter", "]", "down"]
    for _ in range(800):
        width, height = chance.choice([(80, 24), (chance.randrange(1, 220), chance.randrange(1, 70))])
        lines = controller.draw(width, height)
        assert [length(fitted(line, width)) for line in lines] == [width] * height
        assert {role for line in lines for _, roles in line for role in roles.split()} <= set(ROLES)
        controller.press(chance.choice(keys))
        feed.settle()


@pytest.mark.parametrize("key", "eT:")
def test_a_key_that_offers_choices_opens_them_and_escape_closes_them(feed, key):
    controller = Controller(feed, Mock())
    feed.settle()
    controller.draw(80, 24)
    controller.press(key)
    assert len(controller.desk.ui.prompt.choices) >= 2
    controller.press("escape")
    assert controller.desk.ui.prompt is None


@pytest.mark.parametrize("page", ["overview", "stacks", "functions", "flame", "connections"])
def test_escape_codes_and_markup_show_as_text(feed, page):
    feed.jump(1)
    feed.step(3)
    feed.settle()
    tick = feed.view.tick
    sessions = tuple(replace(s, user=HOSTILE, state=HOSTILE, query=HOSTILE) for s in tick.sessions.sessions)
    threads = tuple(replace(thread, name=HOSTILE) for thread in tick.sweep.threads)
    sweep = replace(tick.sweep, threads=threads, stacks=(Stack((Frame(1, HOSTILE),)),) * len(tick.sweep.stacks))
    view = feed.view._replace(
        tick=replace(tick, sessions=replace(tick.sessions, sessions=sessions)), tally=Tally([sweep])
    )
    rows = [fitted(line, 200) for line in draw_frame(view, Ui(page), 200, 60)[0]]
    text = "".join(text for row in rows for text, _ in row)
    assert (text.isprintable(), "[/b][red]?]0;x??2J?漢字" in text) == (True, True)
    assert {length(row) for row in rows} == {200}


def test_a_server_that_gives_few_counters_shows_dashes(feed):
    feed.settle()
    tick = ticks_of(status_sample(at, {"questions": at}) for at in range(2))[-1]
    header = draw_frame(feed.view._replace(tick=tick), Ui("overview"), 120, 24)[0][0]
    assert "running –" in "".join(text for text, _ in header)


def test_a_command_is_never_broken_across_lines():
    for width in range(16, 60):
        rows = [row[1][0] for row in wrapped("Let it finish, or end it with KILL QUERY 1234; and look again.", width)]
        assert any("KILL QUERY 1234;" in row for row in rows), rows


def test_a_line_is_cut_inside_a_path_but_never_inside_an_id():
    assert {wrapped("If it must end: KILL 1234; then", width, most=1)[0][1][0] for width in range(18, 28)} == {
        "If it must end: …"
    }
    assert wrapped("It is in /sys/fs/cgroup/db.slice/io.max", 24, most=1) == [
        [("", ""), ("It is in /sys/fs/cgroup…", "")]
    ]


def test_from_a_stack_to_its_queries_and_back(feed):
    controller = Controller(feed, Mock())

    def after(*keys):
        for key in keys:
            controller.press(key)
            feed.settle()
            lines = controller.draw(160, 50)
        return "\n".join("".join(text for text, _ in line) for line in lines)

    assert ("9 shown" in after(*"]lll3", "enter"), controller.desk.ui.page) == (True, "connections")
    assert ("─ row lock ─" in after("enter"), controller.desk.ui.page) == (True, "stacks")


def test_y_copies_a_kill_for_the_blocker_alone(feed):
    host = Mock()
    controller = Controller(feed, host)
    for key in "]lll4yjy":
        controller.press(key)
        feed.settle()
        controller.draw(160, 50)
    kill, other = (call.args[0] for call in host.copy_to_clipboard.call_args_list)
    assert (kill, other[:7]) == (f"KILL {feed.view.tick.findings[0].blocker};", "UPDATE ")


@pytest.mark.parametrize("name", BUILT_IN)
def test_each_theme_has_every_role(name):
    assert set(load_theme(name).styles) == set(ROLES)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('ok = "green"\nbad = red\n', "line 2"),
        ('bda = "red"', "no key bda"),
        ('bad = "blod red"', "bad is 'blod red'"),
        ("bad = [1]", "bad is"),
    ],
)
def test_a_mistake_in_a_theme_names_the_line_or_the_key(tmp_path, text, cause):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(DbtopError, match=cause):
        load_theme(str(tmp_path / "mine.toml"))


def test_the_starting_theme(tmp_path, monkeypatch):
    folder = tmp_path / "config/dbtop"
    (folder / "themes").mkdir(parents=True)
    (folder / "themes/mine.toml").write_text('extends = "light"\r\nbad = "blue"', encoding="utf-8-sig")
    (folder / "theme").write_text("mine\n")
    styles = starting_theme(None)[0].styles
    assert (styles["bad"].color.name, styles["ok"]) == ("blue", load_theme("light").styles["ok"])
    (folder / "themes/mine.toml").write_text("broken")
    assert "line 1" in starting_theme(None)[1] or "end of document" in starting_theme(None)[1]
    monkeypatch.setenv("NO_COLOR", "1")
    assert starting_theme(None)[0].name == "monochrome"


def test_threads_on_one_stack_keep_their_own_files(feed):
    feed.settle()
    reads = [KernelState("D", "pread64", file=path) for path in ("/data/lone.ibd", *["/data/hot.ibd"] * 49)]
    threads = tuple(Thread(tid, "connection", 0, kernel) for tid, kernel in enumerate(reads))
    sweep = Sweep(1.0, "native", 0.1, threads, (Stack((Frame(1, "pread64"), Frame(2, "fil_io"))),))
    lines = draw_frame(feed.view._replace(tally=Tally([sweep])), Ui(page="stacks"), 120, 40)[0]
    text = "\n".join("".join(part for part, _ in line) for line in lines)
    assert ("49 × /data/hot.ibd" in text, "1 × /data/lone.ibd" in text) == (True, True)
