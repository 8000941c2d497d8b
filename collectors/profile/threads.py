"""Samples of the server's threads alone, for as long as SQL gives none."""

import time
from collections.abc import Iterator
from functools import partial

from ...model.profile.samples import ActivitySample
from ..source import Context, Source
from ..stacks.glances import Glance
from .crowds import sampled

_STANDBY_S = 0.8


def _looks(context: Context) -> Iterator[ActivitySample]:
    pace, sampler = context.pace, context.sampler
    while pace.rate and not context.closed.wait(_STANDBY_S if pace.has_sql else pace.gap_s(context.plan)):
        if pace.has_sql:
            continue
        now, began = time.time(), time.thread_time() + sampler.glanced_s
        if (found := sampler.glance(Glance(None))) is not None:
            rows, scale = sampled(found)
            cost_s = max(0.0, time.thread_time() + sampler.glanced_s - began)
            weight = pace.weigh(cost_s, len(found), by_sql=False)
            yield ActivitySample(round(now, 3), weight, tuple(rows), scale)


SOURCE = Source("the threads' profile", lambda context: partial(_looks, context), is_awaited=False)
