"""A stall that no rule explains."""

from ...text import counted, duration
from .. import wording
from ..facts import Facts
from ..finding import Finding, Rank


def check(facts: Facts) -> Finding | None:
    link = facts.tick.link
    evidence = [*wording.blocked_threads(facts.stuck), *facts.common_evidence()]
    if link.state == "unresponsive":
        evidence.insert(0, f"SQL has not answered for {duration(link.waiting_s)}.")
    if facts.is_stopped:
        pid = facts.tick.process.pid
        summary = "The server's process is stopped, by a signal or a debugger."
        advice = f"Let any debugger finish and detach. If there is none, resume the server with `kill -CONT {pid}`."
        return Finding("unknown", Rank.STOPPED, summary, (f"Process {pid} is in state T.", *evidence), advice)
    if link.state == "unresponsive":
        sign = "The server does not answer"
    elif facts.stuck:
        sign = f"The kernel holds {counted(len(facts.stuck), 'thread')}"
    elif len(facts.stuck_in_commit) > 1:
        sign = "Commits do not finish"
    elif facts.lost_progress and (facts.sweep is None or sum(count for _, count in facts.held_waits) > 1):
        sign = "Throughput has collapsed"
    else:
        return None
    leading = f"; the leading wait is {facts.held_waits[0][0]}" if facts.held_waits else ""
    return Finding(
        "unknown",
        Rank.UNKNOWN,
        f"{sign}, and the cause is not known{leading}.",
        tuple(evidence) or (f"{sign}.",),
        "Read the stacks for a lone thread that the others wait behind, and the server's error log.",
        facts.held_threads,
        link.waiting_s or 0,
    )
