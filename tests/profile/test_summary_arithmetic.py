"""The totals from before a reading, which stand in for a statement's baseline."""

from dbtop.collectors.statements.summary import Summary
from dbtop.model.profile.calls import Calls, Totals


def test_they_cover_the_pause_since_its_last_call():
    summary, key = Summary(None, has_examples=False), ("shop", "a1")
    summary._subtracted({key: Totals(2, Calls(3, 1.5))}, 60, is_continued=False)
    gains = summary._subtracted({key: Totals(602, Calls(8, 4.0))}, 2, is_continued=True)
    assert (gains[key].count, summary.earlier[key]) == (5, Totals(600, Calls(3, 1.5)))
