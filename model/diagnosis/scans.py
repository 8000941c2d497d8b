"""Statements that examine far more rows than they need, and the clients that wait for the rows they lock."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..profile.baseline import rate_of
from ..profile.moments import Part, load_of
from ..profile.statements import tables_of, takes_row_locks
from ..tuning.scanning import MANY_ROWS
from ..waits import ON_CPU, ROW_LOCK
from .account import Entry
from .cause import Thresholds
from .facts import Facts
from .rises import FAR
from .symptoms import SLOWER, Symptom, TopWait

SCANNED = "handler_read_rnd_next"
# A bare column against a value, a pattern or another column. No index serves a function of a column.
_LOOKS_UP = re.compile(
    r"\b(?:WHERE|ON|AND) \(*[\w$.`]+ (?:[<>]?=|[<>]|IN|BETWEEN|LIKE) |\bORDER BY .* LIMIT\b|\bUSING \("
)
_AGGREGATES = re.compile(r"\b(?:GROUP BY|(?:COUNT|SUM|AVG)\()")
_FOR_ONE_VALUE = re.compile(r" (?:= \?|IN \(\.\.\.\))")
_MONITORS_ROWS, _OWN_THREADS = 100, 100  # Each sample scans the list of threads.
_FEW_ROWS, _LEAST_HOLDING, _STEADY_HOLDING, _ALWAYS_ONE = 100, 0.05, 0.25, 0.7
_LOCK_TIME = "innodb_row_lock_time"


class Scan(NamedTuple):
    entry: Entry
    rows: float
    """Examined by one call."""
    waiters: list[Part]
    """The samples of other statements that wait for rows of the tables that it locks."""

    @property
    def is_locking(self) -> bool:
        return _is_locking(self.entry)


def scans(facts: Facts, least_rows: float) -> Iterator[Scan]:
    """Those that examine more rows than they did, or without a past, look a few rows up. The largest load first."""
    for entry in facts.account.values():
        if not entry.parts and entry.calls.count < 2:  # It ran once, and is over.
            continue
        if (rows := rows_a_call(facts, entry)) >= max(1, least_rows):
            scan = Scan(entry, rows, _waiters(facts, entry))
            if _is_needless(facts, entry, rows) or _locks_needlessly(scan):
                yield scan


def _locks_needlessly(scan: Scan) -> bool:
    """Others wait for rows that it does not use. That is bad even if it has always done so."""
    calls = scan.entry.calls
    used = (calls.rows_changed + calls.rows_sent) / max(1, calls.count)
    return bool(scan.waiters) and scan.rows >= FAR * used and _FOR_ONE_VALUE.search(scan.entry.statement) is not None


def scanning_holder(facts: Facts) -> Scan | None:
    """The one that keeps most of the waiters for row locks waiting."""
    waiting = load_of(part for part in facts.recent_clients if part.wait == ROW_LOCK)
    for scan in scans(facts, MANY_ROWS):
        own = load_of(part for part in scan.entry.recent if part.wait == ROW_LOCK)
        if scan.is_locking and own + load_of(scan.waiters) >= waiting / 2:
            return scan
    return None


def behind_a_scan(facts: Facts, thresholds: Thresholds) -> Symptom | None:
    """Where few clients write, samples miss their waits for a scan that locks rows. The server's counters have them."""
    waits, waited_ms = (facts.now.rates.get(name, 0) for name in ("innodb_row_lock_waits", _LOCK_TIME))
    usual_ms = facts.tick.baseline.rate(_LOCK_TIME)
    if usual_ms is None or not waits or waited_ms < max(FAR * usual_ms, 1000 * thresholds["slower_s"] * waits):
        return None
    holder = scanning_holder(facts)
    if holder is None or _working(holder.entry) < _STEADY_HOLDING:
        return None
    statement, phrase = holder.entry.statement, "Statements wait for the rows that a scan locks"
    top, load = TopWait(ROW_LOCK, statement=statement), waited_ms / 1000
    return Symptom(SLOWER, phrase, top_wait=top, for_s=2, load=load, statements=(statement,), is_relative=True)


def _working(entry: Entry) -> float:
    return load_of(part for part in entry.recent if part.wait != ROW_LOCK)


def rows_a_call(facts: Facts, entry: Entry) -> float:
    """By its figures. While those are missing or out of date, the statement that leads gets the server's scans."""
    rows = entry.comparison.now.rows_a_call
    if entry.comparison.now.is_estimate and entry.top_wait == ROW_LOCK:
        # Samples can take a waiter for one that works, and give it the rows of its holder.
        rivals = (each for each in facts.account.values() if takes_row_locks(each.statement))
        if _working(entry) < max(map(_working, rivals), default=0):
            return 0.0
    # Of calls that queue behind their own scans, one is always at work.
    is_only_waiting = entry.top_wait == ROW_LOCK and load_of(p for p in entry.parts if p.wait in ON_CPU) < _ALWAYS_ONE
    is_leading = entry.load >= load_of(facts.clients) / 2 and not is_only_waiting
    if not is_leading or (
        entry.is_timed and rows is not None and not (facts.are_figures_diluted and rows >= _FEW_ROWS)
    ):
        return rows or 0.0
    scanned = facts.now.rates.get(SCANNED, 0)
    by_monitors = _MONITORS_ROWS * (_OWN_THREADS + (facts.activity.counter("threads_connected") or 0))
    # Other statements of its kind only lower this.
    calls = min(rate_of(entry.statement, facts.now.rates) or 0, entry.load / (entry.latency_s or 1e-9))
    return max(rows or 0.0, scanned / max(1.0, calls) if scanned > by_monitors else 0.0)


def _is_needless(facts: Facts, entry: Entry, rows: float) -> bool:
    comparison, before, far = entry.comparison, entry.comparison.before, facts.leniency * FAR
    if before and before.rows_a_call is not None and not before.is_estimate:
        return rows >= far * max(1.0, before.rows_a_call)
    if before and before.latency_s and comparison.calls_ratio is not None:
        is_dearer = entry.latency_s / before.latency_s >= max(far / 2, facts.leniency * comparison.calls_ratio)
        # Too low an estimate of the calls raises both the time and the rows of one.
        return is_dearer and rows >= max(far / 2, comparison.calls_ratio) * (before.rows_a_call or 0)
    usual_scans = facts.tick.baseline.rate(SCANNED)
    is_new = not usual_scans or entry.is_timed or facts.now.rates.get(SCANNED, 0) >= FAR * usual_scans
    # A sum over a range has to read that range, and one that runs for seconds is a report.
    is_wide = any(part.is_long for part in entry.parts) or not _FOR_ONE_VALUE.search(entry.statement)
    is_report = is_wide and _AGGREGATES.search(entry.statement) is not None
    return is_new and not is_report and _LOOKS_UP.search(entry.statement) is not None


def locks_for_others(facts: Facts, entry: Entry) -> bool:
    """Whether clients wait for the rows that it locks."""
    return _is_locking(entry) and (entry.top_wait == ROW_LOCK or bool(_waiters(facts, entry)))


def _is_locking(entry: Entry) -> bool:
    """One that only waits takes no new locks."""
    return takes_row_locks(entry.statement) and _working(entry) >= _LEAST_HOLDING


def _waiters(facts: Facts, holder: Entry) -> list[Part]:
    if not _is_locking(holder):
        return []
    locked = {table for part in holder.recent for table in tables_of(holder.statement, part.work.schema)}
    others = (p for p in facts.recent_clients if p.wait == ROW_LOCK and p.work.statement != holder.statement)
    return [part for part in others if not locked.isdisjoint(tables_of(part.work.statement or "", part.work.schema))]
