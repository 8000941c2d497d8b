"""The least that dbtop says while clients suffer: where the time goes, who is behind it, and what has changed."""

from collections.abc import Sequence

from msgspec.structs import replace

from ..profile.looks import CLIENT
from ..profile.moments import connections_of
from ..profile.waits import WORKING
from ..sessions import LASTING_S
from ..stacks import signatures as waits
from . import signs, wording
from .blockers import known_culprit
from .changes import what_changed
from .facts import Facts
from .finding import SLOW, STALLED, UNKNOWN, Finding, Rank
from .row_queue import turns_per_s
from .signs import Lead, Sign, lead_of
from .slowness import OWN_WORK

_COSTLY = "Run EXPLAIN on that statement, and compare with a calm time: `dbtop profile FILE --vs FROM..TO`."
_STORAGE = "Look at the latency of the server's devices, and at what else uses them."
_LOCKED = "Find who holds that lock among the connections: often one that is idle, or older than the waiters."
_BY_WAIT = {
    **dict.fromkeys((waits.CPU, WORKING), _COSTLY),
    waits.DISK_READ: f"{_COSTLY} If its plan is good, the data no longer fits in memory, or the disk is slow.",
    **dict.fromkeys((waits.DISK_WRITE, waits.DISK_SYNC, waits.LOG_FLUSH, waits.GROUP_COMMIT, waits.FROZEN), _STORAGE),
    **dict.fromkeys(waits.LOCKS, _LOCKED),
    **dict.fromkeys(
        (waits.MUTEX, waits.PAGE_LATCH),
        "Read the stacks for what its owner waits for, or run fewer of these statements at once.",
    ),
    waits.NETWORK: "The server waits for these clients to read or send. Look at them, and at the network.",
}
_BY_SIGN = {
    signs.GONE: "Read the server's error log, and `dmesg` for the OOM killer.",
    signs.STOPPED: "Let any debugger finish and detach. If there is none, resume the server with `kill -CONT {pid}`.",
    signs.FAILING: "Look at the errors that the application gets, and at what changed when they began.",
    signs.REFUSED: "Look at the error that the application gets, at its password, and at the server's limits.",
    signs.REPLICA_STOPPED: "Read the replica's status and the error log.",
}
_OTHERWISE = "Read the stacks for a lone thread that the others wait behind, and the server's error log."
_MAIN_SHARE, _STEADY_LOAD, _MOST_NAMED = 0.25, 0.3, 5


def general_finding(facts: Facts, suffered: Sequence[Sign]) -> Finding:
    """The first sign leads."""
    sign = suffered[0]
    lead = sign.lead
    summary = f"{sign.phrase}{wording.where_time_goes(lead) if lead else ''}."
    others = [f"{other.phrase}." for other in suffered[1:] if other.kind != sign.kind]
    details = (line for each in suffered if each is sign or each.kind != signs.SLOWER for line in each.evidence)
    evidence = [*wording.sent_by(lead), *details, *others]
    advice = _BY_SIGN.get(sign.kind) or _BY_WAIT.get(lead.wait if lead else "", _OTHERWISE)
    finding = Finding(
        UNKNOWN,
        Rank.STOPPED if sign.kind in (signs.STOPPED, signs.GONE) else Rank.UNKNOWN,
        summary,
        (*evidence, *wording.blocked_threads(facts.stuck), *facts.common_evidence()),
        advice.replace("{pid}", str(facts.tick.process.pid)),
        sign.threads,
        sign.duration_s,
    )
    return _with_root(facts, finding, lead) if lead and lead.wait not in OWN_WORK else finding


def _with_root(facts: Facts, finding: Finding, lead: Lead) -> Finding:
    """Only a holder that has stayed: one of a queue that moves is as much a victim as the rest."""
    waiting = lead.connections
    waiters = [session for session in facts.active if session.id in waiting]
    roots = facts.roots(waiters)
    longest = max((waiter.time_s for waiter in waiters), default=0)
    if not roots or longest < LASTING_S or (lead.wait == waits.ROW_LOCK and turns_per_s(facts, roots, longest)):
        return with_strangers(facts, finding, lead)
    culprit = known_culprit(facts, roots, waiters)
    return culprit.told(replace(finding, summary=f"{finding.summary} At the root is {culprit.phrase}.", advice=""))


def with_strangers(facts: Facts, finding: Finding, lead: Lead) -> Finding:
    """Where no graph leads to a root: those that work at something unusual while the others wait."""
    habits, victims = facts.tick.usual.habits, {part.work.statement for part in lead.parts} | {lead.statement, None}
    others = [part for part in facts.now.parts if part.wait != lead.wait and part.work.statement not in victims]
    strange = [part for part in others if part.work.statement not in habits or part.is_long]
    stranger = lead_of(strange, *{part.wait for part in strange})
    if stranger is None or stranger.statement is None or stranger.load < _STEADY_LOAD:
        return finding
    theirs = (part for part in strange if part.work.statement == stranger.statement and part.work.role == CLIENT)
    candidates = tuple(sorted(number for number in connections_of(theirs) if number > 0))[:_MOST_NAMED]
    who = f"{stranger.client} (connection {', '.join(map(str, candidates))})" if candidates else "a server thread"
    line = f"Meanwhile {who} runs {wording.statement(stranger.statement)}, and may be behind it."
    return replace(finding, evidence=(line, *finding.evidence), candidates=candidates)


def completed(facts: Facts, finding: Finding, explained: Sequence[Sign]) -> Finding:
    """With what a cause has left to the suffering that it explains, and with what has changed."""
    lead = next((sign.lead for sign in explained if sign.lead), None)
    statement = lead.statement if lead and lead.statement_share >= _MAIN_SHARE * lead.share else None
    lead = lead and (lead if statement else lead._replace(table=None))
    statement = statement or next((sign.statement for sign in explained if sign.statement), None)
    severities = {sign.severity for sign in explained}
    told = (
        sign
        for sign in facts.suffered
        if sign.kind == signs.FAILING or (sign.kind == signs.BEHIND and sign in explained)
    )
    effects = [f"{sign.phrase}." for sign in told if sign.phrase not in finding.summary]
    return replace(
        finding,
        evidence=tuple(dict.fromkeys((*finding.evidence, *effects, *what_changed(facts, lead)))),
        severity=finding.severity or (STALLED if STALLED in severities else SLOW),
        statement=finding.statement or statement,
        object=finding.object or (lead and facts.object_of(lead)),
        wait=lead and lead.wait,
        duration_s=max([finding.duration_s, *(sign.duration_s for sign in explained)]),
    )
