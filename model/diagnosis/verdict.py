"""Runs the four steps of the diagnosis, and keeps findings from flickering."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ..config import Config
from ..errors import fault
from ..sessions import LASTING_S
from ..stacks.signatures import LOCKS, USER_LOCK
from . import signs, suffering
from .cause import Cause, Thresholds
from .causes.catalogue import CAUSES
from .facts import Facts
from .finding import FEW, SLOW, UNKNOWN, Finding, Rank
from .general import completed, general_finding
from .signs import Sign

CLEARS_AFTER_S = 3.5
_FORGOTTEN_AFTER_S = 1.5
_OF_REPLICA = f"{UNKNOWN} on a replica"


class Suspicion(Struct, frozen=True, omit_defaults=True):
    finding: Finding
    since: float
    last_seen: float
    sightings: int
    raised: bool = False
    is_explained: bool = False
    """Of a general finding, whose place a cause has taken."""


class Verdict(Struct, frozen=True, omit_defaults=True):
    suspicions: dict[str, Suspicion] = {}
    warnings: dict[str, Suspicion] = {}

    def troubled_s(self, now: float) -> float:
        return now - min((suspicion.since for suspicion in self.suspicions.values()), default=now)

    def without_lock_names(self) -> "Verdict":
        """That of a user lock is a literal. The next tick words these findings afresh."""
        masked = {
            name: replace(suspicion, finding=replace(suspicion.finding, object=None, evidence=()))
            for name, suspicion in self.suspicions.items()
            if name == "user_lock" or suspicion.finding.wait == USER_LOCK
        }
        return replace(self, suspicions=self.suspicions | masked)

    def after_restart(self) -> "Verdict":
        """The stall goes on, but its connections' ids mean nothing now."""
        return Verdict({name: s for name, s in self.suspicions.items() if s.finding.rank == Rank.STOPPED})


class Judgement(NamedTuple):
    verdict: Verdict
    findings: tuple[Finding, ...]
    warnings: tuple[Finding, ...]


def thresholds_of(cause: Cause, config: Config) -> Thresholds:
    return {**cause.thresholds, **config.thresholds.get(cause.name, {})}


def causes_on(config: Config) -> Iterable[Cause]:
    return (cause for cause in CAUSES if cause.name not in config.off)


def judge(verdict: Verdict, facts: Facts, faults: list[str]) -> Judgement:
    """A cause that throws is added to `faults`."""
    facts.troubled_s = verdict.troubled_s(facts.tick.at)
    try:
        facts.signs = suffering.signs_of(facts, {**suffering.THRESHOLDS, **facts.config.thresholds.get(UNKNOWN, {})})
    except Exception as error:
        faults.append(fault("Judging whether clients suffer", error))
    suspicions: dict[str, Suspicion] = {}
    warnings: dict[str, Suspicion] = {}
    for cause in causes_on(facts.config):
        explained = [] if cause.is_warning else [sign for sign in facts.signs if sign.is_among(cause.explains)]
        finding = None
        try:
            if explained or cause.is_proof or cause.is_warning:
                finding = cause.check(facts, thresholds_of(cause, facts.config))
            finding = finding and (
                replace(finding, severity=SLOW) if cause.is_warning else completed(facts, finding, explained)
            )
        except Exception as error:
            finding = None
            faults.append(fault(f"The rule for {cause.name}", error))
        old, new = (verdict.warnings, warnings) if cause.is_warning else (verdict.suspicions, suspicions)
        if suspicion := _followed(old.get(cause.name), finding, cause.sightings, facts):
            new[cause.name] = suspicion
    for name, are_replicas in ((UNKNOWN, False), (_OF_REPLICA, True)):
        suffered = [sign for sign in facts.suffered if (sign.kind in signs.OF_REPLICAS) == are_replicas]
        try:
            _add_general(name, verdict.suspicions.get(name), suffered, suspicions, facts)
        except Exception as error:
            faults.append(fault("The general finding", error))
    findings = _shown(suspicions, suspicions, facts)
    return Judgement(Verdict(suspicions, warnings), _ordered(findings), _shown(warnings, suspicions, facts))


def _followed(old: Suspicion | None, finding: Finding | None, wanted: int, facts: Facts) -> Suspicion | None:
    now = facts.tick.at
    if finding is None:
        return old if old and now - old.last_seen < (CLEARS_AFTER_S if old.raised else _FORGOTTEN_AFTER_S) else None
    sightings = 1 + (old.sightings if old else 0)
    # Short ticks must not make a blip look like a stall, nor long ones hide a stall for minutes.
    needed = 1 if wanted == 1 else max(2, round(wanted / (facts.tick.interval_s or 1.0)))
    if facts.tick.link.is_saved and finding.duration_s >= LASTING_S:
        needed = 1  # There may be no second tick.
    since = min(now - finding.duration_s, old.since if old else now)
    return Suspicion(finding, since, now, sightings, bool(old and old.raised) or sightings >= needed)


def _add_general(
    name: str, old: Suspicion | None, suffered: Sequence[Sign], suspicions: dict[str, Suspicion], facts: Facts
) -> None:
    """It gives way to the causes that explain its leading sign."""
    if not suffered:
        if fading := _followed(old, None, 1, facts):
            suspicions[name] = fading
        return
    sign = suffered[0]
    wait = sign.lead.wait if sign.lead else ""
    suspected = (cause for cause in CAUSES if cause.name in suspicions)
    named = [c.name for c in suspected if sign.is_among(c.explains) or suspicions[c.name].finding.wait == wait]
    # A lock's holder takes a tick more to find.
    has_cause = any(sign.is_among(cause.explains) for cause in causes_on(facts.config))
    awaits_holder = sign.kind == signs.HELD and wait in LOCKS and has_cause
    wanted = min(each.sightings for each in suffered) + awaits_holder
    general = _followed(old, completed(facts, general_finding(facts, suffered), suffered), wanted, facts)
    assert general
    for cause in named if general.raised else ():
        if suspicions[cause].last_seen == general.last_seen:
            suspicions[cause] = replace(
                suspicions[cause], raised=True, since=min(suspicions[cause].since, general.since)
            )
    is_explained = sign.kind != signs.STOPPED and any(suspicions[cause].raised for cause in named)
    suspicions[name] = replace(general, is_explained=is_explained)


def _shown(suspicions: dict[str, Suspicion], rivals: dict[str, Suspicion], facts: Facts) -> tuple[Finding, ...]:
    raised = {name: s for name, s in suspicions.items() if s.raised and not s.is_explained}
    found = {name for name, rival in rivals.items() if rival.raised}
    yielding = {cause.name for cause in CAUSES if not found.isdisjoint(cause.yields_to)}
    return tuple(
        replace(s.finding, duration_s=s.last_seen - s.since, is_fading=s.last_seen < facts.tick.at)
        for name, s in raised.items()
        if name not in yielding
    )


def _ordered(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """Roots first. Those of one rank go by all that is behind each, through locks of any kind."""
    causes = {finding.cause for finding in findings}
    roots = {f.cause: f.effect_of if f.effect_of in causes else f.cause for f in findings}
    behind: Counter[str | None] = Counter()
    for finding in findings:
        behind[roots[finding.cause]] += finding.threads or 0
    is_lock_root = any(f.is_root and behind[roots[f.cause]] > FEW for f in findings)
    ranks: dict[int, int] = {Rank.LOCK: Rank.LOCK_AT_THE_ROOT} if is_lock_root else {}
    return tuple(
        sorted(findings, key=lambda f: (ranks.get(f.rank, f.rank), -behind[roots[f.cause]], roots[f.cause] != f.cause))
    )
