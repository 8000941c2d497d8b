"""Taking stacks: at once when the user asks, and within a CPU budget when nobody did."""

import math
import random
import threading
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..collectors.budget import SPARING_PRICE, Budget
from ..collectors.process.target import Target
from ..collectors.source import Context
from ..collectors.stacks.choose import open_dumper
from ..collectors.stacks.options import Dumper, SamplerOptions
from ..model.errors import DbtopError, fault
from ..model.profile.samples import ActivitySample
from ..model.server_names import SERVER_NAMES
from ..model.stacks.groups import Tally
from ..model.stacks.sweep import STOPPING_DUMPERS, StackDump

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
    def __init__(
        self, context: Callable[[], Context], deliver: Callable[[StackDump], None], on_answer: Callable[[], None]
    ) -> None:
        """`deliver` gets the server's sweeps, and `on_answer` is told when a request of the user's has been served."""
        self._context, self._deliver, self._on_answer = context, deliver, on_answer
        self.samples: Sequence[ActivitySample] = ()
        """The latest, which tell what the threads of a sweep are running."""
        self._wake = threading.Event()
        self._request: Request | None = None
        self._run: tuple[Request, float] | None = None
        self._auto_due = self._is_closed = False
        self._auto_price = 1.0
        self._budget = Budget(_CPU_SHARE, burst_s=1.0)
        self._other: tuple[tuple[object, ...], Target, Dumper] | None = None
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
                self._on_answer()
            elif run and time.monotonic() >= run[1]:
                self._run = None
            elif run and (run[0].seconds != CONTINUOUS or self._budget.allows()):
                self._sweep(run[0], self.tally)
            if auto_due and not request and not (run and run[0].pid is None) and self._budget.allows():
                self._sweep(Request(dumper="native"), None)
        self._close_other()

    def _sweep(self, request: Request, tally: Tally | None) -> None:
        try:
            dumper = self._dumper_for(request)
            began = time.thread_time() + dumper.cpu_s
            sweep, server = dumper.sweep(), self._context().locator.locate().process
            is_servers = server is not None and sweep.pid == server.pid
            if tally is not None:
                tally.add(sweep, self.samples if is_servers else ())
                self.tally = tally
            if tally is None or request.seconds == CONTINUOUS:
                price = self._auto_price if tally is None else 1.0
                self._budget.spend(price * max(0.0, time.thread_time() + dumper.cpu_s - began))
            self.problem = None
            if is_servers:
                self._deliver(sweep)
        except Exception as error:
            is_expected = isinstance(error, DbtopError | OSError)
            self.problem, self._run = str(error) if is_expected else fault("Sampling stacks", error), None
            self._budget.spend(0.25)

    def _dumper_for(self, request: Request) -> Dumper:
        """The server's native sampler stays open beside at most one other."""
        context = self._context()
        server, pid, started = context.locator.locate().process, request.pid, None
        if server and pid in (None, server.pid):
            pid, started = server.pid, server.started
            if request.dumper == "native" or (request.dumper is None and server.name in SERVER_NAMES):
                return context.sampler
        if pid is None:
            return context.sampler  # It says why there is no server.
        key = (pid, started, request.dumper, request.readnever)
        if self._other is None or self._other[0] != key:
            self._close_other()
            target = Target(pid, started)
            try:
                dumper = open_dumper(request.dumper, target, SamplerOptions(readnever=request.readnever))
            except DbtopError:
                target.close()
                raise
            self._other = (key, target, dumper)
        return self._other[2]

    def _close_other(self) -> None:
        other, self._other = self._other, None
        if other:
            other[2].close()
            other[1].close()
