"""The live loop: a clock, the sources, and the model's step."""

import threading
import time
from collections.abc import Callable, Iterator

from ..collectors.mysql.identities import Identities
from ..collectors.mysql.locator import Locator
from ..collectors.mysql.poller import SqlPoller
from ..collectors.mysql.status import StatusOptions
from ..collectors.profile.pace import Pace
from ..collectors.source import Context, LiveOptions
from ..collectors.stacks.server_sampler import ServerSampler
from ..collectors.statements.stopwatch import Stopwatch
from ..collectors.tuning.examples import Examples
from ..model.locks.killing import KillOrder
from ..model.plan import Plan, Wishes
from ..model.step import State, Stepped, step
from ..model.streams import Sample, streams_of
from ..system.heap import keep_heap_small
from .crew import Crew
from .queues import Queues
from .runner import Runner
from .sampling import Sampling
from .sources import SOURCES

_DEADLINE_S = 0.25
_FIRST_DEADLINE_S = 0.5
_GAP_S = 3.0


class Engine:
    def __init__(self, locator: Locator, options: LiveOptions) -> None:
        keep_heap_small()
        self.locator, self.options = locator, options
        self.on_user_sweep: Callable[[], None] = lambda: None
        self.lists_sessions = False
        self.wishes, self._plan = Wishes(), Plan()
        self._queues, self._stopped = Queues(), threading.Event()
        self._start_sources()
        self.sampling = Sampling(lambda: self._context, self._queues.put, lambda: self.on_user_sweep())

    def steps(self) -> Iterator[Stepped]:
        """One a tick, until closed. Ticks that were missed are skipped, not made up for."""
        state, due, interval_s = State(self.options.given), time.monotonic(), self.options.interval_s
        generation, last_time = None, 0.0
        while not self._stopped.wait(max(0.0, due - time.monotonic())):
            if generation not in (None, self.locator.generation):
                self._close_sources()
                self._start_sources()
            priming, generation = generation != self.locator.generation, self.locator.generation
            sample = self._gather(priming)
            before = state
            state, tick, plan = step(before, sample)
            self._plan, self.sampling.samples = plan, tick.load.samples
            self._context.plan = self.wishes.added_to(plan)
            wants_stacks = self.options.stacks == "always" or (self.options.stacks == "auto" and plan.stacks)
            if wants_stacks and tick.process.pid is not None:
                self.sampling.sample_if_affordable(sparingly=plan.sparingly and self.options.stacks == "auto")
            # dbtop itself was stopped, or the box was suspended.
            is_after_gap = not priming and sample.time - last_time > 2 * interval_s + _GAP_S
            last_time = sample.time
            yield Stepped(before, sample, tick, is_after_gap)
            due += interval_s
            if due < time.monotonic():
                due = time.monotonic() + interval_s

    def kill(self, order: KillOrder, tell: Callable[[str], None]) -> None:
        """It is checked and sent at the next tick. `tell` gets the outcome, on another thread."""
        self._context.sql.kills.order(order, tell, self.options.interval_s)

    def close(self) -> None:
        self._stopped.set()
        self.sampling.close()
        self._close_sources()

    def _start_sources(self) -> None:
        """Afresh for each chosen server, since the last one's threads may be stuck in a query."""
        locator, options = self.locator, self.options
        watched = [options.given.trigger.variable] if options.given.trigger else []
        sql = SqlPoller(locator, StatusOptions(options.innodb_status_every_s, watched), keep_slot=options.keep_slot)
        sampler = ServerSampler(locator, may_glance=options.stacks != "off")
        pace = Pace(options.looks_per_s, may_vary=options.sample_rate is None)
        self._context = Context(locator, options, sql, sampler, Identities(), pace, Stopwatch(), Examples())
        self._runners = [Runner(source, self._context, self._queues) for source in SOURCES]
        self._crew = Crew()

    def _close_sources(self) -> None:
        self._context.closed.set()
        self._context.sql.leave()
        self._context.sampler.close()
        self._crew.close()

    def _gather(self, priming: bool) -> Sample:
        now, at = time.time(), time.monotonic()
        self._context.sql.lists_sessions = self.lists_sessions
        self._context.sql.kills.drop_if_late()
        self._context.plan = self.wishes.added_to(Plan() if priming else self._plan)
        is_calm = self._context.is_calm
        due = [runner for runner in self._runners if runner.claim(at, is_calm=is_calm)]
        self._crew.start(runner.run for runner in due)
        deadline = at + (_FIRST_DEADLINE_S if priming else min(_DEADLINE_S, self.options.interval_s / 2))
        for runner in due:
            runner.wait(deadline)
        observations, dropped = self._queues.drain()
        problems = [runner.problem for runner in self._runners]
        notes = dict.fromkeys(filter(None, (*problems, self.sampling.problem, self._context.sampler.problem)))
        return Sample(now, at, streams_of((self._context.sql.link(), *observations)), tuple(notes), priming, dropped)
