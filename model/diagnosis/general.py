"""The least that dbtop says while clients suffer: where the time goes, who is behind it, and what has changed."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from .. import waits
from ..profile.moments import Part, connections_of, load_by, load_of
from ..profile.samples import CLIENT
from ..sessions import LASTING_S
from . import symptoms, wording
from .blockers import known_culprit
from .changes import what_changed
from .facts import Facts
from .finding import SLOW, STALLED, UNKNOWN, Finding, Tier
from .row_queue import turns_per_s
from .slowness import OWN_WORK
from .symptoms import Symptom, TopWait, top_wait_of

_COSTLY = "Run EXPLAIN on that statement, and compare with a calm time: `dbtop profile FILE --vs FROM..TO`."
_STORAGE = "Look at the latency of the server's devices, and at what else uses them."
_LOCKED = "Find who holds that lock among the connections: often one that is idle, or older than the waiters."
_BY_WAIT = {
    **dict.fromkeys(waits.ON_CPU, _COSTLY),
    waits.DISK_READ: f"{_COSTLY} If its plan is good, the data no longer fits in memory, or the disk is slow.",
    **dict.fromkeys((waits.DISK_WRITE, waits.DISK_SYNC, waits.LOG_FLUSH, waits.GROUP_COMMIT, waits.FROZEN), _STORAGE),
    **dict.fromkeys(waits.LOCKS, _LOCKED),
    **dict.fromkeys(
        waits.LATCHES,
        "Read the stacks for what its owner waits for, or run fewer of these statements at once.",
    ),
    waits.NETWORK: "The server waits for these clients to read or send. Look at them, and at the network.",
}
_BY_SIGN = {
    symptoms.GONE: "Read the server's error log, and `dmesg` for the OOM killer.",
    symptoms.STOPPED: "Let any debugger finish and detach. Without one, resume the server with `kill -CONT {pid}`.",
    symptoms.FAILING: "Look at the errors that the application gets, and at what changed when they began.",
    symptoms.REFUSED: "Look at the application's error, at its password, and at the server's limits.",
    symptoms.REPLICA_STOPPED: "Read the replica's status and the error log.",
}
_OTHERWISE = "Read the stacks for a lone thread that the others wait behind, and the server's error log."
_APPLIERS = "See what its appliers do, in the process list: often a large transaction, or a table without a key."
_COINCIDES_S = 5.0
_PLAIN_SETTING = re.compile(r"\w+=(?:\d+(?:\.\d+)?|ON|OFF)", re.ASCII)
_MAIN_SHARE, _STEADY_LOAD, _MOST_NAMED, _HABITUAL_CALLS = 0.25, 0.3, 5, 50


def general_finding(facts: Facts, suffered: Sequence[Symptom]) -> Finding:
    """The first symptom leads."""
    symptom = suffered[0]
    top = symptom.top_wait
    summary = f"{symptom.phrase}{wording.where_time_goes(top) if top else ''}."
    others = [f"{other.phrase}." for other in suffered[1:] if other.kind != symptom.kind]
    details = (line for each in suffered if each is symptom or each.kind != symptoms.SLOWER for line in each.evidence)
    evidence = [*wording.sent_by(top), *details, *others]
    advice = _BY_SIGN.get(symptom.kind) or _BY_WAIT.get(top.wait if top else "")
    advice = advice or (_APPLIERS if symptom.kind == symptoms.BEHIND else _OTHERWISE)
    advice = _undoing(facts) or advice
    finding = Finding(
        UNKNOWN,
        summary,
        (*evidence, *wording.blocked_threads(facts.stuck), *facts.common_evidence()),
        advice.replace("{pid}", str(facts.tick.process.pid)),
        symptom.threads,
        symptom.duration_s,
        tier=Tier.OUTAGE if symptom.kind in (symptoms.STOPPED, symptoms.GONE) else Tier.SYMPTOM,
        has_literal=top is not None and top.wait == waits.USER_LOCK,
    )
    return _with_root(facts, finding, top) if top and top.wait not in OWN_WORK else finding


def _undoing(facts: Facts) -> str | None:
    """A variable that was set just as the trouble began is the first suspect."""
    began = facts.tick.time - facts.troubled_s
    changes = [
        c for c in facts.tick.events.changes if abs(c.time - began) <= _COINCIDES_S and c.old not in (None, c.new)
    ]
    if not changes:
        return None
    if len(changes) > 1 or not _PLAIN_SETTING.fullmatch(setting := f"{changes[0].variable}={changes[0].old}"):
        names = ", ".join(change.variable for change in changes[:_MOST_NAMED])
        return f"It began when {names} changed. Consider undoing that."
    return f"It began when {changes[0].variable} was changed. If that can be undone: SET GLOBAL {setting};"


def _with_root(facts: Facts, finding: Finding, top: TopWait) -> Finding:
    """Only a holder that has stayed: one of a queue that moves is as much a victim as the rest."""
    waiting = top.connections
    waiters = [session for session in facts.active if session.id in waiting]
    roots = facts.roots(waiters)
    longest = max((waiter.time_s for waiter in waiters), default=0)
    if not roots or longest < LASTING_S or (top.wait == waits.ROW_LOCK and turns_per_s(facts, roots, longest)):
        return with_strangers(facts, finding, top)
    culprit = known_culprit(facts, roots, waiters)
    return culprit.told(replace(finding, summary=f"{finding.summary} At the root is {culprit.phrase}.", advice=""))


def with_strangers(facts: Facts, finding: Finding, top: TopWait) -> Finding:
    """Where no graph leads to a root: those that work at something unusual while the others wait."""
    # A second's few samples can miss one that pauses.
    stranger = _stranger(facts, facts.now.parts, top) or _stranger(facts, facts.tick.recent.parts, top)
    if stranger is None or stranger.statement is None:
        return finding
    theirs = (part for part in stranger.parts if part.work.statement == stranger.statement and part.work.role == CLIENT)
    candidates = tuple(sorted(number for number in connections_of(theirs) if number > 0))[:_MOST_NAMED]
    who = f"{stranger.client} (connection {', '.join(map(str, candidates))})" if candidates else "a server thread"
    line = f"Meanwhile {who} runs {wording.statement(stranger.statement)}, and may be behind it."
    return replace(finding, evidence=(line, *finding.evidence), candidates=candidates)


def _stranger(facts: Facts, parts: Sequence[Part], top: TopWait) -> TopWait | None:
    # The totals since start-up also have the first few calls of what began just before dbtop did.
    pasts, waiting = facts.tick.baseline.statements, load_by(top.parts, lambda part: part.work.statement)
    habits = {each for each, past in pasts.items() if past.is_known or past.earlier.count >= _HABITUAL_CALLS}
    # One that holds what the others want may queue for it too, now and then.
    lasting = load_by((p for p in parts if p.is_long and p.wait != top.wait), lambda part: part.work.statement)
    victims = {None, *(each for each in (*waiting, top.statement) if waiting[each] >= lasting[each])}
    others = (p for p in parts if p.wait not in (top.wait, waits.ROW_LOCK) and p.work.statement not in victims)
    strange = [part for part in others if part.work.statement not in habits or part.is_long]
    stranger = top_wait_of(strange, *{part.wait for part in strange})
    return stranger if stranger and stranger.load >= _STEADY_LOAD else None


def completed(facts: Facts, finding: Finding, explained: Sequence[Symptom], claimed: Sequence[str] | None) -> Finding:
    """With what a cause has left to the suffering that it explains, and with what has changed.

    `claimed` has the waits whose load it accounts for. None is all.
    """
    explained = sorted(explained, key=lambda symptom: finding.statement not in symptom.statements)
    in_waits = load_of(part for part in facts.clients if claimed is None or part.wait in claimed)
    load = finding.load or max([in_waits, *(symptom.load for symptom in explained)])
    top = next((symptom.top_wait for symptom in explained if symptom.top_wait), None)
    statement = top.statement if top and top.statement_share >= _MAIN_SHARE * top.share else None
    top = top and (top if statement else top._replace(table=None))
    statement = statement or next((symptom.statement for symptom in explained if symptom.statement), None)
    severities = {symptom.severity for symptom in explained}
    told = (
        symptom
        for symptom in facts.suffered
        if symptom.kind == symptoms.FAILING or (symptom.kind == symptoms.BEHIND and symptom in explained)
    )
    effects = [f"{symptom.phrase}." for symptom in told if not finding.summary.startswith(symptom.phrase)]
    return replace(
        finding,
        evidence=tuple(
            dict.fromkeys((*finding.evidence, *effects, *what_changed(facts, None if finding.statement else statement)))
        ),
        severity=finding.severity or (STALLED if STALLED in severities else SLOW),
        statement=finding.statement or statement,
        object=finding.object or (top and facts.object_of(top)),
        wait=top and top.wait,
        load=load if facts.now.samples else finding.load or finding.threads or 0,
        is_relative=bool(explained) and all(symptom.is_relative for symptom in explained),
        is_certain=finding.is_certain or any(symptom.kind in symptoms.OF_REPLICAS for symptom in explained),
        claims_all=claimed is None and not finding.load,
        duration_s=max([finding.duration_s, *(symptom.duration_s for symptom in explained)]),
    )
