"""Reading a recording for its report. Of a long one, only the worst incidents and a spread of ticks are replayed."""

import math
from collections.abc import Callable, Iterator
from itertools import islice

from msgspec.structs import replace

from ..model.diagnosis.finding import STALLED, Finding
from ..model.diagnosis.verdict import CLEARS_AFTER_S
from ..model.journal import HICCUP, WARNING, Event
from ..model.masking import masked_sample
from ..model.profile.hiccups import Hiccup
from ..model.review import Review
from ..model.step import Stepped
from ..model.streams import Sample
from ..recording.journal import read_events
from ..recording.reader import Reader
from ..recording.rollups import segments_between
from .cursor import Cursor, stretch
from .queries import Chart, Stacks, Sum, whole_result
from .sums import SegmentSums

_MOST_COLUMNS, _STEPS_S = 480, (1, 2, 5, 10, 60)
_MOST_REPLAYED_TICKS, _GLANCES, _REPLAYED_INCIDENTS, _TICKS_AN_INCIDENT, _MOST_BRIEF = 1800, 120, 6, 45, 200
_BY = ("statement", "wait", "user", "host")


def review_of(
    reader: Reader, start: float | None, end: float | None, progress: Callable[[int, int], None], *, keep_literals: bool
) -> Review | None:
    """None if there is no tick in that time."""
    if (extent := reader.extent()) is None:
        return None
    first, last = max(start or 0, extent[0]), min(end or math.inf, extent[1])
    finest_s = (last - first) / _MOST_COLUMNS
    review = Review(first, last, next((s for s in _STEPS_S if s >= finest_s), 60 * math.ceil(finest_s / 60)))
    prepare = None if keep_literals else masked_sample
    ticks, segments = reader.tick_at(last) - reader.tick_at(first), segments_between(reader, first, last)
    if ticks > _MOST_REPLAYED_TICKS and reader.has_state(segments[len(segments) // 2].first):
        _skim(reader, review, prepare)
        review.summary.ticks = ticks
    else:
        for done, stepped in enumerate(stretch(reader, start, end, prepare=prepare), 1):
            _add(review, stepped)
            if not done % 500:
                progress(done, ticks)
    if review.summary.first is None:
        return None
    sums, main = SegmentSums(reader), review.main
    whole = (first - 1 if start is None else first, last)
    period = (max(whole[0], main.start - 1), main.end) if main else whole
    review.columns = whole_result(Chart(first - review.step_s, last, review.step_s), sums)
    review.statements = whole_result(Sum(*period, _BY), sums)
    review.stacks = whole_result(Stacks(*period), sums)
    if period[1] - period[0] < (last - first) / 2:
        review.all_statements = whole_result(Sum(*whole, _BY[:2]), sums)
    return review


def _add(review: Review, stepped: Stepped) -> None:
    review.summary.add(stepped)
    review.plot(stepped.tick)


def _skim(reader: Reader, review: Review, prepare: Callable[[Sample], Sample] | None) -> None:
    summary, cursor = review.summary, Cursor(reader, prepare=prepare)
    events = [event for event in read_events(reader) if event.end >= review.start and event.time <= review.end]
    runs = sorted(_runs(events), key=_harm, reverse=True)
    for run in sorted(runs[:_REPLAYED_INCIDENTS], key=lambda run: run[0].time):
        cursor.seek(reader.tick_at(max(review.start, run[0].time)))
        count, until = len(summary.incidents), min(review.end, run[-1].end + CLEARS_AFTER_S + 2)
        summary.close_incident()
        for stepped in islice(cursor, _TICKS_AN_INCIDENT):
            if stepped.tick.time > until:
                break
            _add(review, stepped._replace(after_gap=False))
        for incident in summary.incidents[count:][-1:] if cursor.tick and cursor.tick.time < run[-1].end else ():
            incident.end, incident.is_over = min(review.end, run[-1].end), run[-1].end < review.end
    review.brief = [replace(run[0], end=run[-1].end) for run in runs[_REPLAYED_INCIDENTS:][:_MOST_BRIEF]]
    summary.incidents_left_out = max(0, len(runs) - _REPLAYED_INCIDENTS - _MOST_BRIEF)
    firsts = [segment.first for segment in segments_between(reader, review.start, review.end)[1:-1]]
    numbers = [
        reader.tick_at(review.start),
        *firsts[:: math.ceil(len(firsts) / _GLANCES) or 1],
        reader.tick_at(review.end),
    ]
    summary.first = None
    for number in numbers:
        cursor.seek(number)
        if cursor.tick:
            summary.glance(cursor.tick)
            review.plot(cursor.tick)
    review.glances = len(numbers)
    summary.hiccups = [Hiccup(e.time, e.end - e.time, e.title) for e in events if e.kind == HICCUP]
    for event in reversed([event for event in events if event.kind == WARNING]):
        summary.warnings[event.title] = event.time, Finding(event.title, 0, event.text, (), "")
    for resumed in [time for time in reader.gap_ends() if review.start < time <= review.end][:_MOST_BRIEF]:
        summary.gaps += [(s.time, resumed) for _, s in islice(reader.samples_from(reader.tick_at(resumed - 1e-3)), 1)]


def _runs(events: list[Event]) -> Iterator[list[Event]]:
    """One stall, whichever causes led during it."""
    run: list[Event] = []
    for event in (event for event in events if event.is_incident):
        if run and event.time > run[-1].end + CLEARS_AFTER_S:
            yield run
            run = []
        run.append(event)
    yield from [run] if run else ()


def _harm(run: list[Event]) -> float:
    return (run[-1].end - run[0].time + 1) * (3 if any(event.kind == STALLED for event in run) else 1)
