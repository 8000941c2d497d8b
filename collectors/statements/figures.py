"""One reading of every statement's figures, each from the best source that has it."""

import time
from collections.abc import Iterator, Mapping

from ...model.profile.calls import ROWS_READ, ROWS_RETURNED, Calls, DigestReading, Totals
from ...model.profile.statements import KINDS, counters_of
from ..mysql.channel import Channel
from ..source import Context, Source
from .digest_texts import DigestTexts, is_monitoring
from .gains import Gains, add
from .history import History, RecentCall
from .prepared import PreparedStatements
from .procedures import Procedures
from .senders import chosen, read_senders
from .stopwatch import Kind
from .summary import Key, Summary
from .tails import Tails

_CALM_EVERY_S, _USUAL_EVERY_S, _CLOSE_EVERY_S, _FIRST_READINGS = 2.9, 1.9, 0.9, 3
_MOST_KEPT, _MOST_SENDERS, _MOST_LOOKED_UP = 40, 32, 2
_TOLD_AGAIN_S = 300.0
_ROWS_A_BRIEF_CALL, _SAMPLES_ROWS_A_THREAD, _OWN_THREADS = 10, 20, 100


class _FiguresReader:
    """It gives differences: totals of every statement would swell a recording."""

    def __init__(self, context: Context) -> None:
        self._context, self._readings = context, 0
        self._last: tuple[float, Mapping[str, int]] | None = None
        self._texts = DigestTexts(context)
        self._summary: Summary | None = None
        self._history, self._prepared, self._procedures = History(self._texts), PreparedStatements(), Procedures()
        self._tails = Tails()
        self._kept_at: dict[str, float] = {}
        self._keys: dict[str, set[Key]] = {}
        """The digests behind each statement of this reading."""
        self._is_exact = False

    def read(self) -> Iterator[DigestReading]:
        context = self._context
        is_close = context.plan.figures_closely or self._readings < _FIRST_READINGS
        every_s = _CLOSE_EVERY_S if is_close else _CALM_EVERY_S if context.is_calm else _USUAL_EVERY_S
        if self._last and time.monotonic() - self._last[0] < every_s:
            return
        counters = context.sql.counters() if context.pace.rate else None
        with context.sql.borrowed() as channel:
            if channel and counters and channel.may_scan(__name__):
                yield from self._read(channel, counters)

    def _read(self, channel: Channel, counters: Mapping[str, int]) -> Iterator[DigestReading]:
        context, now = self._context, time.monotonic()
        seconds, last = (now - self._last[0], self._last[1]) if self._last else (None, {})
        grown = {name: max(0, value - last.get(name, 0)) for name, value in counters.items()}
        self._last, self._readings = (now, counters), self._readings + 1
        gains: Gains = {}
        procedures: dict[str, Calls] = {}
        if context.sql.capabilities.has_performance_schema:
            gains = self._counted(channel, seconds, counters, grown)
            procedures = self._procedures.gains(channel) if grown.get("com_call_procedure") else {}
        context.stopwatch.counted = {statement for statement, _ in gains}
        if seconds:
            rows = _uncounted_rows(gains, grown, seconds, counters.get("threads_connected", 0))
            gains |= context.stopwatch.gains(seconds, _uncounted_calls(gains, grown), rows, _returned(grown))
            yield self._reading(channel, seconds, gains, procedures)

    def _counted(
        self, channel: Channel, seconds: float | None, counters: Mapping[str, int], grown: Mapping[str, int]
    ) -> Gains:
        context, texts = self._context, self._texts
        summary = self._summary = self._summary or Summary(
            texts, has_examples=context.sql.capabilities.has_mysql_8_tables
        )
        exact = summary.gains(channel, seconds)
        self._keys, self._is_exact = {}, exact is not None
        gains: Gains = {}
        for key, calls in (exact or {}).items():
            if key[1] not in texts.shared and (statement := texts.statements.get(key[1])):
                add(gains, statement, key[0], calls)
                self._keys.setdefault(statement, set()).add(key)
        has_gaps = exact is None or summary.overflows or any(digest in texts.shared for _, digest in exact)
        plan, has_histograms = context.plan, context.sql.capabilities.has_mysql_8_tables
        wants_tails = self._tails.are_due(gains, plan)
        if wants_tails and has_histograms:
            self._tails.add_counted(channel, gains, self._keys)
        samples_tails = wants_tails and not has_histograms
        wants_history = seconds is not None and (has_gaps or samples_tails or bool(grown.get("com_call_procedure")))
        handles, connected = counters.get("prepared_stmt_count", 0), counters.get("threads_connected", 0)
        if not (wants_history or handles):
            return gains
        senders, own = read_senders(channel, seconds or _USUAL_EVERY_S, connected)
        if seconds and wants_history:
            recent = list(self._history.calls(channel, chosen(senders, _MOST_SENDERS), own, seconds))
            if samples_tails:
                self._tails.add_sampled(gains, recent)
            self._add_recent(gains, recent)
        return (self._prepared.gains(channel, senders, handles, connected) if handles else {}) | gains

    def _add_recent(self, gains: Gains, recent: list[RecentCall]) -> None:
        assert self._summary
        callers: dict[tuple[str | None, str | None], set[str | None]] = {}
        for call in recent:
            callers.setdefault((call.user, call.statement), set()).add(call.procedure)
            key, is_shared = (call.schema, call.digest or ""), call.digest in self._texts.shared
            if call.procedure or is_shared or not (self._is_exact and self._summary.has_row(key)):
                add(gains, call.statement, call.schema, call.calls)
                if not (call.procedure or is_shared or self._is_exact):
                    self._keys.setdefault(call.statement, set()).add(key)
        self._context.identities.learn_procedures({k: v.pop() if len(v) == 1 else None for k, v in callers.items()})

    def _reading(self, channel: Channel, seconds: float, gains: Gains, procedures: dict[str, Calls]) -> DigestReading:
        by_statement: dict[str, dict[str, Calls]] = {}
        for (statement, schema), calls in sorted(gains.items(), key=lambda gain: -gain[1].seconds):
            if not is_monitoring(statement):
                by_statement.setdefault(statement, {})[schema] = calls
        sums = {statement: sum(parts.values(), Calls()) for statement, parts in by_statement.items()}
        kept = dict(sorted(sums.items(), key=lambda gain: -gain[1].seconds)[:_MOST_KEPT])
        schemas = (dict(list(by_statement[statement].items())[:_MOST_KEPT]) for statement in kept)
        return DigestReading(
            round(time.time(), 3),
            round(seconds, 3),
            kept,
            tuple(next(iter(parts)) if len(parts) == 1 else parts for parts in schemas),
            dict(sorted(procedures.items(), key=lambda gain: -gain[1].seconds)[:_MOST_KEPT]),
            self._earlier(channel, kept),
        )

    def _earlier(self, channel: Channel, kept: Mapping[str, Calls]) -> dict[str, Totals]:
        """The totals since start-up, of the statements that are new among those kept."""
        now, summary = time.monotonic(), self._summary
        self._kept_at = {s: now if s in kept else at for s, at in self._kept_at.items() if now - at < _TOLD_AGAIN_S}
        newcomers = [statement for statement in kept if statement in self._keys and statement not in self._kept_at]
        earlier = {}
        for statement in newcomers if self._is_exact else newcomers[:_MOST_LOOKED_UP]:
            assert summary
            keys, self._kept_at[statement] = list(self._keys[statement]), now
            rows = (
                [summary.earlier.get(key) for key in keys] if self._is_exact else [summary.totals_of(channel, keys[0])]
            )
            if totals := [row for row in rows if row and row.calls.count]:
                earlier[statement] = Totals(max(row.seconds for row in totals), sum((r.calls for r in totals), Calls()))
        return earlier


def _uncounted_calls(gains: Gains, grown: Mapping[str, int]) -> dict[Kind, float]:
    calls: dict[Kind, float] = {kind: sum(grown.get(name, 0) for name in kind) for kind in KINDS}
    calls[()] = grown.get("questions", 0) - sum(calls.values())
    for (statement, _), own in gains.items():
        calls[counters_of(statement)] -= own.count
    return {kind: max(0.0, count) for kind, count in calls.items()}


def _uncounted_rows(gains: Gains, grown: Mapping[str, int], seconds: float, connected: int) -> float:
    """The rows that the server has read beyond what is counted, or what brief calls and dbtop account for."""
    own = _SAMPLES_ROWS_A_THREAD * (_OWN_THREADS + connected) * seconds
    ordinary = own + _ROWS_A_BRIEF_CALL * grown.get("questions", 0)
    counted = sum(calls.rows_examined for calls in gains.values())
    return max(0.0, sum(grown.get(name, 0) for name in ROWS_READ) - counted - ordinary)


def _returned(grown: Mapping[str, int]) -> int:
    return max(1, sum(grown.get(name, 0) for name in ROWS_RETURNED)) if ROWS_RETURNED[0] in grown else 0


SOURCE = Source("the statements' figures", lambda context: _FiguresReader(context).read, share=0.01)
