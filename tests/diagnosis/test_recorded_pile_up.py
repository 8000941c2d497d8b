"""A statement that is called far more often stays the finding once its calls pile up."""

from msgspec.structs import replace

from dbtop.model.profile.samples import ActivitySample
from lab.slowdowns.judging import recorded
from lab.synthetic import ticks_of, with_more


def test_more_calls_does_not_fade_while_they_pile_up():
    samples, _ = recorded("wp_comment_count_stampede", "mysql-8.4")
    piled = [
        with_more(sample, *(replace(each, scale=5 * each.scale) for each in sample.all(ActivitySample)))
        for sample in samples[-3:]
    ]
    first = ticks_of([*samples[:-3], *piled])[-1].findings[0]
    assert (first.cause, first.is_fading, first.load > 5) == ("more_calls", False, True)
