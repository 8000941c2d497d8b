"""pt-stalk's kind of trigger: a status variable above a threshold for some ticks in a row."""

from msgspec import Struct

from .sample import StatusReading


class Trigger(Struct, frozen=True):
    variable: str = "threads_running"
    threshold: float = 25
    cycles: int = 5


def count_hits(trigger: Trigger | None, hits: int, reading: StatusReading | None) -> int:
    """A check that got no answer leaves the count as it is: a server that has stopped answering has not recovered."""
    if trigger is None or reading is None:
        return hits
    return hits + 1 if reading.counters.get(trigger.variable, trigger.threshold) > trigger.threshold else 0


def trigger_notes(trigger: Trigger | None, reading: StatusReading | None) -> tuple[str, ...]:
    if trigger and reading and trigger.variable not in reading.counters:
        return (f"The server has no numeric status variable {trigger.variable}. See SHOW GLOBAL STATUS for names.",)
    return ()
