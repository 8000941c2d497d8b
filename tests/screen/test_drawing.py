"""Lines of text, odd ticks, and theme files."""

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from msgspec.structs import replace
from rich.cells import cell_len

from dbtop.feed.answers import Answers
from dbtop.feed.view import View
from dbtop.model.errors import DbtopError
from dbtop.model.focus import Focus
from dbtop.model.sessions import Session, SessionsReading, Transaction
from dbtop.model.stacks.groups import Tally
from dbtop.model.stacks.sweep import Frame, KernelState, Stack, StackDump, Thread
from dbtop.themes.loading import BUILT_IN, ROLES, load_theme, starting_theme
from dbtop.tui.canvas import _change
from dbtop.tui.frame import draw_frame
from dbtop.tui.lines import is_plain, merged, wrapped
from dbtop.tui.state import UiState
from lab.synthetic import status_sample, ticks_of


def drawn(tick, page, tally=None):
    lines, _ = draw_frame(View(tick, tally=tally), UiState(Focus(page)), Answers(None), 120, 40)
    return "\n".join("".join(part for part, _ in line) for line in lines)


_CELLS = st.lists(st.tuples(st.sampled_from("ab…"), st.sampled_from(["dim", "bad"])), min_size=6, max_size=6)


@given(_CELLS, _CELLS)
def test_a_change_turns_the_old_row_into_the_new_and_sends_no_cell_beyond_those_that_differ(old, new):
    assume(old != new)
    x, _, spans = _change(0, merged(old), merged(new), 6)
    differing = [n for n in range(6) if old[n] != new[n]]
    assert (x, spans) == (differing[0], merged(new[differing[0] : differing[-1] + 1]))


def test_a_row_whose_wide_and_combining_characters_make_up_for_each_other_is_sent_whole():
    new = [("漢 b e\u0301", "")]
    assert _change(0, [("漢 a e\u0301", "")], new, 6) == (0, 0, new)


def test_every_plain_character_is_printable_and_takes_one_cell():
    plain = "".join(filter(is_plain, map(chr, range(0x10000))))
    assert plain.isprintable()
    assert set(map(cell_len, plain)) == {1}


def test_a_server_that_gives_few_counters_shows_dashes():
    assert "running –" in drawn(ticks_of(status_sample(at, {"questions": at}) for at in range(2))[-1], "overview")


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


def test_threads_on_one_stack_keep_their_own_files():
    reads = [KernelState("D", "pread64", file=path) for path in ("/data/lone.ibd", *["/data/hot.ibd"] * 49)]
    threads = tuple(Thread(tid, "connection", 0, kernel) for tid, kernel in enumerate(reads))
    sweep = StackDump(1.0, "native", 0.1, threads, (Stack((Frame(1, "pread64"), Frame(2, "fil_io"))),))
    text = drawn(ticks_of([status_sample(1, {})])[-1], "stacks", Tally([sweep]))
    assert ("49 × /data/hot.ibd" in text, "1 × /data/lone.ibd" in text) == (True, True)


@pytest.mark.parametrize(("age_s", "shown"), [(0, "– idle"), (7, "7 s+ idle")])
def test_a_saved_transaction_shows_no_time_that_its_file_lacks(age_s, shown):
    session, transaction = Session(5, "app", "", None, "Sleep", 0, "", None), Transaction("1", 5, age_s, None, 3, 2)
    listing = SessionsReading(1, (session,), True, (transaction,), has_times=False, is_dated=False)
    tick = replace(ticks_of(status_sample(at, {}) for at in range(2))[-1], sessions=listing)
    assert f"5 app {shown} 3 0" in " ".join(drawn(tick, "transactions").split())
