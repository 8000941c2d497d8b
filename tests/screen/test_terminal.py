"""The installed program in a real terminal."""

import fcntl
import grp
import os
import pty
import select
import signal
import struct
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

import psutil
import pytest

from lab.disks import LoopDisk
from lab.matrix import MYSQL_FIRST
from lab.needs import root, tool, until
from lab.programs import DBTOP, NO_SERVER, dbtop, ready, records
from lab.servers import Server
from lab.terminal import terminal


def ticks_on(screen):
    clock = screen.text().splitlines()[0][-10:]
    until(lambda: screen.text().splitlines()[0][-10:] != clock, "the next tick", timeout=4)


@pytest.mark.parametrize("flavour", MYSQL_FIRST)
def test_under_load_then_frozen_then_stopped(flavour):
    with LoopDisk(2000) as disk, Server(flavour, datadir=disk.mount / "data") as server, terminal() as screen:
        server.sysbench("oltp_read_write", 8, "--rate=40")
        screen.run(*server.flags)
        screen.shows("qps", f"{disk.name} data,redo", "headroom", "writing", "6 Load")
        screen.press("3", "s")
        screen.shows("threads, none stopped", "idle")
        screen.quit()

        with disk.frozen():
            screen.run(*server.flags)
            screen.shows("STALLED", "is frozen")
            screen.press("3", "s")
            screen.shows("frozen fs", "none stopped")
            screen.press("4")
            screen.shows("Connections")
            ticks_on(screen)
            screen.quit()

        server.process.send_signal(signal.SIGSTOP)
        screen.run(*server.flags)
        screen.shows("is stopped", "unresponsive")
        screen.press("s", "3", "i")
        screen.shows("state T")
        ticks_on(screen)
        screen.quit()


def test_pause_mark_save_export_and_theme(server, tmp_path):
    root("for the sampler")
    with terminal(120, 40, tmp_path) as screen:
        screen.run(*server.flags, "--interval", 0.2)
        screen.shows("headroom", "writing")
        screen.press("S")
        screen.shows("sampling", "threads ×")
        screen.press("e")
        screen.type("flame")
        screen.shows("Wrote")
        screen.press("Space", "Left", "m")
        screen.type("deploy [b]started")
        screen.shows("PAUSED", "deploy [b]started")
        screen.press("w")
        screen.shows("Saved")
        screen.press("T")
        screen.type("light")
        screen.shows("remembered")
        screen.quit()
    (saved,) = tmp_path.glob("*.dbtop")
    assert "deploy" in dbtop("report", saved).stdout
    assert any(record["stacks"] for record in records("replay", saved))
    assert next(tmp_path.glob("*.svg")).read_text().startswith("<svg")
    assert (tmp_path / "config/dbtop/theme").read_text() == "light\n"


def test_another_process_and_another_dumper(behaviours):
    root("to trace another process")
    with ready(behaviours, "parked") as target, terminal() as screen:
        screen.run(*NO_SERVER)
        screen.shows("NO SQL", "Press p")
        screen.press("p")
        screen.type(f"{target.pid} behaviours")
        screen.shows(f"behaviours {target.pid}", "5 threads", "none stopped")
        screen.press("d")
        screen.type("pteu")
        screen.shows("stops each thread", "Cancel")
        assert target.poll() is None
        screen.type("run it")
        screen.shows("stopped by pteu")
        screen.quit()


@pytest.fixture
def folder():
    with tempfile.TemporaryDirectory() as made:
        os.chmod(made, 0o755)
        yield Path(made)


def test_two_people_see_each_others_marks(folder):
    root("to be a second user")
    group = grp.getgrgid(os.getgid() + 1).gr_name
    path = folder / "r"
    # The second user may read anything, as the checkout may lie in a private home, but can write only by the group.
    as_other = (
        f"{tool('setpriv')} --reuid=4242 --regid={group} --clear-groups --inh-caps=+dac_read_search "
        "--ambient-caps=+dac_read_search env SUDO_USER=second"
    )
    with terminal() as first, terminal() as second:
        first.run(*NO_SERVER, "--record", path, "--group", group)
        first.shows("REC")
        second.run("replay", "--follow", path, before=as_other)
        second.shows("FOLLOWING")
        for writer, reader, note in ((first, second, "look at the disk"), (second, first, "seen it")):
            writer.press("m")
            writer.type(note)
            reader.press("8")
            reader.shows(note)
        first.shows("second        seen it")
        assert not [c for process in second.processes() for c in process.net_connections("inet")]
        first.quit()
        second.quit()
    assert [(p.stat().st_mode & 0o777, p.group()) for p in (path, folder / "r.marks")] == [
        (0o640, group),
        (0o660, group),
    ]


def test_an_ascii_locale_and_no_color():
    with terminal() as screen:
        screen.run("demo", before="LC_ALL=C NO_COLOR=1")
        assert screen.shows("- 1 Disks -").isascii()
        assert not any(code in screen.tmux("capture-pane", "-pe") for code in ("[38;", "[48;", "[31m", "[32m"))
        screen.quit()


@pytest.mark.parametrize("ending", ["q", "sigterm", "crash"])
def test_the_terminal_is_restored_and_a_crash_shows_no_variables(ending, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import dbtop.tui.commands.filtering as c\n"
        "def fail(self):\n secret = 'hun' + 'ter2'\n raise KeyError\nc.toggle_idle = fail"
    )
    with terminal(100, 60) as screen:
        screen.run("demo", before=f"PYTHONPATH={tmp_path}")
        screen.shows("Disks")
        if ending == "sigterm":
            screen.processes()[0].terminate()
        else:
            screen.press("i" if ending == "crash" else "q")
        assert "hunter2" not in screen.shows("ended 1" if ending == "crash" else "ended 0")
        assert screen.tmux("display", "-p", "#{alternate_on}#{mouse_any_flag}#{cursor_flag}").strip() == "001"


def test_a_click_opens_a_panel_or_moves_along_the_timeline():
    with terminal() as screen:
        screen.run("demo")
        screen.shows("2 Redo")
        screen.press("Space")
        rows = screen.shows("PAUSED").splitlines()
        start, *_, end = rows[22].split()
        screen.click(79, 22)
        until(lambda: end in screen.text().splitlines()[0], "the recording's end")
        screen.click(0, 22)
        until(lambda: start in screen.text().splitlines()[0], "its start")
        screen.click(5, next(y for y, row in enumerate(screen.text().splitlines()) if "2 Redo" in row))
        assert "1 Disks" not in screen.shows("Esc back", "2 Redo")
        screen.quit()


@pytest.mark.parametrize("stop", [signal.SIGSTOP, signal.SIGTSTP, None], ids=["stop", "suspend", "never-stopped"])
def test_being_continued_redraws_the_screen_and_leaks_nothing(stop):
    def modes():
        return subprocess.check_output(["stty", "-gF", screen.tmux("display", "-p", "#{pane_tty}").strip()])

    with terminal() as screen:
        screen.run("demo", "--no-mouse")
        screen.shows("Disks")
        process, raw = screen.processes()[0], modes()
        threads = process.num_threads()
        for _ in range(3):
            if stop:
                process.send_signal(stop)
                screen.shows("Stopped", "shell$")
                screen.type("clear; fg")
                until(lambda: "Stopped" not in screen.text(), "the shell to clear the screen")
            else:
                process.resume()
            screen.shows("1 Disks", "2 Redo", "3 Stacks")
            screen.press("?")
            screen.shows("? Keys")
            screen.press("Escape")
            screen.shows("1 Disks")
        assert process.num_threads() <= threads
        assert modes() == raw
        assert screen.tmux("display", "-p", "#{alternate_on}#{mouse_any_flag}").strip() == "10"
        screen.press("q")
        until(lambda: not screen.processes(), "dbtop to end")
        screen.type("echo typed$((1 + 1))")
        screen.shows("echo typed", "typed2")


def test_a_terminal_that_vanishes_without_sighup_ends_dbtop_and_its_sampler(server):
    root("for the sampler")
    near, far = pty.openpty()
    fcntl.ioctl(far, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 80, 0, 0))
    # In a session of its own the terminal is not its controlling one, so no signal comes.
    command = [DBTOP, *server.flags, "--stacks=always"]
    with subprocess.Popen(command, stdin=far, stdout=far, stderr=far, start_new_session=True) as process:
        os.close(far)
        try:
            drawn, deadline = b"", time.monotonic() + 15
            while b"none stopped" not in drawn and time.monotonic() < deadline:
                drawn += os.read(near, 65536) if select.select([near], [], [], 1)[0] else b""
            (worker,) = psutil.Process(process.pid).children()
            os.close(near)
            process.wait(5)
            until(lambda: not worker.is_running() or worker.status() == "zombie", "the sampler to end", timeout=5)
        finally:
            process.kill()


def test_headless_commands_never_load_textual():
    code = "import sys; from dbtop.cli import doctor, live, pmp, record, replay, report; print(*sys.modules)"
    assert not {"textual", "rich"} & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_changed_cells_add_up_to_the_screen_that_a_whole_repaint_gives():
    with terminal(160, 50) as screen:
        screen.run("demo")
        screen.shows("Load")
        screen.press("]", "]", *["Right", "Left", "Left", "6", "0"] * 3, "m")
        screen.shows("Enter accepts")
        screen.press("Escape")
        until(lambda: "Enter accepts" not in screen.text(), "the prompt to close")
        screen.press("Left", "Left", "1", "0")
        screen.shows("PAUSED")
        patched = until(lambda: still(screen), "a still screen")
        screen.processes()[0].send_signal(signal.SIGCONT)
        assert until(lambda: still(screen), "a still screen") == patched


def still(screen):
    before = screen.tmux("capture-pane", "-pe")
    time.sleep(1)
    return before == screen.tmux("capture-pane", "-pe") and before


def test_a_long_pmp_run_shows_progress_and_ctrl_c_keeps_its_samples(behaviours):
    with ready(behaviours, "idle", 2) as target, terminal(160) as screen:
        screen.run("pmp", "-p", target.pid, "-i", 100, "-s", 0.2)
        screen.shows("[#", "of 100 samples")
        screen.press("C-c")
        assert "of 100 samples" not in screen.shows("),idle,")
