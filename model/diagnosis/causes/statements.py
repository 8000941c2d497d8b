"""One statement is the trouble: each call examines more rows, or it is called more often."""

import math
import re

from ...profile.moments import load_of
from ...profile.statements import takes_row_locks
from ...text import number, row_count
from ...tuning.definitions import ADDED
from ...tuning.scanning import MANY_ROWS
from ...waits import DISK_READ, NETWORK, ON_CPU, ROW_LOCK
from .. import statement_wording
from ..account import ENOUGH_CALLS, Entry
from ..cause import Cause, Threshold, Thresholds
from ..facts import Facts
from ..finding import SLOW, Finding, Tier
from ..rises import FAR
from ..scans import SCANNED, Scan, scans

_WAITS = (*ON_CPU, DISK_READ, NETWORK)
_MAIN_SHARE, _TIMES_AS_OFTEN, _SLOW_S = 0.2, 3, 0.002
_NEWS_S, _MOST_NAMED = 600.0, 5
_WRITES = ("INSERT", "UPDATE", "DELETE", "REPLACE")
_PAGES = re.compile(r"\bOFFSET \?|\bLIMIT \?, ")


def _is_suffering(facts: Facts, entry: Entry) -> bool:
    """Whether it is a main part of what clients suffer from, in work that it brings on itself."""
    return any(
        entry.statement in symptom.statements and entry.load >= _MAIN_SHARE * symptom.load
        for symptom in facts.suffered
        if symptom.is_among(_WAITS)
    )


def _holds_up(facts: Facts, scan: Scan) -> bool:
    waiting = {part.work.statement for part in scan.waiters} | {scan.entry.statement}
    return scan.is_locking and any(
        s.is_among((ROW_LOCK,)) and not waiting.isdisjoint(s.statements) for s in facts.suffered
    )


def _sends_its_rows(entry: Entry) -> bool:
    """Where the server has no figures, its wait for the client tells."""
    calls = entry.calls
    return entry.top_wait == NETWORK or 0 < calls.rows_examined <= 2 * calls.rows_sent


def scan_advice(facts: Facts, entry: Entry, *, holds_locks: bool = False) -> str:
    """For a statement whose tables' definitions are not known."""
    # MariaDB's optimizer prefers statistics of its own, if it has any, and a plain ANALYZE leaves those.
    analyze = f"ANALYZE TABLE {entry.table or '...'}{' PERSISTENT FOR ALL' * facts.activity.capabilities.is_mariadb}"
    reasons = (
        "an index was dropped or hidden, a value is not of its column's type, "
        f"or the statistics are stale, which {analyze} mends."
    )
    if _sends_its_rows(entry):
        return "It returns those rows, so no index helps. Find why there are so many, and have it ask for fewer."
    if (entry.table or "").lower().startswith("information_schema."):
        return "information_schema visits each schema that the condition allows. Name one, or cache the answer."
    if " LIKE " in entry.statement and not (entry.comparison.before and entry.comparison.before.latency_s):
        locks = "It locks every row that it examines. " * takes_row_locks(entry.statement)
        return f"{locks}An index serves LIKE only up to its first wildcard. Narrow the pattern, or send it less often."
    if holds_locks:
        return "It locks every row that it examines. Have an index serve its condition, and check that with EXPLAIN."
    if _PAGES.search(entry.statement):
        return f"If clients ask for deep pages, page by key or cap the offset: no index helps. Otherwise {reasons}"
    if (before := entry.comparison.before) and before.latency_s:
        return f"Run EXPLAIN on a real call. Most often {reasons}"
    return f"Run EXPLAIN on a real call. Either no index serves it, or {reasons}"


def _full_scan(facts: Facts, thresholds: Thresholds) -> Finding | None:
    found = [s for s in scans(facts, thresholds["rows"]) if _is_suffering(facts, s.entry) or _holds_up(facts, s)]
    if not found:
        return None
    (entry, rows, waiters), *others = found
    before, holds_locks = entry.comparison.before, _holds_up(facts, found[0])
    was = (
        f" (baseline {row_count(before.rows_a_call)})"
        if before and before.rows_a_call is not None and (before.timed >= ENOUGH_CALLS or not before.is_estimate)
        else ""
    )
    # Without figures of its own, its rows are spread over all the calls of its kind.
    is_least = not entry.is_timed or (before and facts.are_figures_diluted and not entry.comparison.now.is_estimate)
    about = "at least " if is_least else "about " * entry.comparison.now.is_estimate
    effect = "locks them all" if holds_locks else f"takes {statement_wording.share(facts, entry)} of the load"
    evidence = statement_wording.evidence(entry, with_rows=False)
    if holds_locks and waiters:
        evidence.append(f"Other statements wait for those rows, with a load of {number(load_of(waiters))}.")
    evidence += (f"{statement_wording.quoted(s.entry)} examines {number(s.rows)} rows a call too." for s in others[:2])
    load = sum(scan.entry.load for scan in found) + load_of(waiters) * holds_locks
    return Finding(
        "full_scan",
        f"One statement examines {about}{number(rows)} rows a call{was}, and {effect}.",
        tuple(evidence),
        scan_advice(facts, entry, holds_locks=holds_locks),
        max(1, round(load)),
        severity=SLOW,
        statement=entry.statement,
        object=entry.table,
        load=load,
    )


def _times_as_long(entry: Entry) -> float:
    """While its calls pile up, those that have ended are too quick, and Little's law gives the rest."""
    comparison = entry.comparison
    if entry.is_timed:
        return comparison.latency_ratio or 0
    rate, usual_s = comparison.now.calls_per_s, comparison.before and comparison.before.latency_s
    return entry.load / rate / usual_s if rate and usual_s and not comparison.is_estimate else math.inf


def _more_calls(facts: Facts, _: Thresholds) -> Finding | None:
    scanning = {scan.entry.statement for scan in scans(facts, MANY_ROWS)}
    for entry in facts.account.values():
        comparison, times = entry.comparison, entry.comparison.calls_ratio or 0
        least = FAR if entry.baseline and entry.baseline.is_since_start else _TIMES_AS_OFTEN
        is_more = times >= max(least, _times_as_long(entry)) and entry.latency_s >= _SLOW_S
        is_scan = entry.statement in scanning or (comparison.rows_ratio or 0) >= FAR / 2
        if is_more and not is_scan and _is_suffering(facts, entry):
            return Finding(
                "more_calls",
                f"One statement is called {'about ' * comparison.is_estimate}{times:.0f} times as often as it was, "
                f"and takes {statement_wording.share(facts, entry)} of the load.",
                tuple(statement_wording.evidence(entry)),
                "Find why the application sends it so often: a lost cache, a retry loop or a release.",
                max(1, round(entry.load)),
                severity=SLOW,
                statement=entry.statement,
                object=entry.table,
                load=entry.load,
            )
    return None


def _new_indexes(facts: Facts, _: Thresholds) -> Finding | None:
    began = facts.tick.time - facts.troubled_s
    added = [c for c in facts.tick.inspections.changes if c.kind == ADDED and began - c.time < _NEWS_S]
    for entry in facts.account.values():
        own = [change.index.name for change in added if change.index and change.subject == entry.table]
        is_dearer = (entry.comparison.latency_ratio or 0) >= _TIMES_AS_OFTEN and (entry.comparison.rows_ratio or 1) < 2
        if own and is_dearer and entry.statement.startswith(_WRITES) and _is_suffering(facts, entry):
            return Finding(
                "new_indexes",
                f"Writes to {entry.table} take {entry.comparison.latency_ratio:.0f} times as long since it got "
                f"{len(own)} more {'index' if len(own) == 1 else 'indexes'}.",
                tuple(statement_wording.evidence(entry)),
                "Each write keeps up every index on the columns that it changes. Drop those that no query needs: "
                f"{', '.join(own[:_MOST_NAMED])}{' and more' * (len(own) > _MOST_NAMED)} came last.",
                statement=entry.statement,
                object=entry.table,
                load=entry.load,
            )
    return None


CAUSES = (
    Cause(
        "new_indexes",
        _new_indexes,
        Tier.CAUSE,
        f"A write takes {_TIMES_AS_OFTEN} times as long for the same rows, since its table got an index",
        trap="Its plan is good",
        explains=_WAITS,
    ),
    Cause(
        "full_scan",
        _full_scan,
        Tier.CAUSE,
        "A statement that is slow, or whose locks others wait for, examines `rows` rows a call: ten times its "
        "baseline, or without one, for a condition that an index could serve",
        trap="Full cores or a queue for rows are only the symptom",
        explains=(*_WAITS, ROW_LOCK),
        thresholds={"rows": Threshold(MANY_ROWS, "The rows that one call examines")},
        counters=(SCANNED,),
        is_tunable=True,
        yields_to=("tmp_tables",),
    ),
    Cause(
        "more_calls",
        _more_calls,
        Tier.CAUSE,
        f"A slow statement is called {_TIMES_AS_OFTEN} times as often at much the same cost",
        trap="Its plan is as good as it ever was",
        explains=_WAITS,
        yields_to=("tmp_tables",),
    ),
)
