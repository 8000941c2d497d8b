"""Taking stacks: at once when the user asks, and within a CPU budget when nobody did."""

import math
import random
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from ..collectors.budget import SPARING_PRICE, Budget
from ..collectors.mysql.locator import Locator
from ..collectors.process.target import Target
from ..collectors.stacks.choose import open_dumper
from ..collectors.stacks.options import Dumper, SamplerOptions
from ..model.errors import DbtopError, fault
from ..model.stacks.groups import Tally
from ..model.stacks.sweep import STOPPING_DUMPERS, Sweep

_CPU_SHARE = 0.05
_MEAN_GAP_S = 0.1
CONTINUOUS = math.inf


class Request(NamedTuple):
    seconds: float = 0.0
    """0 takes one sample."""
    pid: int | None = None
    """None is the server."""
    dumper: str | None = None
    readnever: bool = False


class Sampling:
    def __init__(self, locator: Locator, on_sweep: Callable[[Sweep | None, bool], None]) -> None:
        """`on_sweep` is told of each sweep or failure, and whether the user asked for it."""
        self._locator, self._on_sweep = locator, on_sweep
        self._wake = threading.Event()
        self._request: Request | None = None
        self._run: tuple[Request, float] | None = None
        self._auto_due = self._is_closed = False
        self._auto_price = 1.0
        self._budget = Budget(_CPU_SHARE, burst_s=1.0)
        self._dumpers: dict[bool, tuple[tuple[object, ...], Target, Dumper]] = {}
        self.tally: Tally | None = None
        """Of the user's last request."""
        self.problem: str | None = None
        self.is_busy = False
        threading.Thread(target=self._serve, name="stacks", daemon=True).start()

    @property
    def seconds_left(self) -> float | None:
        run = self._run
        return max(0.0, run[1] - time.monotonic()) if run and run[0].seconds else None

    def request(self, request: Request) -> None:
        self._request, self.is_busy = request, True
        self._wake.set()

    def stop_run(self) -> None:
        self._run = None

    def sample_if_affordable(self, *, sparingly: bool = False) -> None:
        self._auto_due, self._auto_price = True, SPARING_PRICE if sparingly else 1.0
        self._wake.set()

    def close(self) -> None:
        self._is_closed = True
        self._wake.set()

    def _serve(self) -> None:
        while True:
            # Random gaps keep a run from locking on to periodic work.
            self._wake.wait(random.expovariate(1 / _MEAN_GAP_S) if self._run else None)
            self._wake.clear()
            if self._is_closed:
                break
            request, self._request = self._request, None
            auto_due, self._auto_due = self._auto_due, False
            run = self._run
            if request:
                # A dumper that stops threads runs once for each time that it is asked for.
                repeats = request.seconds and request.dumper not in STOPPING_DUMPERS
                self._run = (request, time.monotonic() + request.seconds) if repeats else None
                self._sweep(request, Tally())
                self.is_busy = self._request is not None
                self._on_sweep(None, True)
            elif run and time.monotonic() >= run[1]:
                self._run = None
            elif run and (run[0].seconds != CONTINUOUS or self._budget.allows()):
                self._sweep(run[0], self.tally)
            if auto_due and not request and not (run and run[0].pid is None) and self._budget.allows():
                self._sweep(Request(dumper="native"), None)
        for _, target, dumper in self._dumpers.values():
            dumper.close()
            target.close()

    def _sweep(self, request: Request, tally: Tally | None) -> None:
        try:
            dumper = self._dumper_for(request)
            began = time.thread_time() + dumper.cpu_s
            sweep = dumper.sweep()
            if tally is not None:
                tally.add(sweep)
                self.tally = tally
            if tally is None or request.seconds == CONTINUOUS:
                price = self._auto_price if tally is None else 1.0
                self._budget.spend(price * max(0.0, time.thread_time() + dumper.cpu_s - began))
            self.problem = None
            self._on_sweep(sweep, tally is not None)
        except Exception as error:
            is_expected = isinstance(error, DbtopError | OSError)
            self.problem, self._run = str(error) if is_expected else fault("Sampling stacks", error), None
            self._budget.spend(0.25)

    def _dumper_for(self, request: Request) -> Dumper:
        """The server's native sampler stays open beside at most one other."""
        located = self._locator.locate()
        server = located.process
        if request.pid is None and server is None:
            raise DbtopError(located.note or "There is no server to sample.")
        pid, started = (
            (server.pid, server.started) if server and request.pid in (None, server.pid) else (request.pid, None)
        )
        assert pid is not None
        is_usual = started is not None and request.dumper in (None, "native")
        key = (pid, started) if is_usual else (pid, started, request.dumper, request.readnever)
        if is_usual in self._dumpers and self._dumpers[is_usual][0] != key:
            _, target, dumper = self._dumpers.pop(is_usual)
            dumper.close()
            target.close()
        if is_usual not in self._dumpers:
            target = Target(pid, started)
            try:
                dumper = open_dumper(request.dumper, target, SamplerOptions(readnever=request.readnever))
            except DbtopError:
                target.close()
                raise
            self._dumpers[is_usual] = (key, target, dumper)
        return self._dumpers[is_usual][2]
