"""The members of a Group Replication group or a Galera cluster."""

import math
import re
from typing import ClassVar, NamedTuple

from .activity import Activity
from .sample import Record
from .streams import Observation

GROUP_NAME = "group_replication_group_name"
APPLIER_LIMIT, CERTIFIER_LIMIT = (f"group_replication_flow_control_{q}_threshold" for q in ("applier", "certifier"))
VARIABLES = (GROUP_NAME, APPLIER_LIMIT, CERTIFIER_LIMIT, "group_replication_flow_control_mode")

PAUSED, PAUSES_SENT, QUEUE = "wsrep_flow_control_paused_ns", "wsrep_flow_control_sent", "wsrep_local_recv_queue"
_INTERVAL, _NODES, _INDEX = "wsrep_flow_control_interval", "wsrep_cluster_size", "wsrep_local_index"
_ADDRESSES, _STATE, _STATUS = "wsrep_incoming_addresses", "wsrep_local_state_comment", "wsrep_cluster_status"
_CONFLICTS = ("wsrep_local_cert_failures", "wsrep_local_bf_aborts")
COUNTERS = (PAUSED, PAUSES_SENT, QUEUE, _INTERVAL, _NODES, _INDEX, _ADDRESSES, _STATE, _STATUS, *_CONFLICTS)
_GALERAS_LIMIT = 16


class Member(Record, frozen=True):
    """None is what this server does not know of it."""

    address: str
    is_this: bool = False
    state: str | None = None
    role: str | None = None
    to_apply: int | None = None
    to_certify: int | None = None
    conflicts: int | None = None
    """Since it joined."""


class GroupReading(Observation, frozen=True):
    stream: ClassVar[str] = "group"
    stale_s: ClassVar[float] = 10.0

    at: float
    members: tuple[Member, ...] = ()


class Cluster(NamedTuple):
    kind: str
    members: tuple[Member, ...]
    lagging: tuple[Member, ...]
    """Those that are known to cause flow control."""


def cluster_of(activity: Activity, group: GroupReading | None) -> Cluster | None:
    if group and group.members:
        return Cluster("Group Replication", group.members, _over_their_limits(activity, group.members))
    return _galera(activity) if activity.counter(_NODES) else None


def _over_their_limits(activity: Activity, members: tuple[Member, ...]) -> tuple[Member, ...]:
    if activity.setting(VARIABLES[-1]) != "QUOTA":
        return ()
    to_apply, to_certify = (int(activity.setting(name) or 0) or math.inf for name in (APPLIER_LIMIT, CERTIFIER_LIMIT))
    return tuple(each for each in members if (each.to_apply or 0) > to_apply or (each.to_certify or 0) > to_certify)


def _galera(activity: Activity) -> Cluster:
    """A node knows only its own queue. It can name another as the cause of a pause only if there is no third."""
    count, own = activity.counter(_NODES) or 0, activity.counter(_INDEX)
    addresses = (activity.setting(_ADDRESSES) or "").split(",")
    names = [
        text if text not in ("", "AUTO") else f"node {n}" for n, text in enumerate([*addresses, *[""] * count][:count])
    ]
    conflicts = sum(activity.counter(name) or 0 for name in _CONFLICTS)
    state, role, queue = activity.setting(_STATE), activity.setting(_STATUS), activity.counter(QUEUE)
    members = tuple(
        Member(name, True, state, role, queue, None, conflicts) if n == own else Member(name)
        for n, name in enumerate(names)
    )
    if is_galera_node_lagging(activity):
        return Cluster("Galera", members, tuple(each for each in members if each.is_this))
    others = tuple(each for each in members if not each.is_this)
    return Cluster("Galera", members, others if len(others) == 1 and activity.rates.get(PAUSED) else ())


def is_galera_node_lagging(activity: Activity) -> bool:
    """Where it does not say at which queue it asks for a pause, gcs.fc_limit's default is scaled."""
    bounds = re.findall(r"\d+", activity.setting(_INTERVAL) or "")
    limit = int(bounds[-1]) if bounds else _GALERAS_LIMIT * math.sqrt(activity.counter(_NODES) or 1)
    return bool(activity.rates.get(PAUSES_SENT)) or (activity.counter(QUEUE) or 0) >= limit
