"""The ages at which InnoDB starts to flush hard, and at which it makes writers wait."""

from typing import NamedTuple

CLASSIC = "classic"
"""MySQL and Percona Server up to 5.7, and MariaDB up to 10.4."""
MARIADB = "mariadb"
"""MariaDB from 10.5."""
MYSQL_8 = "mysql-8.0"
"""MySQL and Percona Server 8.0, before 8.0.30."""
RESIZABLE = "mysql-8.0.30"
"""MySQL and Percona Server from 8.0.30."""

_BLOCK, _BLOCK_DATA = 512, 496


class Geometry(NamedTuple):
    family: str
    capacity: int | None
    files: int = 2
    page_size: int = 16384
    concurrency: int = 0


class Limits(NamedTuple):
    async_at: int
    sync_at: int
    stall_at: int


def limits(geometry: Geometry, reported_max_age: int | None) -> Limits | None:
    """The server's own maximum checkpoint age, where it gives one, replaces the computed one."""
    if geometry.family in (CLASSIC, MARIADB):
        most = reported_max_age or _classic_max_age(geometry)
        if most <= 0:
            return None
        # The classic log makes writers wait for the sync flush, well before the checkpoint is due.
        stall_at = most - most // 16 if geometry.family == CLASSIC else most
        return Limits(most - most // 8, stall_at, stall_at)
    room, margin = _room_and_margin(geometry) if geometry.capacity else (reported_max_age or 0, 0)
    stall_at = reported_max_age or _aligned(room - margin)
    if stall_at <= 0:
        return None
    return Limits(stall_at - room // 8, stall_at - room // 16, stall_at)


def _classic_max_age(geometry: Geometry) -> int:
    family, capacity, files, page_size, concurrency = geometry
    usable = (capacity or 0) - (12288 if family == MARIADB else 2048 * files)
    usable -= usable // 10
    usable -= (48 + (0 if family == MARIADB else 4 * concurrency)) * page_size
    return usable - usable // 10


def _room_and_margin(geometry: Geometry) -> tuple[int, int]:
    """The ages that MySQL 8 allows, and what it holds back for changes that are already under way."""
    family, capacity, files, page_size, concurrency = geometry
    assert capacity is not None
    if family == MYSQL_8:
        usable = capacity - 2048 * files
        usable -= min(usable // 10, 1024 * page_size)
        reserved = min((48 + 4 * concurrency) * page_size + usable // 20, usable // 2)
        return _aligned(usable * 19 // 20), reserved * _BLOCK // _BLOCK_DATA
    hard = _aligned(capacity * 30 // 32 - 194_560 - capacity // 320)
    soft = _aligned(hard * 19 // 20)
    reserved = (40 + 4 * concurrency) * page_size + 4096 + soft // 20
    return soft, min(reserved * _BLOCK // _BLOCK_DATA, soft * 11 // 20)


def _aligned(size: int) -> int:
    return size - size % _BLOCK
