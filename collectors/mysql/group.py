"""The members of a replication group, with the queues that each last told the others of."""

import time
from collections.abc import Iterator

from ...model.cluster import GroupReading, Member
from ...model.grants import PERFORMANCE_SCHEMA
from ..source import Context, Source
from .channel import whole

# MySQL 5.7 has fewer columns.
_MEMBERS = "SELECT *, MEMBER_ID = @@server_uuid AS IS_THIS FROM performance_schema.replication_group_members"
_FIGURES = "SELECT * FROM performance_schema.replication_group_member_stats"
_QUEUES = ("COUNT_TRANSACTIONS_REMOTE_IN_APPLIER_QUEUE", "COUNT_TRANSACTIONS_IN_QUEUE", "COUNT_CONFLICTS_DETECTED")


def _read(context: Context) -> Iterator[GroupReading]:
    with context.sql.borrowed() as channel:
        if channel is None or context.plan.storage_hangs or not channel.may_scan(_MEMBERS):
            return
        figures = {row["MEMBER_ID"]: row for row in channel.try_records(_FIGURES, PERFORMANCE_SCHEMA) or ()}
        members = []
        for row in channel.try_records(_MEMBERS, PERFORMANCE_SCHEMA) or ():
            counts = map(figures.get(row["MEMBER_ID"], {}).get, _QUEUES)
            address, is_this = f"{row['MEMBER_HOST']}:{row['MEMBER_PORT']}", row["IS_THIS"] == "1"
            known = (None if count is None else whole(count) for count in counts)
            members.append(Member(address, is_this, row["MEMBER_STATE"], row.get("MEMBER_ROLE"), *known))
        yield GroupReading(time.monotonic(), tuple(members))


SOURCE = Source(
    "the replication group",
    lambda context: lambda: _read(context),
    every_s=1.0,
    share=0.005,
    clock=time.monotonic,
    is_wanted=lambda plan: plan.group,
)
