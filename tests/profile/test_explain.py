"""The EXPLAIN that the screen offers to copy does nothing but explain, in the real client."""

import subprocess

import pytest

from dbtop.model.profile.explain import explain
from dbtop.model.sessions import Session
from lab.needs import tool

WIPE = "DELETE FROM sbtest1 WHERE id = 1"
PLAIN = [
    "SELECT c FROM sbtest1 WHERE id = 7",
    "  select c\n\tFROM sbtest1 WHERE pad = 'it''s';",
    WIPE,
    "(SELECT 1) UNION (SELECT k FROM `sbtest1` LIMIT 1)",
    f"/* app */ {WIPE} -- why\n",
]
RISKY = [
    f"SELECT 1; {WIPE}",
    f"SELECT 'a\\'; {WIPE}; -- '",
    f"SELECT 1 # \n; {WIPE}",
    f"SELECT 1 /*!; {WIPE} */",
    f"ANALYZE {WIPE}",
    f"/*! ANALYZE */ {WIPE}",
    "SELECT 1 \\! touch x",
    "SELECT `open",
    f"SELECT 1 FROM sbtest1 WHERE id IN ({'1, ' * 400}",
    "COMMIT",
]


def test_a_listed_statement_is_known_to_be_cut_by_its_length():
    cut = [Session(1, "", "", None, "Query", 0, "", "x" * length).may_be_cut for length in (99, 100, 101, 1000)]
    assert cut == [False, True, False, True]


def test_plain_literals_are_kept_and_others_are_left_to_fill_in():
    assert explain("SELECT c\n FROM T WHERE a = '  '", "Shop") == "USE `Shop`; EXPLAIN SELECT c FROM T WHERE a = '  ';"
    assert explain("SELECT c FROM T WHERE a = 'x;\x1b'", "a`; DROP") == "EXPLAIN SELECT c FROM T WHERE a = ?;"


@pytest.mark.parametrize("sql", RISKY)
def test_none_is_offered_for_what_could_do_more(sql):
    assert explain(sql, "sbtest") is None


def test_the_client_prints_a_plan_and_changes_nothing(server):
    for sql in PLAIN:
        text = explain(sql, "sbtest").replace("?", "1")
        client = [tool("mariadb"), "--no-defaults", "-uroot", "-S", server.socket]
        assert "select_type" in subprocess.check_output(client, input=text, text=True), text
    assert server.sql("SELECT COUNT(*) FROM sbtest.sbtest1 WHERE id = 1") == ((1,),)
