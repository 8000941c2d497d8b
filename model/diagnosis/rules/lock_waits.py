"""What the rules for locks share."""

from ...sessions import Session
from ...text import counted, duration
from .. import wording
from ..blockers import Culprit, known_culprit, metadata_lock_roots, possible_culprits, quoted
from ..facts import LASTING_S, Facts
from ..finding import Finding

NEEDS_LOGIN = "Give dbtop a login with the PROCESS privilege to see the blocker, which is often an idle connection."
NEEDS_INSTRUMENT = "With performance_schema and its mdl instrument on, the server names the holder."


def lasting_waiters(facts: Facts, *states: str) -> list[Session]:
    """Idle connections are listed from the tick after a wait was first seen. So this takes two sightings, as a long
    statement may wait only briefly, and a finding comes with its culprit."""
    waiters = facts.in_state(*states)
    return waiters if waiters and waiters[0].time_s >= LASTING_S and facts.listing and facts.listing.has_idle else []


def metadata_culprit(facts: Facts, waiters: list[Session], suspects: list[Session]) -> Culprit:
    listing, waiting = facts.listing, {session.id for session in waiters}
    found = [root for root in metadata_lock_roots((listing and listing.metadata_locks) or ()) if root.waiters & waiting]
    if listing and found:
        return known_culprit(listing, found)
    return possible_culprits(listing, (session.id for session in suspects), NEEDS_INSTRUMENT)


def older_than(facts: Facts, waiters: list[Session]) -> list[Session]:
    """Clients whose present state began before the first wait did, the latest first."""
    waiting = {session.id for session in waiters}
    sessions = facts.listing.sessions if facts.listing else ()
    older = [
        s
        for s in sessions
        if s.id not in waiting and (s.is_active or s.command == "Sleep") and s.time_s >= waiters[0].time_s - 1
    ]
    return sorted(older, key=lambda session: session.time_s)


def lock_finding(
    cause: str, rank: int, what: str, waiters: list[Session], culprit: Culprit, waited_s: int | None = None
) -> Finding:
    """Without `waited_s`, only statements' ages are known. The oldest may have worked for long before it waited."""
    first = waiters[0]
    # Times are whole seconds, so the statement that started the queue may tie with its victims.
    first = min((s for s in waiters if s.time_s >= first.time_s - 1), key=_is_ordinary)
    advice = culprit.advice
    if cause == "metadata_lock" and len(waiters) > 1 and not _is_ordinary(first) and advice.endswith(";"):
        advice += f" or cancel the change that the others queue behind: KILL QUERY {first.id};"
    return Finding(
        cause,
        rank,
        f"{wording.waiting(len(waiters), 'connection')} for {what} {culprit.phrase}.",
        (*culprit.evidence, f"Connection {first.id} waits in {quoted(first)}, begun {duration(first.time_s)} ago."),
        advice,
        len(waiters),
        waited_s or (waiters[1].time_s if len(waiters) > 1 else 0),
        culprit.blocker,
        culprit.candidates,
        is_blocker_busy=culprit.is_busy,
    )


def _is_ordinary(session: Session) -> bool:
    return (
        not (session.query or "").lstrip().upper().startswith(("ALTER", "DROP", "TRUNCATE", "RENAME", "FLUSH", "LOCK"))
    )


def from_stacks(facts: Facts, cause: str, rank: int, wait: str) -> Finding | None:
    """Without SQL, stacks show the kind of lock but not who holds it."""
    count = facts.lasting_waits[wait]
    if facts.listing is not None or facts.activity.running == 0 or not count:
        return None
    return Finding(
        cause,
        rank,
        f"{wording.waiting(count)} for a {wait}, whose holder only SQL can name.",
        (f"{counted(count, 'stack')} stayed in that wait from one sample to the next.", *facts.common_evidence()),
        NEEDS_LOGIN,
        count,
    )
