"""The self-contained archive, here and in a chroot that has only glibc 2.17 and a shell."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from lab.builds import CACHE
from lab.needs import root, tool
from lab.programs import ROOT
from lab.servers import Server, end
from lab.slowdowns.judging import names_a_regression
from lab.terminal import terminal

pytestmark = [pytest.mark.matrix, pytest.mark.timeout(900)]


def bare_system(folder):
    old = CACHE / "glibc-2.17"
    if not old.exists():
        create = [tool("micromamba"), "create", "-yq", "-p", old, "--override-channels", "-c", "conda-forge"]
        subprocess.run([*create, "sysroot_linux-64=2.17", "bash"], check=True)
    for name in ("lib64", "bin", "proc", "sys", "dev", "tmp", "opt"):
        (folder / name).mkdir(parents=True)
    libraries = (
        "ld-linux-x86-64.so.2",
        "libc.so.6",
        "libm.so.6",
        "libdl.so.2",
        "libpthread.so.0",
        "librt.so.1",
        "libutil.so.1",
    )
    for name in libraries:
        shutil.copy(old / "x86_64-conda-linux-gnu/sysroot/lib64" / name, folder / "lib64")
    shutil.copy(old / "bin/bash", folder / "bin/sh")
    for name in ("libreadline.so.?", "libhistory.so.?", "libtinfo*.so.?", "libncurses*.so.?"):
        for library in old.glob(f"lib/{name}"):
            shutil.copy(library, folder / "lib64")


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    root("for a chroot, and to read stacks")
    tool("micromamba")
    command = [sys.executable, ROOT / "scripts/build_archive.py", tmp_path_factory.mktemp("archive")]
    return subprocess.check_output(command, text=True).split()[-1]


def test_the_archive_passes_the_tests_of_stacks(archive, tmp_path):
    """They have loaded servers, Debian's stripped MariaDB, MiniDebugInfo, and each dumper."""
    subprocess.run(["tar", "xzf", archive, "-C", tmp_path], check=True)
    files = [ROOT / f"tests/stacks/test_{name}.py" for name in ("servers", "names", "dumpers", "known_stacks")]
    environment = {**os.environ, "DBTOP_UNDER_TEST": str(tmp_path / "dbtop/dbtop")}
    subprocess.run([sys.executable, "-m", "pytest", "-q", *files], check=True, env=environment)


def test_the_archive_names_a_regressed_statement_and_its_fix(archive, tmp_path):
    subprocess.run(["tar", "xzf", archive, "-C", tmp_path], check=True)
    names_a_regression(tmp_path / "dbtop/dbtop", cwd="/")


def test_the_archive_works_in_a_bare_chroot(archive, tmp_path):
    box = tmp_path / "box"
    bare_system(box)
    subprocess.run(["tar", "xzf", archive, "-C", box / "opt"], check=True)
    script = tmp_path / "inside"
    mounts = "".join(f"mount --rbind /{name} {box}/{name}; " for name in ("proc", "sys", "dev"))
    script.write_text(f'{mounts} exec env -i TERM=xterm LANG=C.UTF-8 {tool("chroot")} {box} /opt/dbtop/dbtop "$@"')
    inside = [tool("unshare"), "--mount", "sh", "-e", str(script)]

    def dbtop(*arguments):
        return subprocess.check_output([*inside, *map(str, arguments)], text=True, stdin=subprocess.DEVNULL)

    with Server("mysql-8.4") as server:
        flags = ["--no-defaults", "-uroot", "--pid", server.pid]
        assert "Mysqld_socket_listener::listen_for_connection_event" in dbtop("pmp", "-p", server.pid)
        record = json.loads(dbtop(*flags, "--count=1", "--stacks=always", "--format=json", "--record=/tmp/r"))
        assert (record["server"]["state"], record["redo"]["stall_at"], bool(record["stacks"])) == ("ok", 87417344, True)
        load = server.sysbench("oltp_read_write", 32)
        assert "dispatch_command" in dbtop("pmp", "-p", server.pid, "-i", 30)
        end(load)
        assert "FAILED" not in dbtop("doctor", *flags)
        with terminal() as screen:
            screen.type(" ".join([*inside, *map(str, flags)]) + "; echo ended $?")
            screen.shows("MySQL 8.4", "headroom")
            screen.quit()
    with Server("mariadb") as stripped:
        stripped.sysbench("oltp_read_write", 32)
        assert "do_command" in dbtop("pmp", "-p", stripped.pid, "-i", 30)
    assert "# dbtop report" in dbtop("report", "/tmp/r")
    licences = box / "opt/dbtop/licences"
    assert all(any(next(licences.glob(f"{name}*")).iterdir()) for name in ("python", "elfutils", "openssl", "textual"))
    assert "readline" not in (licences / "README").read_text()
