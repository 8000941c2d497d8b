"""What sampling that nobody asked for may cost, on a clock that the test winds."""

import os
import threading
from types import SimpleNamespace

import pytest

from dbtop.collectors import budget
from dbtop.collectors.mysql.locator import Located
from dbtop.collectors.process.discovery import describe
from dbtop.engine import sampling
from dbtop.model.stacks.sweep import Sweep

SECONDS = 1000


class CostlyDumper:
    cpu_s = 0.0

    def sweep(self):
        self.cpu_s += 0.25
        return Sweep(0.0, "native", 0.25, (), ())

    def close(self):
        pass


def test_automatic_sampling_keeps_to_a_twentieth_of_a_core(monkeypatch):
    dumper, clock, was_read = CostlyDumper(), SimpleNamespace(now=0.0), threading.Event()

    def monotonic():
        now = clock.now
        was_read.set()
        return now

    monkeypatch.setattr(budget, "time", SimpleNamespace(monotonic=monotonic))
    context = SimpleNamespace(locator=SimpleNamespace(locate=lambda: Located(describe(os.getpid()))), sampler=dumper)
    sampler = sampling.Sampling(lambda: context, lambda _: None, lambda: None)
    for second in range(SECONDS):
        clock.now = second
        was_read.clear()
        sampler.sample_if_affordable()
        assert was_read.wait(30)
    sampler.close()
    assert dumper.cpu_s == pytest.approx(1 + 0.05 * SECONDS, abs=1)
