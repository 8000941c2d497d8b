"""A Galera node that lags pauses the writes of all. The fault is rarely on the node where clients wait."""

import math
import re

from ...activity import Activity
from ...text import number
from .. import wording
from ..cause import Cause, Thresholds
from ..facts import Facts
from ..finding import Finding, Rank

_PAUSED, _SENT, _QUEUE = "wsrep_flow_control_paused_ns", "wsrep_flow_control_sent", "wsrep_local_recv_queue"
_INTERVAL, _NODES, _APPLIERS = "wsrep_flow_control_interval", "wsrep_cluster_size", "wsrep_applier_threads"
_GALERAS_LIMIT = 16


def _limit(activity: Activity) -> float:
    """The queue at which this node asks for a pause. Where it does not say, gcs.fc_limit's default is scaled."""
    bounds = re.findall(r"\d+", activity.setting(_INTERVAL) or "")
    return int(bounds[-1]) if bounds else _GALERAS_LIMIT * math.sqrt(activity.counter(_NODES) or 1)


def check(facts: Facts, thresholds: Thresholds) -> Finding | None:
    rates, activity = facts.now.rates, facts.activity
    paused = min(1.0, rates.get(_PAUSED, 0) / 1e9)
    if paused < thresholds["paused_share"]:
        return None
    queue = activity.counter(_QUEUE) or 0
    is_ours = rates.get(_SENT) or queue >= _limit(activity)
    threads = _APPLIERS if activity.setting(_APPLIERS) else "wsrep_slave_threads"
    advice = f"Run dbtop on the node whose {_QUEUE} is long. wsrep_desync=ON there lets the others go on."
    return Finding(
        "flow_control",
        Rank.REPLICA if is_ours else Rank.OTHER_NODE,
        f"Galera flow control pauses writes {paused:.0%} of the time, as {'this' if is_ours else 'another'} node lags: "
        f"{wording.waiting(facts.held_threads)} for it.",
        (
            f"This node has {queue} write sets to apply, and asks for {number(rates.get(_SENT, 0))} pauses a second.",
            f"The cluster has {activity.counter(_NODES)} nodes.",
        ),
        f"See what holds up this node's appliers, or raise {threads}." if is_ours else advice,
        facts.held_threads,
        object="this node" if is_ours else "another node",
    )


CAUSE = Cause(
    "flow_control",
    check,
    2,
    thresholds={"paused_share": 0.3},
    counters=(_PAUSED, _SENT, _QUEUE, _NODES, _INTERVAL),
    variables=(_APPLIERS,),
)
