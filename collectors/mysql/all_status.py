"""Every status counter now and then, for rules that are written after the recording was made."""

import time
from collections.abc import Iterator
from typing import ClassVar

from ...model.streams import Observation
from ..source import Context, Read, Source
from .status import read_all_counters

_EVERY_S = 300.0


class AllStatus(Observation, frozen=True):
    stream: ClassVar[str] = "all_status"
    stale_s: ClassVar[float] = 2 * _EVERY_S

    at: float
    counters: dict[str, int]


def _start(context: Context) -> Read:
    due = 0.0

    def read() -> Iterator[AllStatus]:
        nonlocal due
        with context.sql.borrowed() as channel:
            if channel and time.monotonic() >= due and not context.plan.storage_suspect:
                due = time.monotonic() + _EVERY_S
                yield AllStatus(time.monotonic(), read_all_counters(channel))

    return read


SOURCE = Source("all status counters", _start, every_s=5, is_awaited=False)
