"""Slow statements get their reason on real servers, and their fix works."""

import contextlib

import pytest

from lab.builds import MAIN_FLAVOURS
from lab.matrix import MYSQL_FIRST
from lab.programs import records
from lab.slow_statements import CASES, applied, faults, outcome_of, row_of, sending, serving

_TOGETHER = ("condition", "condition_and_order", "hidden_index", "wildcard", "deep_offset", "long_orm_text")


@pytest.mark.parametrize("flavour", MYSQL_FIRST)
def test_several_at_once(flavour):
    """With performance_schema, since samples alone cannot share the rows out among several scans."""
    with serving("shop", flavour, "--performance-schema=ON") as server:
        with contextlib.ExitStack() as ending:
            calls = {name: ending.enter_context(sending(server, name))() for name in _TOGETHER}
            (profile,) = records("profile", *server.flags, "--seconds=4", "--by=statement", "--explain")
        rows = {name: row_of(profile, name, call) for name, call in calls.items()}
        outcomes = {name: applied(server, calls[name], row["reason_kind"], row) for name, row in rows.items()}
    assert {name: found for name, each in outcomes.items() if (found := faults(name, each))} == {}, outcomes
    assert rows["condition"]["plan"][0]["type"] == "ALL" and rows["condition"]["schema"] == "shop"


@pytest.fixture(scope="module", params=[(a, f) for f in MAIN_FLAVOURS for a in ("shop", "tpcc", "wordpress")], ids=str)
def application(request):
    with serving(*request.param) as server:
        yield request.param[0], server


@pytest.mark.matrix
@pytest.mark.timeout(900)
def test_each_alone(application):
    name, server = application
    outcomes = {case: outcome_of(server, case) for case in CASES if CASES[case].application == name}
    assert {case: (found, each) for case, each in outcomes.items() if (found := faults(case, each))} == {}
