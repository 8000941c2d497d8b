import os
import re
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from lab.builds import MAIN_FLAVOURS
from lab.needs import GUEST_TEMPLATE, Unavailable
from lab.programs import build
from lab.servers import Server

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")

collect_ignore = [] if GUEST_TEMPLATE else ["machines"]  # They format whole disks.

_SHARING = re.compile(
    r"tests/(?:screen|shipping|captures|reports|connecting/test_(?!finding)|recordings/test_(?!recording)"
    r"|safety/test_(?:advice|server_settings|pasting)"
    r"|diagnosis/test_(?:recorded|reasoning|lock_roots|config|masking|planted|error_log|advice)"
    r"|profile/test_(?:sums|queries|explain)|stacks/test_(?:saved|exports|wait_names)|\w+/test_\w+_(?:arithmetic|captures))"
)
"""These mostly compute or wait, and may run side by side."""

# Started in the background or under nohup, we would hand down to dbtop the order to ignore these.
for _ending in (signal.SIGINT, signal.SIGHUP):
    signal.signal(_ending, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--matrix", action="store_true", help="also run every server version and every staged stall")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if not _SHARING.match(item.nodeid):
            item.add_marker(pytest.mark.alone)
    if not config.getoption("--matrix"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("matrix")])
        items[:] = [item for item in items if not item.get_closest_marker("matrix")]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if call.excinfo and call.excinfo.errisinstance(Unavailable) and not os.environ.get("CI"):
        report.outcome, report.longrepr = "skipped", (str(item.path), item.location[1], str(call.excinfo.value))
    return report


@pytest.fixture(autouse=True)
def _no_user_settings(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith(("MYSQL_", "MARIADB_", "NO_COLOR"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("MYSQL_TEST_LOGIN_FILE", str(tmp_path / "no-login-file"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


@pytest.fixture(scope="session")
def behaviours(tmp_path_factory):
    return build("behaviours", tmp_path_factory.mktemp("programs") / "behaviours", "-g")


@pytest.fixture(scope="module", params=MAIN_FLAVOURS)
def server(request):
    with Server(request.param) as started:
        yield started


@pytest.fixture
def samples():
    """Other projects' test files, which their licences keep out of this repository."""
    folder = os.environ.get("DBTOP_SAMPLES")
    if not folder:
        pytest.skip("DBTOP_SAMPLES does not name a folder of third-party samples")
    return Path(folder)
