"""When a source is due, and what its read brings."""

import math
import threading
import time

from ..collectors.budget import Budget
from ..collectors.source import Context, Read, Source
from ..model.errors import DbtopError, fault
from .queues import Queues

_BURST_S = 15.0
_LONGEST_PAUSE_S = 120.0


class Runner:
    def __init__(self, source: Source, context: Context, queues: Queues) -> None:
        self._source, self._context, self._queues = source, context, queues
        self._budget = Budget(source.share, source.share * _BURST_S, _LONGEST_PAUSE_S) if source.share else None
        self._read: Read | None = None
        self._turn, self._undelivered = threading.Lock(), threading.Lock()
        self._claimed_at = -math.inf
        self.problem: str | None = None

    def claim(self, now: float, *, is_calm: bool) -> bool:
        """Whether it is to be `run` at this tick. One that is still at work for an earlier tick is not."""
        source = self._source
        if not source.is_wanted(self._context.plan):
            self.problem = None  # No later read would clear it.
            return False
        is_due = now - self._claimed_at >= 0.95 * max(source.every_s, source.calm_every_s * is_calm)
        if is_due and (self._budget is None or self._budget.allows()) and self._undelivered.acquire(blocking=False):
            self._claimed_at = now
            return True
        return False

    def wait(self, deadline: float) -> None:
        is_awaited = self._source.is_awaited and self._undelivered.locked()
        if is_awaited and self._undelivered.acquire(timeout=max(0.0, deadline - time.monotonic())):
            self._undelivered.release()

    def run(self) -> None:
        with self._turn:
            began, is_delivered = self._source.clock() if self._budget else 0.0, False
            try:
                self._read = self._read or self._source.start(self._context)
                for observation in () if self._context.closed.is_set() else self._read():
                    if observation is not None and not self._context.closed.is_set():
                        self._queues.put(observation)
                        if not self._source.is_awaited:
                            self.problem = None  # It may go on for ever.
                    elif not is_delivered:
                        is_delivered = True
                        self._undelivered.release()
                self.problem = None
            except DbtopError as error:
                self.problem = str(error)
            except Exception as error:  # One source's fault must not take the others down.
                self.problem = fault(f"Reading {self._source.name}", error)
            if self._budget:
                self._budget.spend(self._source.clock() - began)
        if not is_delivered:
            self._undelivered.release()
