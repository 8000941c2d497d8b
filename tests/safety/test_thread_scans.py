"""How often the states of all the server's threads are read."""

import os
import time

import pytest

from dbtop.collectors.process.discovery import describe
from dbtop.collectors.process.watcher import ProcessWatcher
from dbtop.model.plan import Plan


@pytest.mark.parametrize(("sparingly", "scanned_at"), [(False, [0, 1, 2, 3, 4]), (True, [0, 2, 4])])
def test_a_crowd_that_needs_the_cores_is_scanned_at_every_other_tick(monkeypatch, sparingly, scanned_at):
    watcher, plan, began = ProcessWatcher(), Plan(threads=True, sparingly=sparingly), time.monotonic()
    monkeypatch.setattr("dbtop.collectors.process.watcher.thread_states", lambda _: [])
    seen = []
    for second in range(5):
        monkeypatch.setattr(time, "monotonic", lambda second=second: began + second)
        seen += [second] * bool(watcher.read(describe(os.getpid()), plan).scan)
    assert seen == scanned_at
