"""Replication has stopped, and the replica goes on serving stale reads."""

from ...replication import CONNECTING, STOPPED, start_statement
from .. import signs
from ..cause import Cause, Thresholds
from ..facts import Facts
from ..finding import STALLED, Finding, Rank

_DIVERGED = (1032, 1062, 1146, 1451, 1452)
_LOG_GONE = (1236, 13114)


def check(facts: Facts, _: Thresholds) -> Finding | None:
    sign, replica = facts.suffers(signs.REPLICA_STOPPED), facts.replica
    if sign is None or replica is None:
        return None
    channel, start = replica.channel, start_statement(facts.tick.activity.settings, replica.channel)
    advice = f"Mend what the error names, and then {start}"
    if channel.error in _DIVERGED:
        advice = f"Its data differs from the source's, which skipping would hide. Mend that row or table, then {start}"
    elif channel.error in _LOG_GONE:
        advice = (
            "If the source has purged the binary log that it needs, the replica has to be made afresh from a backup."
        )
    elif replica.state == CONNECTING:
        advice = "Check the source, the network and the replication account. The replica keeps trying."
    elif not channel.error:
        advice = f"It was stopped without an error, as a backup does. If that was not meant, {start}"
    threads = f"Receiver running: {channel.receiver}. Applier running: {channel.applier}."
    return Finding(
        "replica_stopped",
        Rank.REPLICA,
        f"{sign.phrase}.",
        (*sign.evidence, threads),
        advice,
        severity=STALLED,
        object=channel.source,
    )


def warn(facts: Facts, _: Thresholds) -> Finding | None:
    replica = facts.replica
    if replica is None or replica.state != STOPPED or replica.was_running:
        return None
    summary = f"Replication from {replica.channel.source} is set up, and was already stopped when dbtop began."
    advice = f"If this server is meant to follow it, {start_statement(facts.tick.activity.settings, replica.channel)}"
    return Finding("replica_off", Rank.REPLICA, summary, ("There is no error.",), advice, object=replica.channel.source)


CAUSE = Cause("replica_stopped", check, 2, (signs.REPLICA_STOPPED,))
WARNING = Cause("replica_off", warn, 2, is_warning=True)
