"""The statements' figures since the server started, while the user looks at them."""

import time
from collections.abc import Iterator

from msgspec.structs import replace

from ...model.grants import PERFORMANCE_SCHEMA, grant_note
from ...model.profile.calls import TIMER_WRAPS_S, Calls, TotalsReading, by_statement
from ..mysql.channel import Channel
from ..source import Context, Source
from .digest_texts import DigestTexts, is_monitoring
from .gains import Gains, add
from .prepared import PreparedStatements
from .procedures import procedure_totals
from .senders import read_senders
from .summary import Summary
from .tails import histogram_of

_EVERY_S, _MOST_KEPT, _NAMED_AT_ONCE, _MOST_TAILS = 10.0, 500, 100, 40
_NO_TOTALS = "The server keeps no totals by statement. That takes a restart with performance_schema=ON."
_NO_DIGESTS = "The server has counted no statement. Check that the consumer statements_digest is on."
_PREPARED = "A prepared statement counts only the calls of its handles that are still open."


class _TotalsReader:
    def __init__(self, context: Context) -> None:
        self._context, self._due = context, 0.0
        self._texts = DigestTexts(context)

    def read(self) -> Iterator[TotalsReading]:
        sql = self._context.sql
        with sql.borrowed() as channel:
            if channel and sql.status and time.monotonic() >= self._due:
                self._due, counters = time.monotonic() + _EVERY_S, sql.status.counters
                empty = TotalsReading(round(time.time(), 3), max(1, counters.get("uptime", 0)), notes=(_NO_TOTALS,))
                has_totals, handles = sql.capabilities.has_performance_schema, counters.get("prepared_stmt_count", 0)
                yield self._filled(channel, empty, handles) if has_totals else empty

    def _filled(self, channel: Channel, empty: TotalsReading, handles: int) -> TotalsReading:
        has_histograms = self._context.sql.capabilities.has_mysql_8_tables
        summary = Summary(self._texts, has_examples=has_histograms)
        if not (totals := summary.all_totals(channel)):
            lacking = grant_note(PERFORMANCE_SCHEMA, channel.account) if totals is None else _NO_DIGESTS
            return replace(empty, notes=(lacking,))
        all_s = sum(each.calls.seconds for each in totals.values())
        notes = [_PREPARED] * bool(handles)
        if (overflow := totals.pop((None, ""), None)) and all_s:
            notes.append(
                f"{overflow.calls.seconds / all_s:.0%} of the time is of statements that the server had no room for. "
                "Raise performance_schema_digests_size."
            )
        if empty.seconds > TIMER_WRAPS_S / 10:
            notes.append("The server's sum of a statement's time starts again at 213 days, so a time may be too low.")
        keys = sorted(totals, key=lambda key: -totals[key].calls.seconds)[:_MOST_KEPT]
        notes += [f"These are the {_MOST_KEPT} statements with most time, of {len(totals)}."] * (
            len(totals) > len(keys)
        )
        for first in range(0, len(keys), _NAMED_AT_ONCE):
            summary.name(channel, [digest for _, digest in keys[first : first + _NAMED_AT_ONCE]])
        gains: Gains = {}
        for place, key in enumerate(keys):
            if (statement := self._texts.statements.get(key[1])) and not is_monitoring(statement):
                tail = dict(histogram_of(channel, key)) if has_histograms and place < _MOST_TAILS else {}
                add(gains, statement, key[0], replace(totals[key].calls, tail=tail))
        if handles:
            senders, _ = read_senders(channel, empty.seconds, 1)
            for (statement, schema), calls in PreparedStatements().totals(channel, senders).items():
                add(gains, statement, schema, calls)
        schemas: dict[str, dict[str, Calls]] = {}
        for (statement, schema), calls in gains.items():
            schemas.setdefault(statement, {})[schema] = calls
        procedures = procedure_totals(channel)
        return TotalsReading(empty.time, empty.seconds, *by_statement(schemas), procedures, notes=tuple(notes))


SOURCE = Source("the totals since start-up", lambda context: _TotalsReader(context).read, is_wanted=lambda p: p.totals)
