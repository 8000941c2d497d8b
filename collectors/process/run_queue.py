"""How long the server's threads wait for a core, by the scheduler's own count."""

import time

from ...model.sample import RunQueue
from .target import Target

_MOST_THREADS, _COMPARABLE_S = 128, 10.0


class RunQueueReader:
    def __init__(self) -> None:
        self._at = 0.0
        self._totals: dict[int, tuple[int, int]] = {}

    def read(self, target: Target, tids: list[int], runnable: list[int]) -> RunQueue | None:
        """None the first time."""
        then, before, is_sample = self._at, self._totals, len(tids) > _MOST_THREADS
        if is_sample:
            tids = list(dict.fromkeys((*runnable[: _MOST_THREADS // 2], *before)))[:_MOST_THREADS]
        fields = ((tid, target.read(tid, "schedstat").split()) for tid in tids)
        self._at, self._totals = time.monotonic(), {tid: (int(ns[1]), int(ns[0])) for tid, ns in fields if ns}
        pairs = [(new, before[tid]) for tid, new in self._totals.items() if tid in before]
        if not pairs or (seconds := self._at - then) > _COMPARABLE_S:
            return None
        waiting, running = (sum(max(0, new[n] - old[n]) for new, old in pairs) / 1e9 / seconds for n in (0, 1))
        return RunQueue(round(waiting, 3), round(running, 3), is_sample)
