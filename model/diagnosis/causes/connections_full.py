"""No connection slot is left, although the server may look idle."""

from collections import Counter

from ...text import counted
from .. import signs
from ..cause import Cause, Thresholds
from ..facts import Facts
from ..finding import STALLED, Finding, Rank
from ..remedies import spare_port

TOO_MANY_CONNECTIONS = 1040


def check(facts: Facts, _: Thresholds) -> Finding | None:
    connected, most = facts.activity.counter("threads_connected"), facts.activity.max_connections
    evidence = []
    if facts.tick.link.error == TOO_MANY_CONNECTIONS:
        evidence.append("The server refused dbtop with error 1040, Too many connections.")
    elif facts.activity.reading and facts.activity.reading.is_full:
        evidence.append(
            f"{connected} are connected with dbtop, of max_connections={most}; {facts.activity.running} are running."
        )
    else:
        return None
    advice = f"See who holds them with `ss -tnp` or `ss -xp`, and close the idle ones. Or use {spare_port(facts)} (-P)."
    if facts.listing and facts.listing.has_idle:
        clients = Counter(
            f"{s.user}@{s.host.rpartition(':')[0] or s.host}" for s in facts.listing.sessions if s.command != "Daemon"
        )
        evidence += [f"{client} holds {counted(count, 'connection')}." for client, count in clients.most_common(2)]
        advice = "Close idle connections at the client that holds the most, or raise max_connections."
    return Finding(
        "connections_full",
        Rank.CONNECTIONS,
        "Every connection slot is taken: new clients are refused.",
        tuple(evidence),
        advice,
        connected,
        severity=STALLED,
    )


CAUSE = Cause("connections_full", check, 2, (signs.REFUSED,), is_proof=True)
