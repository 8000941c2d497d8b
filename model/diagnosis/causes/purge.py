"""An old snapshot keeps deleted rows from being purged, and readers wade through them. Row counters stay flat."""

from msgspec.structs import replace

from ...locks.roster import Roster
from ...profile.calls import ROWS_READ
from ...profile.moments import QPS, load_of
from ...sessions import LASTING_S
from ...text import duration, number
from ...trends import HISTORY
from ...waits import DISK_READ, IN_INNODB, ON_CPU, PAGE_LATCH
from .. import wording
from ..cause import Cause, Probe, Threshold, Thresholds
from ..facts import Facts
from ..finding import SLOW, Finding, Tier
from ..symptoms import STRAINED

_WAITS = (*ON_CPU, DISK_READ, PAGE_LATCH, IN_INNODB)
_PAGES = "innodb_buffer_pool_read_requests"
_PAGES_A_ROW, _LONG_HISTORY = 5, 50_000
_ASKED_EVERY_S, _VALID_S = 10.0, 30.0


def _holder(facts: Facts, cause: str, summary: str, least_age_s: float) -> Finding | None:
    trends = facts.tick.trends
    snapshot = trends.snapshot
    if not (snapshot and snapshot.transaction and snapshot.session) or facts.tick.at - snapshot.at > _VALID_S:
        return None
    session, since_s = snapshot.session, facts.tick.at - snapshot.at
    age_s = snapshot.transaction.age_s + since_s
    # One that was young when it was listed has probably ended since.
    if (
        age_s < least_age_s
        or since_s > snapshot.transaction.age_s + 1
        or facts.config.silences(session.user, session.host, None)
    ):
        return None
    roster = Roster(snapshot.as_listing(since_s))
    advice = f"Have the owner of connection {session.id} commit or roll back."
    if not session.is_client or (session.is_active and session.time_s >= snapshot.transaction.age_s - LASTING_S):
        advice = f"Let connection {session.id} finish its statement: there is nothing to commit before that."
    return Finding(
        cause,
        summary.format(holder=f"connection {session.id}", age=duration(round(age_s))),
        (roster.describe(session.id), *roster.background(session.id), f"The history list is {trends.history} long."),
        f"{advice} Purge then needs a while to catch up.",
        candidates=(session.id,) if session.is_client else (),
        severity=SLOW,
    )


def _wades(facts: Facts, thresholds: Thresholds) -> float | None:
    """The pages that a call of the slow statement reads beyond what the server's rows account for, if they are many."""
    if (top := facts.top_wait_in(*_WAITS)) is None:
        return None
    rates, entry = facts.now.rates, facts.account.get(top.statement or "")
    pages, rows = rates.get(_PAGES, 0), sum(rates.get(name, 0) for name in ROWS_READ)
    figures = entry and (entry.comparison.now if entry.is_timed else entry.comparison.before)
    calls = figures.calls_per_s if figures else None
    # The server counts the pages of all statements together, and those that work most read most.
    working = [part for part in facts.recent_clients if part.wait in _WAITS]
    share = load_of(part for part in working if part.work.statement == top.statement) / (load_of(working) or 1)
    each = share * (pages - _PAGES_A_ROW * rows) / max(1.0, calls or rates.get(QPS, 0))
    return each if each >= thresholds["pages"] else None


def check(facts: Facts, thresholds: Thresholds) -> Finding | None:
    top, pages = facts.top_wait_in(*_WAITS), _wades(facts, thresholds)
    summary = "Reads wade through rows that the snapshot of {holder}, {age} old, keeps from being purged."
    # It has to be older than the trouble.
    finding = pages and _holder(facts, "old_snapshot", summary, max(1, facts.troubled_s - 1))
    # One of the slow statements themselves may be the oldest.
    if not (finding and top and finding.candidates) or finding.candidates[0] in top.connections:
        return None
    evidence = (
        *finding.evidence,
        *wording.sent_by(top),
        f"A statement reads {number(pages)} pages, and finds few rows.",
    )
    (blocker,) = finding.candidates
    return replace(finding, evidence=evidence, threads=top.threads, blocker=blocker, candidates=())


def _is_purge_held(facts: Facts, thresholds: Thresholds) -> bool:
    trends = facts.tick.trends
    if trends.history is None or trends.history_low is None or trends.history < thresholds["history"]:
        return False
    is_long = trends.history >= _LONG_HISTORY and facts.tick.link.is_saved  # One copy cannot show that it grows.
    return is_long or facts.tick.at - trends.history_low[0] >= thresholds["age_s"] / 2


def warn(facts: Facts, thresholds: Thresholds) -> Finding | None:
    summary = "The transaction of {holder} is {age} old, and may keep old row versions from being purged."
    is_held = _is_purge_held(facts, thresholds)
    return _holder(facts, "purge_held", summary, thresholds["age_s"]) if is_held else None


def _is_due(facts: Facts) -> bool:
    snapshot = facts.tick.trends.snapshot
    if snapshot is None:
        return True
    # A young transaction is trusted only for as long as it has lasted.
    age_s = snapshot.transaction.age_s if snapshot.transaction else 0
    return facts.tick.at - snapshot.at >= (age_s if LASTING_S < age_s < _ASKED_EVERY_S else _ASKED_EVERY_S)


CAUSES = (
    Cause(
        "old_snapshot",
        check,
        Tier.CAUSE,
        "Statements read many pages and few rows, beside a transaction that is older than the trouble",
        trap="Row counters stay flat",
        explains=(*_WAITS, STRAINED),
        thresholds={"pages": Threshold(30, "The pages that one call reads")},
        counters=(HISTORY, _PAGES, *ROWS_READ),
        probes=(
            Probe(
                "transactions",
                lambda facts, limits: bool(_wades(facts, limits)) and (facts.troubled_s < 5 or _is_due(facts)),
            ),
        ),
    ),
    Cause(
        "purge_held",
        warn,
        Tier.WARNING,
        (
            "The history list is `history` long and only grows, beside a transaction that is `age_s` old and waits "
            "for no lock"
        ),
        for_s=1,
        thresholds={
            "history": Threshold(500, "The history list length"),
            "age_s": Threshold(10, "The age of the oldest transaction"),
        },
        probes=(Probe("transactions", lambda facts, limits: _is_purge_held(facts, limits) and _is_due(facts)),),
    ),
)
