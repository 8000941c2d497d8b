"""Where function names come from."""

import os
import shutil
import subprocess

import psutil
import pytest

from lab.needs import root, tool, until
from lab.programs import build, dbtop, functions, ready, sweeps, thread_states, without

NO_MAP_FILES = ("sys_admin", "checkpoint_restore")


def shell(script, folder):
    tool("objcopy")
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True, capture_output=True)


def idle_frames(pid, *arguments, **more):
    """The frames of the program's own code in its second thread."""
    until(lambda: set(thread_states(pid)) == {"S"}, "every thread to sleep")
    thread = sweeps(pid, *arguments, **more)[0]["threads"][1]
    assert thread["complete"]
    return [frame for frame in thread["frames"] if not frame["module"].startswith("lib")]


def idle_function(program):
    with ready(program, "idle", 1) as target:
        (frame,) = idle_frames(target.pid)
    return frame["function"]


@pytest.fixture
def program(behaviours, tmp_path):
    return shutil.copy(behaviours, tmp_path / "server")


def test_a_stripped_function_is_named_by_its_start(program, tmp_path):
    symbols = subprocess.check_output([tool("nm"), program], text=True)
    start = next(int(line.split()[0], 16) for line in symbols.splitlines() if line.endswith(" idle"))
    shell("strip server", tmp_path)
    assert idle_function(program) == f"server+{start:#x}"
    with ready(program, "idle", 1) as target:
        assert "server is stripped" in dbtop("pmp", "-p", target.pid).stderr


@pytest.mark.parametrize("build_id", ["-Wl,--build-id", "-Wl,--build-id=none"])
def test_a_debug_file_counts_only_if_it_is_from_the_same_build(tmp_path, build_id):
    program = build("behaviours", tmp_path / "server", "-g", build_id)
    shell("objcopy --only-keep-debug server names; objcopy -S --add-gnu-debuglink=names server", tmp_path)
    with ready(program, "idle", 1) as target:
        (frame,) = idle_frames(target.pid, "--source-lines")
    path, line = frame["source"].rsplit(":", 1)
    with open(path) as source:
        assert "static void *idle" in source.readlines()[int(line) - 1]
    assert frame["function"] == "idle"
    build("behaviours", tmp_path / "names", "-g", "-O1", build_id)
    assert idle_function(program).startswith("server+0x")


def test_mini_debug_info(program, tmp_path):
    tool("xz")
    script = "objcopy --only-keep-debug server mini; strip -g mini; xz mini"
    shell(f"{script}; strip server; objcopy --add-section .gnu_debugdata=mini.xz server", tmp_path)
    assert idle_function(program) == "idle"


@pytest.mark.parametrize("dropped", [(), NO_MAP_FILES])
def test_a_binary_upgraded_while_running_keeps_its_own_names(program, tmp_path, dropped):
    root("to drop a capability")
    with ready(program, "idle", 1) as target:
        os.replace(build("known_stacks", tmp_path / "new"), program)
        (frame,) = idle_frames(target.pid, wrapper=without(*dropped) if dropped else ())
    assert (frame["function"], frame["module"]) == ("idle", "server")


def test_a_replaced_library_never_lends_its_names(program, tmp_path):
    root("to drop a capability")
    library = build("plugin", tmp_path / "plugin.so", "-shared", "-fPIC", "-DNAME=old")
    with ready(program, "plugins") as target:
        print(library, file=target.stdin, flush=True)
        until(lambda: "old" in functions(sweeps(target.pid)[0]["threads"][0]), "the library's frame")
        os.replace(build("plugin", tmp_path / "next.so", "-shared", "-fPIC", "-DNAME=new"), library)
        assert "old" in functions(sweeps(target.pid)[0]["threads"][0])
        (thread,) = sweeps(target.pid, wrapper=without(*NO_MAP_FILES))[0]["threads"]
    assert (functions(thread)[1:], thread["complete"]) == ([None], False)


@pytest.mark.parametrize("dropped", [(), NO_MAP_FILES])
def test_a_target_in_a_container_with_its_debug_file_inside(program, tmp_path, dropped):
    root("to make namespaces")
    notes = subprocess.check_output([tool("readelf"), "-n", program], text=True)
    digits = notes.partition("Build ID: ")[2].split()[0]
    inside = f"/usr/lib/debug/.build-id/{digits[:2]}"
    (tmp_path / "opt").mkdir()
    shell("objcopy --only-keep-debug server names; strip server; cp /bin/true opt/server", tmp_path)
    script = (
        f"mount -t tmpfs none opt; cp server opt; mount -t tmpfs none /usr/lib/debug; mkdir -p {inside};"
        f"cp names {inside}/{digits[2:]}.debug; exec opt/server idle 1"
    )
    with ready(tool("unshare"), "--pid", "--mount", "--fork", "sh", "-ec", script, cwd=tmp_path) as container:
        pid = psutil.Process(container.pid).children()[0].pid
        (frame,) = idle_frames(pid, wrapper=without(*dropped) if dropped else ())
        assert sweeps(pid)[0]["threads"][0]["inner_tid"] == 1
    assert frame["function"] == "idle"
