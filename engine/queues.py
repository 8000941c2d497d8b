"""Observations on their way from the sources' threads to a tick."""

import threading
from collections import Counter, deque

from ..model.streams import Observation


class Queues:
    """A bounded one for each stream. When it is full, its oldest is dropped and counted."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._queues: dict[str, deque[Observation]] = {}
        self._dropped: Counter[str] = Counter()

    def put(self, observation: Observation) -> None:
        with self._lock:
            queue = self._queues.setdefault(observation.stream, deque(maxlen=observation.most_queued))
            if len(queue) == queue.maxlen:
                self._dropped[observation.stream] += 1
            queue.append(observation)

    def drain(self) -> tuple[list[Observation], dict[str, int]]:
        """Also how many each stream dropped."""
        with self._lock:
            queues, dropped, self._queues, self._dropped = self._queues, self._dropped, {}, Counter()
        return [observation for name in sorted(queues) for observation in queues[name]], dict(dropped)
