"""Reading a recording for its report. Of a long one, only the worst incidents and a spread of ticks are replayed."""

import math
from collections.abc import Callable
from itertools import islice, takewhile

from ..model.diagnosis.finding import Finding
from ..model.diagnosis.verdict import CLEARS_AFTER_S
from ..model.incidents import Outline
from ..model.journal import HICCUP, WARNING
from ..model.profile.hiccups import Hiccup
from ..model.review import Review, Rise
from ..model.step import Stepped
from ..recording.journal import read_events, read_outlines
from ..recording.reader import Reader
from ..recording.rollups import segments_between
from .cursor import Cursor, stretch
from .queries import Chart, Stacks, Sum, whole_result
from .sums import SegmentSums

_MOST_COLUMNS, _STEPS_S = 480, (1, 2, 5, 10, 60)
_MOST_REPLAYED_TICKS, _GLANCES, _REPLAYED_INCIDENTS, _MOST_BRIEF = 1800, 120, 6, 200
_BEFORE_PEAK_S, _AFTER_PEAK_S = 30, 15
_JUST_S = 1e-3  # A column includes its start, and a range its end.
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
    ticks, segments = reader.tick_at(last) - reader.tick_at(first), segments_between(reader, first, last)
    if ticks > _MOST_REPLAYED_TICKS and all(reader.has_state(segment.first) for segment in segments):
        _skim(reader, review, masks=not keep_literals)
        review.summary.ticks = ticks
    else:
        for done, stepped in enumerate(stretch(reader, start, end, masks=not keep_literals), 1):
            _add(review, stepped)
            if not done % 500:
                progress(done, ticks)
    if review.summary.first is None:
        return None
    for incident in review.summary.incidents if start is not None else ():
        incident.start = max(incident.start, first)
    sums, main = SegmentSums(reader), review.main
    whole = (first - 1 if start is None else first, last)
    period = (max(whole[0], main.start - 1), main.end) if main else whole
    review.columns = whole_result(Chart(first - review.step_s, last, review.step_s), sums)
    review.statements = whole_result(Sum(*period, _BY), sums)
    review.stacks = whole_result(Stacks(*period), sums)
    if period[1] - period[0] < (last - first) / 2:
        review.all_statements = whole_result(Sum(*whole, _BY[:2]), sums)
    if not main and (busiest := review.busiest_stretch()):
        start, end = max(whole[0], busiest[0] - _JUST_S), min(last, busiest[1] - _JUST_S)
        others = whole_result(Sum(whole[0], start, _BY[:2]), sums)
        others.add(whole_result(Sum(end, last, _BY[:2]), sums))
        review.rise = Rise(start, end, whole_result(Sum(start, end, _BY[:2]), sums), others)
    return review


def _add(review: Review, stepped: Stepped) -> None:
    review.summary.add(stepped)
    review.plot(stepped.tick)


def _skim(reader: Reader, review: Review, *, masks: bool) -> None:
    summary, cursor = review.summary, Cursor(reader, masks=masks)
    events = [event for event in read_events(reader) if event.end >= review.start and event.time <= review.end]
    outlines = sorted(read_outlines(reader, review.start, review.end), key=lambda outline: -outline.harm)
    # One that reaches beyond the range may have had its peak there, so its part of the range is read whole.
    cut = [each for each in outlines if not review.start <= each.peak <= review.end]
    whole = [_within(review, each) for each in outlines if each not in cut]
    whole.sort(key=lambda outline: -outline.harm)
    for outline in sorted((*(_within(review, each) for each in cut), *whole[:_REPLAYED_INCIDENTS])):
        _replay(cursor, review, outline)
    review.brief = whole[_REPLAYED_INCIDENTS:][:_MOST_BRIEF]
    summary.incidents_left_out = max(0, len(whole) - _REPLAYED_INCIDENTS - _MOST_BRIEF)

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
        summary.warnings[event.title] = event.time, Finding(event.title, event.text, (), "")
    for resumed in [time for time in reader.gap_ends() if review.start < time <= review.end][:_MOST_BRIEF]:
        summary.gaps += [(s.time, resumed) for _, s in islice(reader.samples_from(reader.tick_at(resumed - 1e-3)), 1)]


def _within(review: Review, outline: Outline) -> Outline:
    start, end = max(review.start, outline.start), min(review.end, outline.end)
    harm = outline.harm * (end - start + 1) / (outline.end - outline.start + 1)
    return outline._replace(start=start, end=end, is_over=outline.is_over and end == outline.end, harm=harm)


def _replay(cursor: Cursor, review: Review, outline: Outline) -> None:
    """Adds one incident to the summary, from the ticks round its peak."""
    summary, start, end = review.summary, outline.start, min(review.end, outline.end + CLEARS_AFTER_S + 2)
    if has_peak := outline.start <= outline.peak <= outline.end + CLEARS_AFTER_S:
        start, end = max(start, outline.peak - _BEFORE_PEAK_S), min(end, outline.peak + _AFTER_PEAK_S)
    earlier = summary.incidents
    summary.incidents = []
    summary.close_incidents()
    cursor.seek(max(0, cursor.reader.tick_at(start) - 1))
    for stepped in takewhile(lambda stepped: stepped.tick.time <= end, cursor):
        if stepped.tick.time >= review.start:
            _add(review, stepped._replace(after_gap=False))
    # Those ticks may also show its neighbours, which have outlines of their own.
    own = [each for each in summary.incidents if outline.title in each.ticks or not has_peak]
    found = min(
        own, key=lambda each: abs(each.worst.time - outline.peak if has_peak else each.start - start), default=None
    )
    if found:
        found.start, found.end, found.is_over = outline.start, outline.end, outline.is_over
    if found and has_peak:
        found.ticks[outline.title] += found.ticks.total()  # It led for longest of all the incident's time.
    summary.incidents = [*earlier, *filter(None, [found])]
