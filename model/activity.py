"""What the server is getting done, from its status counters."""

from msgspec import Struct

from .sample import StatusReading

_USUAL_S = 120.0
_MOST_POINTS = 120
_ENOUGH_POINTS = 3


class Activity(Struct, frozen=True, omit_defaults=True):
    reading: StatusReading | None = None
    rates: dict[str, float] = {}
    """Each counter's change a second. Empty after a restart."""
    qps: float | None = None
    """Without dbtop's own queries."""
    past: tuple[tuple[float, float], ...] = ()
    """Recent times and query rates."""

    def counter(self, name: str) -> int | None:
        return self.reading.counters.get(name) if self.reading else None

    def setting(self, name: str) -> str | None:
        return self.reading.settings.get(name) if self.reading else None

    @property
    def running(self) -> int | None:
        """Without dbtop itself, and without MySQL's event scheduler, which counts as running while it sleeps."""
        running = self.counter("threads_running")
        has_scheduler = self.setting("event_scheduler") == "ON" and "MariaDB" not in (self.setting("version") or "")
        return None if running is None else max(0, running - 1 - has_scheduler)

    @property
    def max_connections(self) -> int | None:
        return self.reading.max_connections if self.reading else None

    @property
    def usual_qps(self) -> float | None:
        rates = sorted(rate for _, rate in self.past)
        return rates[len(rates) // 2] if len(rates) >= _ENOUGH_POINTS else None

    @property
    def lost_progress(self) -> bool:
        """Far fewer queries than of late, although clients are waiting."""
        usual = self.usual_qps or 0
        return usual >= 10 and self.qps is not None and self.qps < usual / 4 and (self.running or 0) >= 2


def has_restarted(activity: Activity, reading: StatusReading) -> bool:
    """Uptime that fell behind the clock shows a restart even if every counter has since passed its old value."""
    last, uptime = activity.reading, reading.counters.get("uptime")
    if last is None or uptime is None or "uptime" not in last.counters:
        return False
    return uptime < last.counters["uptime"] or uptime + 1 < reading.at - last.at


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
    past = tuple(point for point in activity.past[-_MOST_POINTS:] if reading.at - point[0] <= _USUAL_S)
    now = Activity(reading, rates, qps, past)
    # A stall must not become the usual, or at least not until the better past has aged out.
    return now if now.lost_progress else Activity(reading, rates, qps, (*past, (reading.at, round(qps, 1))))
