"""An old snapshot keeps deleted rows from being purged, and readers wade through them. Row counters stay flat."""

from msgspec.structs import replace

from ...profile.moments import QPS
from ...sessions import LASTING_S, SessionsReading
from ...stacks.signatures import DISK_READ, IN_INNODB, PAGE_LATCH
from ...text import duration, number
from ...trends import HISTORY
from .. import wording
from ..cause import Cause, Probe, Thresholds
from ..facts import Facts
from ..finding import SLOW, Finding, Rank
from ..roster import Roster
from ..signs import STRAINED
from ..slowness import ON_CPU

_WAITS = (*ON_CPU, DISK_READ, PAGE_LATCH, IN_INNODB)
_PAGES = "innodb_buffer_pool_read_requests"
_ROWS = ("handler_read_key", "handler_read_next", "handler_read_prev", "handler_read_rnd_next")
_PAGES_A_ROW = 5
_ASKED_EVERY_S, _VALID_S = 10.0, 30.0


def _holder(facts: Facts, cause: str, rank: int, summary: str, least_age_s: float) -> Finding | None:
    trends = facts.tick.trends
    snapshot = trends.snapshot
    if not (snapshot and snapshot.transaction and snapshot.session) or facts.tick.at - snapshot.at > _VALID_S:
        return None
    session, since_s = snapshot.session, facts.tick.at - snapshot.at
    age_s = snapshot.transaction.age_s + since_s
    if age_s < least_age_s or facts.config.silences(session.user, session.host, None):
        return None
    holders = (snapshot.holder,) if snapshot.holder else ()
    roster = Roster(
        SessionsReading(0, (session,), True, (snapshot.transaction,), holders=holders, transactions_age_s=since_s)
    )
    advice = f"Have the owner of connection {session.id} commit or roll back."
    if not session.is_client or (session.is_active and session.time_s >= snapshot.transaction.age_s - LASTING_S):
        advice = f"Let connection {session.id} finish its statement: there is nothing to commit before that."
    return Finding(
        cause,
        rank,
        summary.format(holder=f"connection {session.id}", age=duration(round(age_s))),
        (roster.describe(session.id), *roster.background(session.id), f"The history list is {trends.history} long."),
        f"{advice} Purge then needs a while to catch up.",
        candidates=(session.id,) if session.is_client else (),
        severity=SLOW,
    )


def _wades(facts: Facts, thresholds: Thresholds) -> float | None:
    """The pages that a statement reads, if they are many and yield few rows."""
    rates = facts.now.rates
    pages, rows = rates.get(_PAGES, 0), sum(rates.get(name, 0) for name in _ROWS)
    each = pages / max(1.0, rates.get(QPS, 0))
    return each if facts.lead_in(*_WAITS) and each >= thresholds["pages"] and pages >= _PAGES_A_ROW * rows else None


def check(facts: Facts, thresholds: Thresholds) -> Finding | None:
    lead, pages = facts.lead_in(*_WAITS), _wades(facts, thresholds)
    summary = "Reads wade through rows that the snapshot of {holder}, {age} old, keeps from being purged."
    # It has to be older than the trouble.
    finding = pages and _holder(facts, "old_snapshot", Rank.STATEMENT, summary, max(1, facts.troubled_s - 1))
    # One of the slow statements themselves may be the oldest.
    if not (finding and lead and finding.candidates) or finding.candidates[0] in lead.connections:
        return None
    evidence = (
        *finding.evidence,
        *wording.sent_by(lead),
        f"A statement reads {number(pages)} pages, and finds few rows.",
    )
    (blocker,) = finding.candidates
    return replace(finding, evidence=evidence, threads=lead.threads, blocker=blocker, candidates=())


def _is_purge_held(facts: Facts, thresholds: Thresholds) -> bool:
    trends = facts.tick.trends
    if trends.history is None or trends.history_low is None or trends.history < thresholds["history"]:
        return False
    return facts.tick.at - trends.history_low[0] >= thresholds["age_s"] / 2


def warn(facts: Facts, thresholds: Thresholds) -> Finding | None:
    summary = "The transaction of {holder} is {age} old, and may keep old row versions from being purged."
    is_held = _is_purge_held(facts, thresholds)
    return _holder(facts, "purge_held", Rank.STATEMENT, summary, thresholds["age_s"]) if is_held else None


def _is_due(facts: Facts) -> bool:
    snapshot = facts.tick.trends.snapshot
    return snapshot is None or facts.tick.at - snapshot.at >= _ASKED_EVERY_S


CAUSE = Cause(
    "old_snapshot",
    check,
    explains=(*_WAITS, STRAINED),
    thresholds={"pages": 30},
    counters=(HISTORY, _PAGES, *_ROWS),
    probes=(
        Probe(
            "transactions",
            lambda facts, limits: bool(_wades(facts, limits)) and (facts.troubled_s < 5 or _is_due(facts)),
        ),
    ),
)
WARNING = Cause(
    "purge_held",
    warn,
    1,
    thresholds={"history": 500, "age_s": 10},
    probes=(Probe("transactions", lambda facts, limits: _is_purge_held(facts, limits) and _is_due(facts)),),
    is_warning=True,
)
