"""The dumpers that stop threads, their supervisor, and py-spy."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from lab.disks import LoopDisk
from lab.needs import root, tool, until
from lab.programs import DBTOP, ROOT, addresses, dbtop, functions, ready, running, sweeps, thread_states
from lab.servers import Server


@pytest.fixture
def target(behaviours):
    root("to trace another process")
    tool("gdb"), tool("eu-stack")
    with ready(behaviours, "idle", 3) as process:
        runs(process)
        yield process


def runs(process):
    until(lambda: set(thread_states(process.pid)) == {"S"}, "the target to run", timeout=10)


def stand_in(folder, name, script):
    """An environment in which `name` is this script."""
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    return {**os.environ, "PATH": f"{folder}:{os.environ['PATH']}"}


@pytest.fixture
def slow_gdb(tmp_path):
    """The real gdb, made to stay attached."""
    wait = "python import time; [time.sleep(0.01) for _ in range(6000)]"
    return stand_in(tmp_path, "gdb", f'exec {tool("gdb")} "$@" -ex "{wait}"')


@pytest.mark.parametrize("dumper", [["eu"], ["pteu"], ["gdb"]])
def test_each_dumper_agrees_with_native(target, dumper):
    (native,), (other,) = sweeps(target.pid), sweeps(target.pid, "-d", *dumper)
    theirs = {thread["tid"]: thread for thread in other["threads"]}
    for thread in native["threads"][1:]:
        assert addresses(theirs[thread["tid"]]) == addresses(thread)
        assert theirs[thread["tid"]]["state"] == "S"
    if dumper == ["pteu"]:
        assert [functions(t) for t in other["threads"]] == [functions(t) for t in native["threads"]]


def test_the_cost_is_told_before_and_after(target):
    first, *_, last = dbtop("pmp", "-p", target.pid, "-d", "gdb", "--readnever").stderr.splitlines()
    assert "stops every thread" in first
    assert "gdb took" in last
    runs(target)


def test_a_process_that_was_stopped_stays_stopped(target):
    target.send_signal(signal.SIGSTOP)
    until(lambda: set(thread_states(target.pid)) == {"T"}, "the stop")
    for dumper in ("gdb", "eu"):
        sweeps(target.pid, "-d", dumper)
        until(lambda: set(thread_states(target.pid)) == {"T"}, "the stop to hold", timeout=2)


def test_a_timeout_ends_gdb_gently(target, slow_gdb):
    assert (
        "Raise --timeout" in dbtop("pmp", "-p", target.pid, "-d", "gdb", "--timeout", 2, env=slow_gdb, status=1).stderr
    )
    runs(target)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGHUP, signal.SIGKILL])
def test_the_supervisor_outlives_dbtop(target, slow_gdb, ending):
    with running(DBTOP, "pmp", "-p", target.pid, "-d", "gdb", env=slow_gdb, stderr=subprocess.DEVNULL) as pmp:
        until(lambda: set(thread_states(target.pid)) == {"t"}, "gdb to attach")
        helpers = psutil.Process(pmp.pid).children(recursive=True)
        os.killpg(pmp.pid, ending)
        runs(target)
        until(lambda: not any(h.is_running() and h.status() != "zombie" for h in helpers), "the helpers to end")


def test_a_dumper_that_leaves_the_target_stopped_is_made_good(target, tmp_path):
    dump = ROOT / "tests/data/quickstack-names-mysql84.txt"
    script = f"kill -STOP {target.pid}; cat {dump}; echo '#01  0x0000000000401000 in main () from /bin/x'"
    environment = stand_in(tmp_path, "quickstack", script)
    (sweep,) = sweeps(target.pid, "-d", "quickstack", env=environment)
    assert (sweep["dumper"], len(sweep["threads"])) == ("quickstack", 33)
    assert "T" not in thread_states(target.pid)


def test_gdb_gets_no_init_file_no_debuginfod_and_no_password(target, tmp_path):
    (tmp_path / ".gdbinit").write_text(f"shell touch {tmp_path}/loaded\n")
    environment = stand_in(tmp_path, "gdb", f'env > {tmp_path}/env; exec {tool("gdb")} "$@"')
    environment |= {"HOME": str(tmp_path), "MYSQL_PWD": "hunter2", "DEBUGINFOD_URLS": "file:///nonexistent"}
    sweeps(target.pid, "-d", "gdb", env=environment, cwd=tmp_path)
    assert not (tmp_path / "loaded").exists()
    assert not {"MYSQL_PWD", "DEBUGINFOD_URLS"} & {line.split("=")[0] for line in (tmp_path / "env").open()}


def test_a_thread_in_d_state_is_refused_and_force_still_recovers(behaviours):
    with LoopDisk(32) as disk:
        (disk.mount / "file").write_bytes(bytes(4096))
        with ready(behaviours, "write", disk.mount / "file") as target:
            with disk.frozen():
                print(file=target.stdin, flush=True)
                until(lambda: "D" in thread_states(target.pid), "a stuck thread")
                for dumper in ("gdb", "eu", "pteu"):
                    assert "stuck in D state" in dbtop("pmp", "-p", target.pid, "-d", dumper, status=1).stderr
                dbtop("pmp", "-p", target.pid, "-d", "eu", "--force", "--timeout", 1, status=1)
                (stuck,) = (t for t in sweeps(target.pid)[0]["threads"] if t["state"] == "D")
                assert (stuck["wait"], stuck["file"]) == ("frozen fs", str(disk.mount / "file"))
            runs(target)


def test_io_uring_is_refused_only_on_an_older_mariadb(tmp_path):
    root("to trace another process")
    with Server("mariadb") as server:
        assert sweeps(server.pid, "-d", "pteu")
        assert server.sql("UPDATE sbtest.sbtest1 SET k = 1 WHERE id = 1", "SELECT 1") == ((1,),)
    source = """#include <unistd.h>
        int main() { char p[120] = {0}; syscall(425, 1, p); write(1, "ready\\n\\00010.6.7-MariaDB", 6); pause(); }"""
    subprocess.run([tool("gcc"), "-w", "-xc", "-", "-o", tmp_path / "mariadbd"], input=source, text=True, check=True)
    with ready(tmp_path / "mariadbd") as old:
        assert "io_uring" in dbtop("pmp", "-p", old.pid, "-d", "eu", status=1).stderr
        assert sweeps(old.pid, "-d", "eu", "--force")


def test_a_python_target_gets_py_spy():
    root("to read another process")
    script = "import time\ndef holds_the_lock():\n print('ready', flush=True); time.sleep(99)\nholds_the_lock()"
    with ready(sys.executable, "-c", script) as client:
        (sweep,) = sweeps(client.pid)
    assert (sweep["dumper"], functions(sweep["threads"][0])) == ("py-spy", ["holds_the_lock", "<module>"])
