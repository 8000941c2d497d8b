"""A source that the plan does not want is not read, and leaves no note behind."""

import threading
import time
from types import SimpleNamespace

from dbtop.collectors.source import Source
from dbtop.engine.queues import Queues
from dbtop.engine.runner import Runner
from dbtop.model.errors import DbtopError
from dbtop.model.plan import Plan


def test_its_problem_ends_when_it_is_no_longer_wanted():
    def read():
        raise DbtopError("It failed.")

    context = SimpleNamespace(plan=Plan(), closed=threading.Event())
    runner = Runner(Source("errors", lambda _: read, is_wanted=lambda plan: plan.errors), context, Queues())
    problems = []
    for is_wanted in (False, True, False):
        context.plan = Plan(errors=is_wanted)
        if runner.claim(time.monotonic(), is_calm=False):
            runner.run()
        problems.append(runner.problem)
    assert problems == [None, "It failed.", None]
