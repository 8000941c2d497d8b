"""No space left on a filesystem that the server writes."""

from ...stacks.signatures import DISK_SPACE
from ...text import size
from .. import wording
from ..cause import Cause, Thresholds
from ..facts import Facts
from ..finding import STALLED, Finding, Rank
from ..remedies import PURGE_BINARY_LOGS


def check(facts: Facts, thresholds: Thresholds) -> Finding | None:
    full = [
        fs for fs in facts.tick.filesystems if fs.size and fs.free is not None and fs.free < thresholds["free_bytes"]
    ]
    retrying = facts.waits[DISK_SPACE] or len(facts.in_state("free space", "disk space"))
    if not full and not retrying:
        return None
    held = facts.held_threads
    summary = f"A write found no space: {wording.waiting(held)} for the server to try again."
    if full:
        effect = wording.waiting(held) if retrying or facts.stuck_in_commit else "writes to it will fail or wait"
        summary = f"The filesystem at {full[0].mount} ({', '.join(full[0].roles)}) is full: {effect}."
    evidence = [f"{fs.mount} has {size(fs.free)} free of {size(fs.size)}." for fs in full or facts.tick.filesystems]
    if retrying:
        evidence.append(f"{wording.waiting(retrying)} for free space.")
    advice = "Free space, but delete no server file by hand. The server then takes up to a minute to retry."
    if any("binlog" in fs.roles for fs in full):
        advice += f" {PURGE_BINARY_LOGS} Purging may hang until some space is free."
    evidence += facts.common_evidence()
    mount = full[0].mount if full else None
    return Finding("disk_full", Rank.NO_SPACE, summary, tuple(evidence), advice, held, severity=STALLED, object=mount)


CAUSE = Cause("disk_full", check, 2, is_proof=True, thresholds={"free_bytes": 1 << 20})
