"""No space left on a filesystem that the server writes."""

from ...stacks.signatures import DISK_SPACE
from ...text import size
from .. import wording
from ..facts import Facts
from ..finding import Finding, Rank

_NO_ROOM = 1 << 20


def check(facts: Facts) -> Finding | None:
    full = [fs for fs in facts.tick.filesystems if fs.size and fs.free is not None and fs.free < _NO_ROOM]
    retrying = facts.waits[DISK_SPACE] or len(facts.in_state("free space"))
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
        advice += " PURGE BINARY LOGS is safe, but may hang until some space is free."
    return Finding("disk_full", Rank.NO_SPACE, summary, (*evidence, *facts.common_evidence()), advice, held)
