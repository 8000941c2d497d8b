"""From those who wait for a lock to the connection at the root, which often looks idle."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ..masking import masked
from ..sessions import MetadataLock, Session, SessionsReading
from ..text import counted, duration

_WRITES = ("SHARED_WRITE", "SHARED_WRITE_LOW_PRIO")
_NO_WRITES = ("SHARED_NO_WRITE", "SHARED_NO_READ_WRITE")
# The granted modes that keep each mode waiting, beside EXCLUSIVE, which conflicts with all.
_CONFLICTS: dict[str, tuple[str, ...]] = {
    "INTENTION_EXCLUSIVE": ("SHARED",),
    "SHARED": ("INTENTION_EXCLUSIVE",),
    "SHARED_READ": ("SHARED_NO_READ_WRITE",),
    "SHARED_WRITE": ("SHARED_READ_ONLY", *_NO_WRITES),
    "SHARED_WRITE_LOW_PRIO": ("SHARED_READ_ONLY", *_NO_WRITES),
    "SHARED_UPGRADABLE": ("SHARED_UPGRADABLE", *_NO_WRITES),
    "SHARED_READ_ONLY": (*_WRITES, "SHARED_NO_READ_WRITE"),
    "SHARED_NO_WRITE": (*_WRITES, "SHARED_UPGRADABLE", *_NO_WRITES),
    "SHARED_NO_READ_WRITE": ("SHARED_READ", *_WRITES, "SHARED_UPGRADABLE", "SHARED_READ_ONLY", *_NO_WRITES),
}
_MOST_CANDIDATES = 5
_QUERY_EXCERPT = 80


class Root(NamedTuple):
    session: int
    waiters: frozenset[int]


class Culprit(NamedTuple):
    """Either a blocker, or candidates, or neither."""

    blocker: int | None
    candidates: tuple[int, ...]
    phrase: str
    """As in "held by idle connection 12"."""
    evidence: list[str]
    advice: str
    is_busy: bool = False


def roots(edges: Iterable[tuple[int, int]]) -> list[Root]:
    """`edges` pair a waiter with its blocker. Returns those who block without waiting, most waiters first."""
    blocks: defaultdict[int, set[int]] = defaultdict(set)
    for waiter, blocker in edges:
        if waiter != blocker:
            blocks[blocker].add(waiter)
    found = []
    for root in blocks.keys() - set().union(*blocks.values()):
        behind: set[int] = set()
        pending = [root]
        while pending:
            new = blocks.get(pending.pop(), set()) - behind
            behind |= new
            pending += new
        found.append(Root(root, frozenset(behind)))
    return sorted(found, key=lambda root: (-len(root.waiters), root.session))


def row_lock_roots(listing: SessionsReading) -> tuple[list[Root], bool]:
    """Also whether they are certain: MariaDB gives every transaction that has not written the id 0."""
    owners: defaultdict[str, list[int]] = defaultdict(list)
    waiters: defaultdict[str, list[int]] = defaultdict(list)
    for transaction in listing.transactions or ():
        if transaction.locks:
            owners[transaction.id].append(transaction.session)
        if transaction.waited_s is not None:
            waiters[transaction.id].append(transaction.session)
    pairs = set(listing.row_waits or ())
    found = roots((w, b) for waiter, blocker in pairs for w in waiters[waiter] for b in owners[blocker])
    at_root = {root.session for root in found}
    return found, all(len(at_root.intersection(sessions)) <= 1 for sessions in owners.values())


def metadata_lock_roots(locks: Iterable[MetadataLock]) -> list[Root]:
    by_object: defaultdict[tuple[str, str], list[MetadataLock]] = defaultdict(list)
    for lock in locks:
        by_object[lock.kind, lock.name].append(lock)
    edges = []
    for group in by_object.values():
        pending = [lock for lock in group if not lock.granted]
        for mode in {lock.mode for lock in pending}:
            blockers = [lock for lock in group if lock.granted and _conflicts(mode, lock.mode)]
            # With no granted lock in its way, a request queues behind a stronger one that waits.
            blockers = blockers or [lock for lock in pending if lock.mode != mode and _conflicts(mode, lock.mode)]
            edges += [(lock.session, blocker.session) for lock in pending if lock.mode == mode for blocker in blockers]
    return roots(edges)


def _conflicts(wanted: str, held: str) -> bool:
    if held.startswith("BACKUP_"):  # MariaDB's modes for the global lock.
        return any(word in held for word in ("FTWRL", "FLUSH", "WAIT")) != ("FTWRL" in wanted)
    return "EXCLUSIVE" in (wanted, held) or held in _CONFLICTS.get(wanted, ())


def known_culprit(listing: SessionsReading, found: list[Root]) -> Culprit:
    sessions = {session.id: session for session in listing.sessions}
    # Of several holders, a brief query will let go by itself. The one that has held longest will not.
    found = sorted(found, key=lambda r: (-len(r.waiters), -(s.time_s if (s := sessions.get(r.session)) else 0)))
    blocker = found[0].session
    evidence = [
        f"{describe(listing, root.session)} It holds up {counted(len(root.waiters), 'connection')}."
        for root in found[:_MOST_CANDIDATES]
    ]
    if blocker == 0:
        advice = "Find it with XA RECOVER, and commit it or roll it back."
        return Culprit(None, (), "a transaction that has no connection", evidence[1:], advice)
    session = sessions.get(blocker)
    doing = "" if session is None else "idle " if session.command == "Sleep" else "busy "
    advice = f"Ask its owner to finish, or roll its work back: KILL {blocker};"
    if doing == "busy ":
        advice = f"Let it finish, or end its statement with KILL QUERY {blocker}; if it still holds on, KILL {blocker};"
    return Culprit(blocker, (), f"{doing}connection {blocker}", evidence, advice, doing == "busy ")


def possible_culprits(listing: SessionsReading | None, suspects: Iterable[int], remedy: str) -> Culprit:
    """`remedy` says how to make the server tell."""
    candidates = tuple(suspects)[:_MOST_CANDIDATES]
    if listing is None or not candidates:
        return Culprit(None, (), "an unknown connection", [], remedy)
    names = " or ".join(map(str, candidates[:2])) + (", or others" if len(candidates) > 2 else "")
    evidence = [f"Candidate: {describe(listing, candidate)}" for candidate in candidates]
    advice = f"Check who owns connection {candidates[0]}. If it is the holder: KILL {candidates[0]};"
    return Culprit(None, candidates, f"an unnamed session, perhaps connection {names}", [*evidence, remedy], advice)


def describe(listing: SessionsReading, session_id: int, *, with_query: bool = True) -> str:
    session = next((s for s in listing.sessions if s.id == session_id), None)
    transaction = next((t for t in listing.transactions or () if t.session == session_id), None)
    who = f"Connection {session_id}" + (f" ({session.user}@{session.host})" if session else "")
    within = f", in a transaction {duration(transaction.age_s)} old" if transaction else ""
    if session is None:
        return f"{who} is not in the process list{within}."
    if session.command == "Sleep":
        return f"{who} has been idle for {duration(session.time_s)}{within}."
    return f"{who} has run {quoted(session) if with_query else 'its statement'} for {duration(session.time_s)}{within}."


def quoted(session: Session) -> str:
    """Without its literals, so that a finding can go anywhere."""
    query = " ".join(masked(session.query or session.command).split())
    return '"' + query[:_QUERY_EXCERPT] + ('..."' if len(query) > _QUERY_EXCERPT else '"')
