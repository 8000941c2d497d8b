"""Every rule. To add a cause, write its module and list it here."""

from collections.abc import Callable
from typing import NamedTuple

from ..facts import Facts
from ..finding import Finding
from . import (
    buffer_pool,
    connections_full,
    cpu_saturated,
    disk_full,
    disk_hung,
    disk_saturated,
    fs_frozen,
    global_lock,
    io_throttled,
    metadata_lock,
    redo_full,
    row_lock,
    semi_sync,
    table_flush,
    unknown,
)


class Rule(NamedTuple):
    cause: str
    check: Callable[[Facts], Finding | None]
    sightings: int
    """On how many one-second ticks it must hold. One is enough where the evidence shows a duration of its own."""


RULES = (
    Rule("fs_frozen", fs_frozen.check, 2),
    Rule("disk_hung", disk_hung.check, 2),
    Rule("disk_full", disk_full.check, 2),
    Rule("io_throttled", io_throttled.check, 2),
    Rule("disk_saturated", disk_saturated.check, 3),
    Rule("redo_full", redo_full.check, 2),
    Rule("semi_sync", semi_sync.check, 2),
    Rule("table_flush", table_flush.check, 1),
    Rule("global_lock", global_lock.check, 1),
    Rule("metadata_lock", metadata_lock.check, 1),
    Rule("row_lock", row_lock.check, 1),
    Rule("buffer_pool", buffer_pool.check, 2),
    Rule("cpu_saturated", cpu_saturated.check, 3),
    Rule("connections_full", connections_full.check, 2),
    Rule("unknown", unknown.check, 4),
)
