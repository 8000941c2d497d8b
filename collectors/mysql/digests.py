"""Calls, time and rows examined by statement, from performance_schema's summary."""

import math
import time
from collections.abc import Iterator

from ...model.grants import PERFORMANCE_SCHEMA
from ...model.profile.looks import Calls, DigestReading
from ...model.profile.statements import normalised
from ...model.versions import has_performance_schema, is_mysql_8
from ..source import Context, Source
from .channel import Channel, whole
from .prepared import PreparedStatements

_SUMMARY = (
    "SELECT SCHEMA_NAME, DIGEST, COUNT_STAR, SUM_TIMER_WAIT, SUM_ROWS_EXAMINED, SUM_ERRORS, "
    "SUM_CREATED_TMP_DISK_TABLES, FIRST_SEEN >= {since}, LEFT(DIGEST_TEXT, 2048), {sample} "
    "FROM performance_schema.events_statements_summary_by_digest "
    "WHERE DIGEST IS NOT NULL AND LAST_SEEN >= {since} {order} LIMIT 200"
)
_DEAREST_FIRST = "ORDER BY SUM_TIMER_WAIT DESC"
_MOST_KNOWN, _MOST_KEPT = 1000, 40
_LONGEST_SAMPLE = 1000
_OWN_SHOWS = ("SHOW GLOBAL", "SHOW replica status", "SHOW slave status")
_OWN_TABLES = ("performance_schema.", "information_schema.innodb_metrics")


class _DigestReader:
    """It gives differences: totals of every statement would swell a recording."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._known: dict[tuple[str | None, str | None], tuple[str, Calls]] = {}
        self._read_at: float | None = None
        self._prepared = PreparedStatements()

    def read(self) -> Iterator[DigestReading]:
        context = self._context
        with context.sql.borrowed() as channel:
            if (
                channel
                and context.pace.rate
                and has_performance_schema(context.sql.settings)
                and channel.may_scan(_SUMMARY)
            ):
                yield from self._read(channel)

    def _read(self, channel: Channel) -> Iterator[DigestReading]:
        now = time.monotonic()
        seconds = None if self._read_at is None else now - self._read_at
        since = f"NOW() - INTERVAL {math.ceil(seconds or 86_400)} SECOND"
        has_samples = is_mysql_8(self._context.sql.settings)
        sample = f"LEFT(QUERY_SAMPLE_TEXT, {_LONGEST_SAMPLE})" if has_samples else "NULL"
        order = "" if self._context.plan.storage_suspect else _DEAREST_FIRST  # A sort may want a file.
        rows = channel.try_ask(_SUMMARY.format(since=since, sample=sample, order=order), PERFORMANCE_SCHEMA, _SUMMARY)
        if rows is None:
            return
        gains: dict[str, Calls] = {}
        for schema, digest, count, picoseconds, *counts, is_new, text, example in rows:
            total = Calls(whole(count), whole(picoseconds) / 1e12, *map(whole, counts))
            known = self._known.pop((schema, digest), None)
            statement, last = known or (_statement(text or "", example), Calls() if is_new == "1" else total)
            self._known[schema, digest] = statement, total
            last = last if last.count <= total.count else Calls()  # The table was truncated.
            if total.count > last.count and not _is_monitoring(statement):
                gains[statement] = gains.get(statement, Calls()) + (total - last)
        self._known, self._read_at = dict(list(self._known.items())[-_MOST_KNOWN:]), now
        if has_samples and not self._context.plan.storage_suspect:
            gains = self._prepared.gains(channel) | gains
        else:
            self._prepared = PreparedStatements()
        if seconds:
            largest = sorted(gains.items(), key=lambda gain: -gain[1].seconds)[:_MOST_KEPT]
            yield DigestReading(round(time.time(), 3), round(seconds, 3), dict(largest))


def _statement(digest_text: str, example: str | None) -> str:
    """A real example reads as the process list does, where the digest spells some words in its own way."""
    is_whole = example and len(example.encode()) < _LONGEST_SAMPLE and not normalised(example).endswith("? ...")
    return normalised(example if example and is_whole else digest_text)


def _is_monitoring(statement: str) -> bool:
    return statement.startswith(_OWN_SHOWS) or any(f" FROM {name}" in statement for name in _OWN_TABLES)


SOURCE = Source(
    "the statement summary",
    lambda context: _DigestReader(context).read,
    every_s=2,
    share=0.002,
    clock=time.monotonic,
    is_awaited=False,
    needs_baseline=True,
)
