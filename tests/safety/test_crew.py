"""The sources share one thread while they are quick, and one that hangs holds up no other."""

import threading
from contextlib import closing
from types import SimpleNamespace

from dbtop.collectors.source import Source
from dbtop.engine import crew
from dbtop.engine.queues import Queues
from dbtop.engine.runner import Runner
from dbtop.model.plan import Plan
from lab.needs import until


def test_quick_jobs_share_one_thread(monkeypatch):
    monkeypatch.setattr(crew, "_PATIENCE_S", 60)
    threads = []
    with closing(crew.Crew()) as workers:
        for _ in range(3):
            workers.start([lambda: threads.append(threading.get_ident())] * 5)
    assert threads == threads[:1] * 15


def test_jobs_that_hang_hold_up_none_behind_them():
    released, done = threading.Event(), []
    with closing(crew.Crew()) as workers:
        workers.start([released.wait, lambda: done.append(1), released.wait, released.wait, lambda: done.append(2)])
        workers.start([lambda: done.append(3)])
        until(lambda: sorted(done) == [1, 2, 3], "the other jobs")
        released.set()


def runner_of(source):
    return Runner(source, SimpleNamespace(plan=Plan(), closed=threading.Event()), Queues())


def test_a_calm_pause_ends_with_the_calm():
    runner, read_at = runner_of(Source("limits", lambda _: tuple, calm_every_s=3)), []
    for second in range(10):
        if runner.claim(second, is_calm=second != 7):
            runner.run()
            read_at.append(second)
    assert read_at == [0, 3, 6, 7]


def test_a_source_that_has_not_delivered_is_not_read_again():
    runner = runner_of(Source("hung", lambda _: tuple))
    assert [runner.claim(second, is_calm=False) for second in range(3)] == [True, False, False]
