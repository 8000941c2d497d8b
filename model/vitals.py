"""The figures that tell at a glance how the server and its box are doing."""

from typing import NamedTuple

from .activity import Activity
from .host import HostLoad
from .tick import Tick
from .trends import HISTORY

_POOL = "innodb_buffer_pool_"


class Vitals(NamedTuple):
    """Rates are a second. None is unknown."""

    qps: float | None
    latency_s: float | None
    running: int | None
    connected: int | None
    cpu_pct: float | None
    memory_pct: float | None
    swapping_bytes: float | None
    received_bytes: float | None
    sent_bytes: float | None
    pool_misses: float | None
    pool_hit_pct: float | None
    pool_dirty_pct: float | None
    history_length: int | None
    replica_lag_s: int | None
    idle_in_transaction: float | None
    resident_bytes: int | None
    cores_waiting: float | None


def vitals_of(tick: Tick) -> Vitals:
    activity, host = tick.activity if tick.has_status else Activity(), HostLoad() if tick.is_remote else tick.host
    misses, requests = (activity.rates.get(_POOL + name) for name in ("reads", "read_requests"))
    dirty, pages = (activity.counter(_POOL + name) for name in ("pages_dirty", "pages_total"))
    received, sent = host.network_rates or (None, None)
    return Vitals(
        activity.qps,
        tick.load.latency_s(activity.qps),
        activity.running,
        activity.counter("threads_connected"),
        host.cpu_pct,
        host.memory_pct,
        sum(host.swap_rates) if host.swap_rates else None,
        received,
        sent,
        misses,
        max(0.0, 100 - 100 * misses / requests) if misses is not None and requests else None,
        100 * dirty / pages if dirty is not None and pages else None,
        activity.counter(HISTORY),
        tick.replica.channel.lag_s if tick.replica else None,
        tick.idle_in_transaction,
        tick.process.reading.resident_bytes if tick.process.reading else None,
        tick.process.cores_waiting,
    )
