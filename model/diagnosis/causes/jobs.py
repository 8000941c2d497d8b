"""A schema change, a backup or a restore takes what the application needs."""

from ... import waits
from ...jobs import ALTER, RESTORE, Job, jobs_of, kind_of
from ...profile.moments import load_of
from ...text import duration, number, size
from .. import symptoms, wording
from ..cause import Cause, Probe, Thresholds
from ..facts import Facts
from ..finding import Finding, Tier
from ..slowness import OWN_WORK
from .slow_storage import binding_throttle

_SHARED = (*OWN_WORK, *waits.LATCHES, waits.IN_INNODB, waits.FREE_PAGE, waits.LOG_FLUSH, waits.GROUP_COMMIT)
_AT_WORK, _MOST_NAMED, _LOOKED_FOR_S = 0.2, 5, 10.0


def _is_at_work(job: Job) -> bool:
    """An application's own INSERTs of a few rows look like a restore, but none keeps a connection busy."""
    own = load_of(part for part in job.parts if part.wait in (waits.ON_CPU if job.kind == RESTORE else _SHARED))
    return job.process is not None or own >= _AT_WORK * (len(job.connections) if job.kind == RESTORE else 1)


def _harm(facts: Facts, job: Job) -> str | None:
    """What is wrong now, and was not while it ran as it does."""
    pasts = (facts.tick.baseline.statements.get(part.work.statement or "") for part in job.parts)
    if job.parts and all(past and past.is_known and past.load >= _AT_WORK for past in pasts):
        return None
    suffered = (symptom for symptom in facts.suffered if symptom.is_among(_SHARED))
    own = {part.work.statement for part in job.parts}
    if any(not own.issuperset(symptom.statements) or not symptom.statements for symptom in suffered):
        return "slows the other clients"
    return "takes all that the disk allows" if binding_throttle(facts) else None


def _progress(facts: Facts, job: Job) -> str:
    reading = facts.tick.fresh(facts.tick.progress)
    for row in (row for sample in facts.tick.load.samples[-1:] for row in sample.rows):
        if reading and row.connection in job.connections and (done := reading.of(row.identity, facts.now.parts)):
            left = f", with about {duration(round(row.age_s * (1 - done) / done))} to go" * bool(row.age_s)
            return f" It is {done:.0%} done{left}."
    return ""


def _job(facts: Facts, _: Thresholds) -> Finding | None:
    jobs = [job for job in jobs_of(facts.recent_clients, facts.neighbours) if _is_at_work(job)]
    if not jobs:
        return None
    job, harm = next(((job, harm) for job in jobs if (harm := _harm(facts, job))), (jobs[0], None))
    telling = [part for part in job.parts if kind_of(part.work.statement)] or job.parts
    top = symptoms.top_wait_of(telling, *{part.wait for part in telling})
    subject = job.kind.name + (f" on {top.table}" if top and top.table else "")
    evidence = [f"{symptom.phrase}." for symptom in facts.suffered[:1] if harm]
    if top and top.statement:
        numbers = ", ".join(map(str, job.connections[:_MOST_NAMED]))
        who = f"Connection{'s' * (len(job.connections) > 1)} {numbers} of {top.client}"
        evidence.append(f"{who}: {wording.statement(top.statement)}, with a load of {number(job.load)}.")
    if process := job.process:
        taken = f"{number(process.cores)} cores and {size(process.io_bytes_per_s)}/s of I/O"
        evidence.append(f"{wording.process(process)} takes {taken}.")
    return Finding(
        "heavy_job",
        f"{subject} {harm or 'is running'}.{_progress(facts, job)}",
        tuple(evidence),
        job.kind.advice if harm else "If clients begin to suffer, it is the first suspect.",
        candidates=tuple(job.connections[:_MOST_NAMED]),
        statement=top.statement if top else None,
        object=job.kind.name,
        tier=None if harm else Tier.INSIGHT,
        load=load_of(facts.clients) if harm else job.load + (process.cores if process else 0),
    )


def _is_altering(facts: Facts, _: Thresholds) -> bool:
    return any(kind_of(part.work.statement) == ALTER for part in facts.now.parts)


def _may_be_backing_up(facts: Facts, _: Thresholds) -> bool:
    """A backup that copies files shows only among the box's processes."""
    is_known = any(kind_of(None, neighbour.name) for neighbour in facts.neighbours)
    is_short = binding_throttle(facts) is not None or any(symptom.is_among(_SHARED) for symptom in facts.suffered)
    is_suspected = is_short and facts.troubled_s <= _LOOKED_FOR_S
    return is_known or is_suspected or bool(facts.now.rates.get("com_backup"))


CAUSES = (
    Cause(
        "heavy_job",
        _job,
        Tier.RESOURCE,
        "Clients are short of CPU or disk, or an I/O limit is reached, since an ALTER, "
        "pt-online-schema-change, gh-ost, mysqldump, mariadb-backup, xtrabackup or a restore began",
        trap="The statements that suffer are innocent",
        for_s=2,
        explains=_SHARED,
        is_proof=True,
        brings_about=("io_throttled", "disk_saturated", "redo_full", "cpu_saturated", "slow_disk"),
        probes=(Probe("jobs", _is_altering), Probe("neighbours", _may_be_backing_up)),
        is_else_insight=True,
    ),
)
