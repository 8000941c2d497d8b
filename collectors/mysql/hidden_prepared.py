"""Some releases of MySQL 8.0 show a prepared statement in the process list, but not in performance_schema."""

import math
import time
from itertools import islice

from .channel import Channel, whole
from .packets import Row, cells, connection_of

_EXECUTE = b"\x07Execute"
_IN_USE_S = 10.0
_CHECKED_ROWS, _MOST_THREADS = 8, 20_000


class HiddenPrepared:
    def __init__(self) -> None:
        self._channel: Channel | None = None
        self._are_shown, self._missed_at = False, -math.inf
        self._threads: dict[int, bytes] = {}

    def are_in_use(self, channel: Channel, threads: list[bytes]) -> bool:
        """It stays true for a while, or a brief statement would count only if both lists caught it."""
        if channel is not self._channel:  # A server that has restarted gives out the same ids again.
            self._channel, self._are_shown, self._missed_at, self._threads = channel, False, -math.inf, {}
        if self._are_shown:
            return False
        for row in islice((cells(packet) for packet in threads if _EXECUTE in packet), _CHECKED_ROWS):
            if row[4] == "Execute" and row[7]:
                self._are_shown = True
            elif row[4] == "Execute" and row[6] not in {None, "starting", "freeing items", "cleaning up"}:
                self._missed_at = time.monotonic()
        if self._are_shown or time.monotonic() - self._missed_at > _IN_USE_S:
            return False
        if len(self._threads) > _MOST_THREADS:
            self._threads.clear()
        self._threads.update((connection_of(packet), packet) for packet in threads)
        return True

    def with_thread(self, row: Row) -> Row:
        """A row of the process list, with the thread's id and name if `threads` has listed that connection."""
        thread = self._threads.get(whole(row[0]))
        return (*row[:8], *cells(thread)[8:]) if thread else row
