"""A paused or abandoned screen cannot be taken for the present, and offers no KILL of the past."""

import os
import re
import signal

from lab.needs import until
from lab.pileups import RowLockQueue
from lab.programs import DBTOP, running, without
from lab.servers import Server, run_sql
from lab.terminal import terminal


def copied(screen):
    screen.tmux("set", "-g", "set-clipboard", "on", ";", "set-buffer", "none")
    screen.press("y")
    return until(lambda: (text := screen.tmux("show-buffer")) != "none" and text, "the copy")


def test_a_paused_screen_tells_of_a_stall_and_copies_no_kill_from_before_a_restart():
    with Server("mariadb") as server, terminal() as screen:
        screen.run(*server.flags)
        screen.shows(" OK ")
        screen.press("6", "a")
        screen.shows("not the present", "WAS OK")
        screen.press("r")
        until(lambda: "PAUSED" not in screen.text(), "the present")
        screen.press("0", "Space")
        (queue := RowLockQueue(server, 6)).grow()
        screen.shows("STALL NOW", "WAS OK")
        screen.press("L")
        screen.shows(kill := f"KILL {queue.holder.thread_id()};")
        assert copied(screen) == kill
        screen.press("Space")
        screen.shows("STALL NOW")
        assert copied(screen) == kill
        server.kill()
        server.start()
        screen.shows("There was a stall meanwhile", kill, timeout=30)
        assert all(line.startswith("--") for line in copied(screen).splitlines())


def test_a_follower_is_told_that_the_recorder_has_gone(tmp_path):
    with Server("mariadb") as server, running(DBTOP, "record", tmp_path / "r", *server.flags) as recorder:
        until((tmp_path / "r").exists, "the recording")
        with terminal() as screen:
            until(lambda: (tmp_path / "r").stat().st_size > 30_000, "its first ticks")
            screen.run("replay", "--follow", tmp_path / "r")
            assert "NO DATA" not in screen.shows(" OK ", "FOLLOWING")
            os.kill(recorder.pid, signal.SIGTERM)
            screen.shows("NO DATA", "Nothing was recorded for", "WAS OK", timeout=30)


def test_without_root_waiters_show_their_wait_and_a_holder_its_literals():
    with Server("mysql-8.4") as server, terminal(160, 50) as screen:
        queue = RowLockQueue(server, 2)
        run_sql(queue.holder, "SELECT 'ann@example.org'")
        server.background("DELETE FROM sbtest1 -- note\nWHERE id = 1")
        screen.run(*server.flags, before=" ".join(without("sys_ptrace", "sys_admin", "perfmon", "dac_read_search")))
        screen.shows("STALLED")
        screen.press("7")
        screen.shows("SELECT 'ann@example.org'")
        screen.press("4", "j")
        text = screen.shows("DELETE FROM sbtest1 /* note */", "BLOCKS")
        assert re.search(r"updating +row lock +DELETE", text), text
        assert copied(screen) == "DELETE FROM sbtest1 -- note\nWHERE id = 1"
