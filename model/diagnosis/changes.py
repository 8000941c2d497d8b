"""What is different from before the trouble, and what the server has logged of it."""

from collections.abc import Iterator

from ..events import NOTE
from ..profile.moments import QPS
from ..text import duration, latency, number
from . import wording
from .facts import Facts
from .signs import Lead

_VARIABLES_S, _LOG_S = 600.0, 30.0
_MOST_CHANGES, _MOST_LINES = 3, 2
_TIMES = 3


def what_changed(facts: Facts, lead: Lead | None) -> Iterator[str]:
    tick = facts.tick
    began = tick.time - facts.troubled_s
    for change in [c for c in tick.events.changes if began - c.time < _VARIABLES_S][: -_MOST_CHANGES - 1 : -1]:
        yield f"Changed: {change}, {duration(max(1, round(tick.time - change.time)))} ago."
    if lead and lead.statement and lead.parts:
        yield from _of_statement(facts, lead.statement)
    qps, usual_qps = facts.now.rates.get(QPS), tick.usual.rate(QPS)
    if qps and usual_qps is not None and qps >= max(10, _TIMES * usual_qps):
        yield f"Changed: queries rose to {number(qps)} a second from {number(usual_qps)}."
    # What a server logs as it starts is no news.
    uptime = facts.activity.counter("uptime")
    since = max(began - _LOG_S, tick.time - uptime + _LOG_S if uptime is not None and uptime > _LOG_S else 0)
    ready = max((line.time for line in tick.events.lines if "ready for connections" in line.text), default=0)
    for line in [n for n in tick.events.lines if n.time > max(since, ready) and n.level != NOTE][-_MOST_LINES:]:
        yield wording.logged(line)


def _of_statement(facts: Facts, statement: str) -> Iterator[str]:
    usual = facts.tick.usual
    habit, now = usual.habits.get(statement), facts.digests.get(statement)
    if habit is None and usual.load is not None and facts.digest_s:
        yield "Changed: that statement is new."
    elif habit and habit.count and now and now.count:
        rows, usual_rows = now.rows_examined / now.count, habit.rows_examined / habit.count
        at_least = "at least " if facts.is_digest_diluted else ""
        if rows >= max(100, _TIMES * usual_rows):
            yield f"Changed: it examines {at_least}{number(rows)} rows a call, and used to examine {usual_rows:.0f}."
        seconds, usual_s = now.seconds / now.count, habit.seconds / habit.count
        if seconds >= _TIMES * usual_s:
            yield f"Changed: it takes {at_least}{latency(seconds)}, and used to take {latency(usual_s)}."
