"""dbtop as users get it: installed outside the checkout."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from lab.needs import root, tool
from lab.programs import DBTOP, NO_SERVER, ROOT, dbtop, running
from lab.servers import Server
from lab.slowdowns.judging import names_a_regression

LAYERS = ("cli", "tui", "feed", "engine", "collectors", "importers", "recording", "export", "themes", "system", "model")


def run(*command, **more):
    return subprocess.run([str(word) for word in command], check=True, capture_output=True, text=True, **more).stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the working tree as it is now."""
    folder = tmp_path_factory.mktemp("repository")
    listed = run(tool("git"), "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines()
    run("cp", "--parents", *(name for name in listed if (ROOT / name).exists()), folder, cwd=ROOT)
    for step in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=t", "-c", "user.email=t@example.invalid", "commit", "-m", "t"],
    ):
        run("git", *step, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "build", "--outdir", folder, repository, cwd=folder)
    return next(folder.glob("*-py3-none-any.whl"))


def test_the_wheel_holds_every_layer_and_nothing_else(wheel, repository):
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    source = run("git", "ls-files", *LAYERS, "__init__.py", "__main__.py", "py.typed", cwd=repository).splitlines()
    assert packed == {f"dbtop/{name}" for name in source}


@pytest.fixture(scope="module", params=["wheel", pytest.param("git", marks=pytest.mark.matrix)])
def installed(request, wheel, repository, tmp_path_factory):
    venv = tmp_path_factory.mktemp("venv")
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    wanted = wheel if request.param == "wheel" else f"git+file://{repository}"
    run(sys.executable, "-m", "pip", "--python", venv / "bin/python", "install", "-c", ROOT / "constraints.txt", wanted)
    return venv / "bin/dbtop"


def test_it_works_when_installed(installed, tmp_path):
    root("for the sampler")
    # A module in the current folder must not be picked up, by dbtop or by its helpers.
    (tmp_path / "msgspec.py").write_text("raise SystemExit('imported from the current folder')")
    with Server("mariadb") as server:
        live = run(installed, *server.flags, "--count", 2, "--stacks=always", "--record", "r", cwd=tmp_path)
        assert all(part in live for part in ("MariaDB", "data,redo", "headroom", " idle\n"))
        assert run(installed, "pmp", "-p", server.pid, "--format", "svg", cwd=tmp_path).count(
            "handle_connections_sockets"
        )
    assert run(installed, "replay", "r", cwd=tmp_path) == live
    assert "fs_frozen" in run(installed, "demo", cwd=tmp_path)


@pytest.mark.matrix
def test_installed_it_names_a_regressed_statement_and_its_fix(installed, tmp_path):
    names_a_regression(installed, cwd=tmp_path)


@pytest.mark.parametrize("command", ["", "pmp", "record", "replay", "report", "doctor", "demo"])
def test_help_has_examples(command):
    assert "examples:\n  " in dbtop(*command.split(), "--help").stdout


@pytest.mark.parametrize(
    "arguments", [["--interval", "0"], ["pmp", "-i", "x"], ["pmp", "-t", "("], ["record"], ["replai"]]
)
def test_wrong_usage_exits_with_2(arguments):
    assert "--help" in dbtop(*arguments, status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["--no-defaults", "doctor"], "goes first"),
        (["report", "r", "-o", "x"], "option -o"),
        (["pmp", "14270"], "-p 14270"),
    ],
)
def test_a_slip_gets_its_remedy(arguments, hint):
    assert hint in dbtop(*arguments, status=2).stderr


def test_a_closed_pipe_is_no_error():
    script = 'set -o pipefail; "$0" demo | head -1'
    result = subprocess.run(
        ["bash", "-c", script, os.path.join(os.path.dirname(sys.executable), "dbtop")], capture_output=True
    )
    assert (result.returncode, result.stderr) == (0, b"")


def test_starting_loads_no_cryptography_and_leaves_no_priority_raised():
    with running(DBTOP, *NO_SERVER, "--format", "json") as process:
        assert process.stdout.readline()
        own = Path(f"/proc/{process.pid}")
        assert "cryptography" not in (own / "maps").read_text()
        assert {os.getpriority(os.PRIO_PROCESS, int(task.name)) for task in own.glob("task/*")} == {os.nice(0)}
        assert all(session.read_text().endswith(" nice 0\n") for session in own.glob("autogroup"))


def test_pymysql_is_held_to_the_releases_whose_private_members_are_known():
    assert '"pymysql>=1.2.0,<1.3"' in (ROOT / "pyproject.toml").read_text()
