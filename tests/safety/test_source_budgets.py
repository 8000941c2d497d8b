"""A source's budget, on a clock that each read moves far past it."""

import itertools
import threading
import time
from types import SimpleNamespace

import pytest

from dbtop.collectors.source import Source
from dbtop.engine.queues import Queues
from dbtop.engine.runner import Runner
from dbtop.model.plan import Plan
from dbtop.model.profile.looks import DigestReading


@pytest.mark.parametrize(
    ("needs_baseline", "empty_reads", "wanted"),
    [(True, 1, 2), (True, 9, 2), (True, 0, 1), (False, 1, 1)],
    ids=["a baseline", "never anything", "something at once", "no differences"],
)
def test_a_slow_baseline_is_followed_by_one_more_read(needs_baseline, empty_reads, wanted):
    reads = []

    def read():
        reads.append(None)
        return [DigestReading(0, 2, {})] * (len(reads) > empty_reads)

    source = Source("calls", lambda _: read, share=0.002, clock=itertools.count().__next__)
    context = SimpleNamespace(plan=Plan(), closed=threading.Event())
    runner = Runner(source._replace(needs_baseline=needs_baseline), context, Queues())
    for _ in range(5):
        runner.trigger()
        runner.wait(time.monotonic() + 10)
    context.closed.set()
    runner.wake()
    assert len(reads) == wanted
