"""Entries that are not written yet: because the disk is full, or because no incident has made them worth keeping."""

from collections import deque

from msgspec.structs import replace

from .entries import Entry

_MOST_BYTES = 16 << 20


class Backlog:
    def __init__(self, before_s: float | None, after_s: float = 60.0) -> None:
        """With `before_s`, only incidents are due, each with at least that long before it and `after_s` after."""
        self._before_s, self._after_s = before_s, after_s
        self._entries: deque[Entry] = deque()
        self._bytes = 0
        self._due_until = float("-inf")
        self._is_torn = False

    def add(self, entry: Entry) -> None:
        if entry.incident:
            self._due_until = entry.time + self._after_s
        if self._is_torn and not entry.opening:
            return
        self._entries.append(replace(entry, after_gap=True) if self._is_torn else entry)
        self._bytes, self._is_torn = self._bytes + entry.size, False
        while self._bytes > _MOST_BYTES or self._oldest_is_unwanted(entry.time):
            self._drop_segment()

    @property
    def is_filling(self) -> bool:
        return self._bytes > _MOST_BYTES / 4

    def due(self) -> list[Entry]:
        return [entry for entry in self._entries if self._before_s is None or entry.time <= self._due_until]

    def remove(self, count: int) -> None:
        for _ in range(count):
            self._bytes -= self._entries.popleft().size

    def _oldest_is_unwanted(self, now: float) -> bool:
        if self._before_s is None or not self._entries or self._entries[0].time <= self._due_until:
            return False
        following = next((e for n, e in enumerate(self._entries) if n and e.opening), None)
        return following is not None and following.time <= now - self._before_s

    def _drop_segment(self) -> None:
        """A sample means nothing without those before it in its segment."""
        self.remove(1)
        while self._entries and not self._entries[0].opening:
            self.remove(1)
        if self._entries:
            self._entries[0] = replace(self._entries[0], after_gap=True)
        self._is_torn = not self._entries
