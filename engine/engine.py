"""The live loop: a clock, the sources, and the model's step."""

import threading
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..collectors.disks.diskstats import DiskReader
from ..collectors.disks.storage import StorageReader
from ..collectors.mysql.locator import Locator
from ..collectors.mysql.poller import SqlPoller
from ..collectors.mysql.status import StatusOptions
from ..collectors.process.host import read_host
from ..collectors.process.neighbours import NeighboursReader
from ..collectors.process.watcher import ProcessWatcher
from ..model.plan import Plan
from ..model.sample import (
    DiskReading,
    HostReading,
    LogReading,
    NeighboursReading,
    ProcessReading,
    Sample,
    StatusReading,
    StorageReading,
)
from ..model.sessions import SessionsReading
from ..model.stacks.sweep import Sweep
from ..model.step import Given, State, Stepped, step
from .sampling import Sampling
from .source import Mailbox, Source

_DEADLINE_S = 0.25
_FIRST_DEADLINE_S = 0.5


class LiveOptions(NamedTuple):
    interval_s: float = 1.0
    stacks: str = "auto"
    given: Given = Given()
    keep_slot: bool = False
    innodb_status_every_s: float = 5.0


class Engine:
    def __init__(self, locator: Locator, options: LiveOptions) -> None:
        self.locator, self.options = locator, options
        self.on_user_sweep: Callable[[], None] = lambda: None
        self.lists_sessions = False
        self._mailbox, self._plan, self._stopped = Mailbox(), Plan(), threading.Event()
        self._disks, self._storage, self._watcher = DiskReader(), StorageReader(), ProcessWatcher()
        self._neighbours = NeighboursReader()
        self.sampling = Sampling(locator, self._deliver_sweep)
        readers = {
            "disks": self._read_disks,
            "the host": self._read_host,
            "the process": self._read_process,
            "filesystems": self._read_storage,
            "other processes": self._read_neighbours,
        }
        self._sources = {name: Source(name, read, self._mailbox) for name, read in readers.items()}
        self._start_sql()

    def _start_sql(self) -> None:
        """Afresh for each chosen server, since the last one's thread may be stuck in a query."""
        if old := self._sources.get("SQL"):
            old.close()
        options = self.options
        watched = [options.given.trigger.variable] if options.given.trigger else []
        asked = StatusOptions(options.innodb_status_every_s, watched)
        self._sql = SqlPoller(self.locator, asked, keep_slot=options.keep_slot)
        self._sources["SQL"] = Source("SQL", self._read_sql, self._mailbox, on_close=self._sql.close)

    def steps(self) -> Iterator[Stepped]:
        """One a tick, until closed. Ticks that were missed are skipped, not made up for."""
        state, due, interval_s = State(self.options.given), time.monotonic(), self.options.interval_s
        generation = None
        while not self._stopped.wait(max(0.0, due - time.monotonic())):
            if generation not in (None, self.locator.generation):
                self._start_sql()
            priming, generation = generation != self.locator.generation, self.locator.generation
            sample = self._gather(priming)
            before = state
            state, tick, self._plan = step(before, sample)
            wants_stacks = self.options.stacks == "always" or (self.options.stacks == "auto" and self._plan.stacks)
            if wants_stacks and tick.process.pid is not None:
                self.sampling.sample_if_affordable(sparingly=self._plan.sparingly and self.options.stacks == "auto")
            yield Stepped(before, sample, tick)
            due += interval_s
            if due < time.monotonic():
                due = time.monotonic() + interval_s

    def close(self) -> None:
        self._stopped.set()
        self.sampling.close()
        self._sql.close_if_idle()
        for source in self._sources.values():
            source.close()

    def _gather(self, priming: bool) -> Sample:
        now, at = time.time(), time.monotonic()
        for source in self._sources.values():
            source.trigger()
        deadline = at + (_FIRST_DEADLINE_S if priming else min(_DEADLINE_S, self.options.interval_s / 2))
        for source in self._sources.values():
            source.wait(deadline)
        take = self._mailbox.take
        problems = (*(source.problem for source in self._sources.values()), self.sampling.problem)
        return Sample(
            now,
            at,
            self._sql.link(),
            take(DiskReading),
            take(HostReading),
            take(ProcessReading),
            take(StorageReading),
            take(StatusReading),
            take(SessionsReading),
            take(Sweep),
            tuple(filter(None, problems)),
            priming,
            take(LogReading),
            take(NeighboursReading),
        )

    def _deliver_sweep(self, sweep: Sweep | None, was_asked_for: bool) -> None:
        if sweep:
            self._mailbox.put(sweep)
        elif was_asked_for:
            self.on_user_sweep()

    def _read_host(self) -> Iterator[object]:
        yield read_host()

    def _read_disks(self) -> Iterator[object]:
        yield self._disks.read()

    def _read_process(self) -> Iterator[object]:
        located = self.locator.locate()
        if located.process:
            yield self._watcher.read(located.process, closely=self._plan.threads)
        else:
            yield ProcessReading(time.monotonic(), note=located.note, is_remote=located.is_remote)

    def _read_neighbours(self) -> Iterator[object]:
        if self._plan.neighbours and (server := self.locator.locate().process):
            yield self._neighbours.read(server.pid)

    def _read_storage(self) -> Iterator[object]:
        process = self.locator.locate().process
        yield self._storage.read(process and process.pid, self._sql.settings)

    def _read_sql(self) -> Iterator[object]:
        self._sql.lists_sessions = self.lists_sessions
        return self._sql.poll(self._plan, spare_s=0.75 * self.options.interval_s)
