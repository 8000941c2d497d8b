import asyncio
import inspect
import time

import pytest

from dbtop.recording.files import FileReader
from dbtop.recording.journal import read_events
from lab.recordings import DEMO, steps_of, write_recording


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Runs a test that is a coroutine."""
    if not inspect.iscoroutinefunction(pyfuncitem.obj):
        return None
    asyncio.run(
        pyfuncitem.obj(**{name: pyfuncitem.funcargs[name] for name in inspect.signature(pyfuncitem.obj).parameters})
    )
    return True


@pytest.fixture(autouse=True)
def _utc(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


@pytest.fixture(scope="session")
def demo_samples():
    return [stepped.sample for stepped in steps_of(DEMO)]


@pytest.fixture(scope="session")
def demo(tmp_path_factory, demo_samples):
    """With today's caches, so that a seek is quick."""
    write_recording(path := tmp_path_factory.mktemp("demo") / "demo.dbtop", demo_samples)
    return path


@pytest.fixture(scope="session")
def staged(demo):
    """The demo's events, by their titles."""
    return {event.title: event for event in read_events(FileReader(str(demo)))}
