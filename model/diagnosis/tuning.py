"""Gives a finding the reason why its statement is slow, and the remedy for that in place of general advice."""

from msgspec.structs import replace

from ..plan import Subject
from ..profile.samples import CLIENT
from ..profile.statements import may_be_several
from ..tuning.reasons import SEEMS_LEAN, UNEXPLAINED, Measured, needs_inspection, reason_of
from .account import Entry
from .facts import Facts
from .finding import Finding, Tier
from .scans import locks_for_others, rows_a_call

_MOST_INSPECTED, _LEAST_SHARE, _LEAST_LOAD = 5, 0.05, 0.005


def with_reason(facts: Facts, finding: Finding) -> Finding:
    is_insight = finding.tier == Tier.INSIGHT
    entry = (facts.recent_account if is_insight else facts.account).get(finding.statement or "")
    if entry is None or facts.stuck:  # Loading the parser could hang with the storage.
        return finding
    measured, known = _measured(facts, entry), facts.tick.inspections
    if not needs_inspection(entry.statement, measured, known):
        reason = reason_of(entry.statement, entry.schema, measured, known, facts.activity.settings)
        return replace(finding, reason=reason.text, advice=reason.remedy.text) if is_insight else finding
    if entry.statement not in known.statements:
        return finding
    reason = reason_of(entry.statement, entry.schema, measured, known, facts.activity.settings)
    evidence = (*finding.evidence, *reason.lacking)
    if reason.kind == UNEXPLAINED or (reason.kind in SEEMS_LEAN and not is_insight):
        return replace(finding, evidence=evidence)
    relief = f"{finding.advice} " * (finding.tier == Tier.RESOURCE)  # Tuning takes longer than that can wait.
    locks = "It locks every row that it examines. " * locks_for_others(facts, entry)
    remedy = reason.remedy
    return replace(finding, evidence=evidence, reason=reason.text, advice=relief + locks + remedy.text, fix=remedy.fix)


def leading_statements(facts: Facts, suspected: tuple[str, ...]) -> tuple[Subject, ...]:
    """Also the quick ones, since a dropped index can be told only by the definition from before."""
    account = facts.recent_account
    leading = (
        statement
        for statement, entry in account.items()
        if entry.load >= _LEAST_LOAD
        and (entry.table or may_be_several(statement))
        and facts.share_of(entry, account) >= _LEAST_SHARE
    )
    wanted = [statement for statement in dict.fromkeys((*suspected, *leading)) if statement in account]
    return tuple((statement, account[statement].schema) for statement in wanted[:_MOST_INSPECTED])


def _measured(facts: Facts, entry: Entry) -> Measured:
    comparison = entry.comparison
    threads = (row.thread for row in facts.recent_rows(CLIENT) if row.work.statement == entry.statement)
    rows = rows_a_call(facts, entry) or comparison.now.rows_a_call
    return Measured(
        entry.calls if entry.is_timed else replace(entry.calls, seconds=entry.calls.count * entry.latency_s),
        rows,
        comparison.now.calls_per_s,
        comparison.calls_ratio and comparison.calls_ratio / comparison.noise,
        max(comparison.rows_ratio or 0, comparison.latency_ratio or 0),
        entry.top_wait,
        [thread.stack for thread in threads if thread and thread.stack],
    )
