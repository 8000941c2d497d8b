"""The EXPLAIN that the screen offers to copy does nothing but explain, in the real client."""

import subprocess

import pytest

from dbtop.model.profile.explain import explain
from dbtop.model.sessions import Session
from lab.needs import tool

MYSQL = {"version": "8.4.2"}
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
    "SELECT 1 FOR UPDATE UNION SELECT 2",
    "WITH a AS (SELECT 1) DELETE FROM sbtest1",
    "INSERT INTO sbtest1 (k) VALUES (1)",
]


def test_a_listed_statement_is_known_to_be_cut_by_its_length():
    cut = [Session(1, "", "", None, "Query", 0, "", "x" * length).may_be_cut for length in (99, 100, 101, 1000)]
    assert cut == [False, True, False, True]


def test_plain_literals_are_kept_and_others_are_left_to_fill_in():
    plain = explain("SELECT c\n FROM T WHERE a = '  '", "Shop", MYSQL)
    assert (plain.statement, plain.guarded[:12]) == ("EXPLAIN SELECT c FROM T WHERE a = '  ';", "USE `Shop`; ")
    assert (
        explain("SELECT c FROM T WHERE a = 'x;\x1b'", None, MYSQL).statement == "EXPLAIN SELECT c FROM T WHERE a = ?;"
    )
    assert explain("SELECT 1", "a`; DROP", MYSQL) is None


@pytest.mark.parametrize(
    ("sql", "select"),
    [
        (
            "UPDATE t SET a = (SELECT 1 FROM u WHERE b), c = ' WHERE ' WHERE d LIMIT 1",
            "SELECT * FROM t WHERE d LIMIT 1",
        ),
        ("update ignore a join b using (id) set a.x = 1", "SELECT * FROM a join b using (id)"),
        ("DELETE FROM orders -- note\nWHERE state='test'", "SELECT * FROM orders WHERE state='test'"),
        ("DELETE a FROM a JOIN b USING (id) WHERE b.x", "SELECT * FROM a JOIN b USING (id) WHERE b.x"),
        ("UPDATE t SET a='x'WHERE id=1", "SELECT * FROM t WHERE id=1"),
        ("DELETE FROM a USING a, b WHERE a.x = b.x", "SELECT * FROM a, b WHERE a.x = b.x"),
        ("SELECT a FROM t WHERE b = 'for update' FOR UPDATE NOWAIT", "SELECT a FROM t WHERE b = 'for update'"),
    ],
)
def test_a_write_is_explained_as_the_select_that_finds_its_rows(sql, select):
    assert explain(sql, None, MYSQL).statement == f"EXPLAIN {select};"


@pytest.mark.parametrize("sql", RISKY)
def test_none_is_offered_for_what_could_do_more(sql):
    assert explain(sql, "sbtest", MYSQL) is None


def pasted(server, sql, afterwards=""):
    """As at its prompt, the client goes on after an error."""
    text = explain(sql, "sbtest", {"version": server.sql("SELECT VERSION()")[0][0]}).guarded.replace("?", "1")
    client = [tool("mariadb"), "--no-defaults", "-uroot", "--force", "-S", server.socket]
    return subprocess.run(client, input=f"{text}\n{afterwards}", text=True, capture_output=True, timeout=30).stdout


def test_the_client_prints_a_plan_and_changes_nothing(server):
    for sql in PLAIN:
        assert "select_type" in pasted(server, sql), sql
    assert server.sql("SELECT COUNT(*) FROM sbtest.sbtest1 WHERE id = 1") == ((1,),)


def test_a_stored_function_neither_writes_nor_lingers_and_the_session_is_as_it_was(server):
    server.session(
        "CREATE TABLE calls (n INT)",
        "CREATE FUNCTION writes() RETURNS INT DETERMINISTIC BEGIN INSERT INTO calls VALUES (1); RETURN 1; END",
        "CREATE FUNCTION lingers() RETURNS INT DETERMINISTIC RETURN GET_LOCK('kept', 0) + SLEEP(100)",
        "CREATE VIEW hides AS SELECT c FROM sbtest1 WHERE id = writes()",
    ).close()
    pasted(server, "SELECT c FROM sbtest1 WHERE id = writes()")
    pasted(server, "SELECT * FROM hides")
    assert server.sql("SELECT COUNT(*) FROM sbtest.calls") == ((0,),)
    afterwards = "INSERT INTO calls VALUES (2); SELECT IS_FREE_LOCK('kept'), @@innodb_lock_wait_timeout, n FROM calls;"
    assert pasted(server, "SELECT c FROM sbtest1 WHERE id = lingers()", afterwards).endswith("1\t50\t2\n")
