"""Which redo log a server has, and where it stands, told from what the server shows and not from its version."""

from collections.abc import Mapping
from typing import NamedTuple

from ..sample import StatusReading
from .limits import CLASSIC, MARIADB, MYSQL_8, RESIZABLE, Geometry

LSN_COUNTERS = (
    ("innodb_redo_log_current_lsn", "innodb_redo_log_checkpoint_lsn"),
    ("innodb_lsn_current", "innodb_lsn_last_checkpoint"),
)


class Position(NamedTuple):
    lsn: int
    checkpoint_lsn: int
    oldest_dirty_lsn: int | None = None


def family_of(reading: StatusReading) -> str:
    counters, settings = reading.counters, reading.settings
    if "innodb_redo_log_capacity_resized" in counters:
        return RESIZABLE
    if "innodb_log_spin_cpu_abs_lwm" in settings:
        return MYSQL_8
    if "innodb_lsn_current" in counters and settings.get("innodb_log_files_in_group", "1") == "1":
        return MARIADB
    return (not settings and reading.log and reading.log.family) or CLASSIC


def counted_position(counters: Mapping[str, int]) -> Position | None:
    return next((Position(counters[a], counters[b]) for a, b in LSN_COUNTERS if a in counters and b in counters), None)


def needs_innodb_status(reading: StatusReading) -> bool:
    """The classic log stalls on its oldest dirty page, which only that text shows."""
    if why_not_applicable(reading):
        return False
    return counted_position(reading.counters) is None or family_of(reading) == CLASSIC


def position_of(reading: StatusReading) -> Position | None:
    if log := reading.log:
        return Position(log.lsn, log.checkpoint_lsn, log.oldest_dirty_lsn)
    return None if needs_innodb_status(reading) else counted_position(reading.counters)


def why_not_applicable(reading: StatusReading) -> str | None:
    if "aurora_version" in reading.settings:
        return "Not applicable: Aurora has no redo log of its own."
    if reading.settings.get("innodb_redo_log_enabled") == "OFF":
        return "Redo is disabled: a crash would lose the instance. Run ALTER INSTANCE ENABLE INNODB REDO_LOG."
    return None


def geometry_of(reading: StatusReading, given_capacity: int | None) -> Geometry:
    def setting(name: str, default: int) -> int:
        text = reading.settings.get(f"innodb_{name}", "")
        return int(text) if text.isdecimal() else default

    family = family_of(reading)
    files = setting("log_files_in_group", 2) if family in (CLASSIC, MYSQL_8) else 1
    # @@innodb_redo_log_capacity is what was asked for, not what is in force.
    capacity = (
        reading.counters.get("innodb_redo_log_capacity_resized")
        or setting("log_file_size", 0) * files
        or (reading.log and reading.log.capacity)
        or given_capacity
    )
    return Geometry(family, capacity, files, setting("page_size", 16384), setting("thread_concurrency", 0))


def reported_max_age(reading: StatusReading) -> int | None:
    return reading.counters.get("innodb_checkpoint_max_age") or (reading.log and reading.log.max_checkpoint_age) or None
