"""Exact figures, from performance_schema's summary by digest. Reading it costs as much as the table is large."""

import math
import time
from collections import deque
from collections.abc import Iterable

from ...model.grants import PERFORMANCE_SCHEMA
from ...model.profile.calls import Calls, Totals
from ..mysql.channel import Channel, whole
from .digest_texts import TEXT, DigestTexts
from .gains import SUMS, calls_of

_TABLE = "performance_schema.events_statements_summary_by_digest"
_FIGURES = (
    f"SELECT SCHEMA_NAME, DIGEST, TIMESTAMPDIFF(SECOND, FIRST_SEEN, NOW()), COUNT_STAR, SUM_TIMER_WAIT, {SUMS} "
    f"FROM {_TABLE} WHERE {{}}"
)
# With CONCAT it is one scan. The index would scan the table for each digest.
_TEXTS = f"SELECT DIGEST, {TEXT}, {{}} FROM {_TABLE} WHERE CONCAT(DIGEST) IN ({{}}) LIMIT 1000"
_MOST_ACTIVE, _MOST_KNOWN, _MOST_NAMED, _MOST_ROWS = 1000, 4000, 100, 50_000
_AFFORDABLE_S, _PAUSE_FACTOR, _LONGEST_PAUSE_S = 0.012, 400, 60.0
_FIRST_WINDOW_S = 60

Key = tuple[str | None, str]
"""A schema and a digest."""


class Summary:
    def __init__(self, texts: DigestTexts, *, has_examples: bool) -> None:
        self._texts, self._example = texts, "LEFT(QUERY_SAMPLE_TEXT, 1024)" if has_examples else "NULL"
        self._totals: dict[Key, Totals] = {}
        self._costs_s: deque[float] = deque(maxlen=4)
        self._due, self._is_current = 0.0, False
        self.earlier: dict[Key, Totals] = {}
        """The totals that the last gains were added to."""
        self.overflows = False
        """The table is full, and statements that have no row of their own were run."""

    def has_row(self, key: Key) -> bool:
        return key in self._totals

    def gains(self, channel: Channel, seconds: float | None) -> dict[Key, Calls] | None:
        """Of the `seconds` since the last call. None where the table costs too much, or had not been read then."""
        was_current, self._is_current = self._is_current, False
        if time.monotonic() < self._due:
            return None
        window_s = math.ceil(seconds) + 1 if seconds and was_current else _FIRST_WINDOW_S
        with channel.lock:
            began = time.monotonic()
            totals = _read(channel, f"LAST_SEEN >= NOW() - INTERVAL {window_s} SECOND LIMIT {_MOST_ACTIVE}")
            self._costs_s.append(time.monotonic() - began)
        if totals is None:
            return None
        # The quickest of the last reads is the table's own cost. The others also waited for a core.
        if (len(self._costs_s) > 1 and min(self._costs_s) > _AFFORDABLE_S) or len(totals) >= _MOST_ACTIVE:
            self._due = time.monotonic() + min(_LONGEST_PAUSE_S, _PAUSE_FACTOR * min(self._costs_s))
        self._is_current = len(totals) < _MOST_ACTIVE and time.monotonic() >= self._due
        gains = self._subtracted(totals, window_s, is_continued=was_current)
        self.overflows = gains.pop((None, ""), None) is not None
        if not was_current or len(totals) >= _MOST_ACTIVE:
            return None
        self.name(channel, (digest for _, digest in sorted(gains, key=lambda key: -gains[key].seconds)))
        return gains

    def all_totals(self, channel: Channel) -> dict[Key, Totals] | None:
        return _read(channel, f"COUNT_STAR > 0 LIMIT {_MOST_ROWS}")

    def totals_of(self, channel: Channel, key: Key) -> Totals | None:
        """One row, which costs a fraction of the table."""
        return (_read(channel, f"DIGEST = '{key[1]}' LIMIT 100") or {}).get(key) if key[1].isalnum() else None

    def _subtracted(self, totals: dict[Key, Totals], window_s: int, *, is_continued: bool) -> dict[Key, Calls]:
        gains, self.earlier = {}, {}
        for key, total in totals.items():
            last = self._totals.pop(key, None)
            if last and last.calls.count > total.calls.count:  # The table was truncated.
                last = None
            if last is None and total.seconds <= window_s:
                last = Totals(0.0, Calls())
            self._totals[key] = total
            if is_continued and last and total.calls.count > last.calls.count:
                gains[key] = total.calls - last.calls
                # A row is read only after a call, so the pause since the last one is still to be counted.
                self.earlier[key] = Totals(max(last.seconds, total.seconds - window_s), last.calls)
        for key in list(self._totals)[:-_MOST_KNOWN]:
            del self._totals[key]
        return gains

    def name(self, channel: Channel, digests: Iterable[str]) -> None:
        unknown = [repr(digest) for digest in digests if digest not in self._texts.statements and digest.isalnum()]
        if unknown:
            query = _TEXTS.format(self._example, ",".join(unknown[:_MOST_NAMED]))
            for digest, text, example in channel.try_ask(query, PERFORMANCE_SCHEMA, _TABLE) or ():
                self._texts.learn(digest or "", text or "", example)


def _read(channel: Channel, condition: str) -> dict[Key, Totals] | None:
    if (rows := channel.try_ask(_FIGURES.format(condition), PERFORMANCE_SCHEMA, _TABLE)) is None:
        return None
    return {(schema, digest or ""): Totals(whole(age_s), calls_of(sums)) for schema, digest, age_s, *sums in rows}
