"""Keeping costly reads to a share of the time, by skipping them."""

import time


class Budget:
    """Saves up at most `burst_s`, so that the first seconds of a stall are watched closely."""

    def __init__(self, burst_s: float) -> None:
        self._burst_s = self._saved_s = burst_s
        self._at = time.monotonic()

    def allows(self, share: float) -> bool:
        now = time.monotonic()
        self._saved_s = min(self._burst_s, self._saved_s + (now - self._at) * share)
        self._at = now
        return self._saved_s > 0

    def spend(self, seconds: float) -> None:
        self._saved_s -= seconds
