"""A statement's account in sentences."""

import math

from ..profile.moments import load_by
from ..text import latency, number, row_count
from . import wording
from .account import ENOUGH_CALLS, Entry
from .facts import Facts


def quoted(entry: Entry) -> str:
    return wording.statement(entry.statement)


def share(facts: Facts, entry: Entry, account: dict[str, Entry] | None = None) -> str:
    return f"{facts.share_of(entry, account):.0%}"


def evidence(entry: Entry, *, with_rows: bool = True) -> list[str]:
    """Its text and who sends it, and then its figures."""
    senders = load_by(entry.recent, lambda part: (part.work.client, part.work.procedure)).most_common(1)
    client, procedure = senders[0][0] if senders else (None, None)
    origin = f"{f' in {procedure}' if procedure else ''}{f' from {client}' if client else ''}"
    return [f"{quoted(entry)}{origin}.", *figures(entry, with_rows=with_rows)]


def figures(entry: Entry, *, with_rows: bool = True) -> list[str]:
    now, before = entry.comparison
    past = "since start-up" if entry.baseline and entry.baseline.is_since_start else "baseline"
    before = before if before and before.latency_s else None
    if not (entry.is_timed and now.latency_s):
        if before and before.latency_s and 2 * before.latency_s < entry.latency_s < math.inf:
            return [f"It takes at least {latency(entry.latency_s)} ({past} {latency(before.latency_s)})."]
        return []
    is_counted = before is not None and (before.timed >= ENOUGH_CALLS - 1 or not before.is_estimate)
    parts = [
        (f"takes {latency(now.latency_s)}", before and latency(before.latency_s)),
        (
            f"is called {number(now.calls_per_s)} times a second",
            number(before.calls_per_s) if before and is_counted else None,
        ),
    ]
    if with_rows and now.rows_a_call and now.rows_a_call >= 2:
        earlier = before and before.rows_a_call is not None and row_count(before.rows_a_call)
        parts.append((f"examines {row_count(now.rows_a_call)} rows a call", earlier or None))
    *firsts, last = (f"{text} ({past} {earlier})" if earlier else text for text, earlier in parts)
    return [f"{'By estimate, it' if entry.comparison.is_estimate else 'It'} {', '.join(firsts)} and {last}."]
