"""What the server is getting done, from its status counters."""

from msgspec import Struct

from .capabilities import Capabilities, capabilities_of
from .sample import StatusReading

DISK_TABLES = "created_tmp_disk_tables"


class Activity(Struct, frozen=True, omit_defaults=True):
    reading: StatusReading | None = None
    rates: dict[str, float] = {}
    """Each counter's change a second. Empty after a restart. `com_select` and `DISK_TABLES` lack dbtop's own."""
    qps: float | None = None
    """Without dbtop's own queries."""

    def counter(self, name: str) -> int | None:
        return self.reading.counters.get(name) if self.reading else None

    def setting(self, name: str) -> str | None:
        return self.reading.settings.get(name) if self.reading else None

    @property
    def settings(self) -> dict[str, str]:
        return self.reading.settings if self.reading else {}

    @property
    def capabilities(self) -> Capabilities:
        return capabilities_of(self.settings)

    @property
    def running(self) -> int | None:
        """Without dbtop itself, and without MySQL's event scheduler, which counts as running while it sleeps."""
        running = self.counter("threads_running")
        has_scheduler = self.setting("event_scheduler") == "ON" and not self.capabilities.is_mariadb
        return None if running is None else max(0, running - 1 - has_scheduler)

    @property
    def max_connections(self) -> int | None:
        return self.reading.max_connections if self.reading else None


def has_restarted(activity: Activity, reading: StatusReading) -> bool:
    """Uptime that fell behind the clock shows a restart even if every counter has since passed its old value."""
    last, uptime = activity.reading, reading.counters.get("uptime")
    if last is None or uptime is None or "uptime" not in last.counters:
        return False
    return uptime < last.counters["uptime"] or uptime + 1 < reading.at - last.at


def is_same_life(one: Activity, other: Activity) -> bool:
    return one.reading is not None and other.reading is not None and one.reading.is_of_same_life(other.reading)


def advance_activity(activity: Activity, reading: StatusReading) -> Activity:
    last = activity.reading
    if last is None or reading.at <= last.at:
        return Activity(reading)
    seconds = reading.at - last.at
    rates = {
        name: (value - last.counters[name]) / seconds
        for name, value in reading.counters.items()
        if value >= last.counters.get(name, value + 1)
    }
    if "questions" not in rates:
        return Activity(reading, rates)
    qps = max(0.0, rates["questions"] - (reading.own_queries - last.own_queries) / seconds)
    if "com_select" in rates:
        rates["com_select"] = max(0.0, rates["com_select"] - (reading.own_selects - last.own_selects) / seconds)
    if DISK_TABLES in rates:
        own = max(0, reading.own_disk_tables - last.own_disk_tables)
        rates[DISK_TABLES] = max(0.0, rates[DISK_TABLES] - own / seconds)
    return Activity(reading, rates, qps)
