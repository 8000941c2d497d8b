"""Times as people type them, in the local zone."""

from contextlib import suppress
from datetime import datetime, timedelta
from datetime import time as clock_time

from ..model.errors import UsageError


def epoch_of(text: str, latest: float) -> float:
    """A time of day means its last occurrence up to `latest`."""
    with suppress(ValueError, OverflowError, TypeError):
        if text.replace(".", "", 1).isdecimal():
            return float(text)
        if "-" in text:
            return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()
        end = datetime.fromtimestamp(latest)
        wanted = datetime.combine(end.date(), clock_time.fromisoformat(text.zfill(5 if text.count(":") == 1 else 8)))
        return (wanted - timedelta(days=1) if wanted > end else wanted).timestamp()
    raise not_a_time(text)


def not_a_time(text: str) -> UsageError:
    return UsageError(f"{text!r} is not a time such as 03:10, '2026-01-31 03:10:00' or 1769829000.")
