"""The global variables are read sparingly, and yet always as trouble begins."""

import contextlib
import time
from types import SimpleNamespace

from dbtop.collectors.mysql import variables
from dbtop.model.events import VariablesReading
from dbtop.model.plan import Plan


def test_a_slow_answer_hides_no_change_and_is_not_asked_for_again_and_again(monkeypatch):
    def ask(_):
        asked.append(clock[0])
        clock[0] += 0.5
        return [("sync_binlog", str(len(asked)))]

    clock, asked, changes = [1000.0], [], []
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    sql = SimpleNamespace(
        borrowed=lambda: contextlib.nullcontext(SimpleNamespace(ask=ask)),
        capabilities=SimpleNamespace(has_mysql_8_tables=False),
    )
    read = variables.SOURCE.start(context := SimpleNamespace(sql=sql))
    for at in range(1000, 1020):
        clock[0], context.plan = at, Plan(changes=at >= 1008, storage_hangs=False)
        changes += [(c.old, c.new) for each in read() if isinstance(each, VariablesReading) for c in each.changes]
    assert (asked, changes) == ([1000, 1008], [("1", "2")])
