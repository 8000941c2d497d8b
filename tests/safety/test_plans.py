"""dbtop sends no EXPLAIN unless it is asked to, and one that it sends does no harm."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from lab.clients import Clients
from lab.matrix import always_on
from lab.needs import until
from lab.programs import records
from lab.servers import Server
from lab.watching import watching

_SCAN = "SELECT id FROM sbtest1 WHERE pad = '{id}'"
_FUNCTIONS = {
    "writes": "BEGIN INSERT INTO calls VALUES (USER()); RETURN 1; END",
    "takes_lock": "RETURN IF(USER() LIKE 'app@%', 1, GET_LOCK('kept', 0))",
    "sleeps": "RETURN 1 + IF(USER() LIKE 'app@%', 0, SLEEP(20))",
}


@pytest.fixture(scope="module", params=always_on("mysql-8.4"))
def server(request):
    with Server(request.param, "--log-output=TABLE", "--innodb-flush-log-at-trx-commit=0") as started:
        started.sql(
            "USE sbtest",
            "CREATE TABLE calls (who VARCHAR(80))",
            *(f"CREATE FUNCTION {name}(n INT) RETURNS INT DETERMINISTIC {body}" for name, body in _FUNCTIONS.items()),
            *(f"CREATE USER {user}@localhost" for user in ("app", "watcher", "blind")),
            *(f"GRANT ALL ON sbtest.* TO {user}@localhost" for user in ("app", "watcher")),
            *(f"GRANT PROCESS ON *.* TO {user}@localhost" for user in ("watcher", "blind")),
            *(f"GRANT SELECT ON performance_schema.* TO {user}@localhost" for user in ("watcher", "blind")),
        )
        started.warm()
        yield started


@pytest.fixture
def sending(server):
    groups = []
    yield lambda *steps: groups.append(Clients(server, steps, 1, 0))
    for group in groups:
        group.stop()
    server.sql("SET GLOBAL general_log = OFF", "TRUNCATE mysql.general_log")


def _flags(server, user="watcher"):
    return "--no-defaults", "-u", user, "-S", server.socket


def _explained(server, word, user="watcher"):
    (profile,) = records("profile", *_flags(server, user), "--seconds=2", "--explain", "--by=statement")
    return next(row for row in profile["rows"] if word in (row["statement"] or ""))


def _sent(server):
    rows = server.sql("SELECT CONVERT(argument USING utf8mb4) FROM mysql.general_log WHERE argument LIKE '/* dbtop%'")
    return "\n".join(text for (text,) in rows)


def test_by_default_it_reads_definitions_and_explains_nothing(server, sending):
    sending(_SCAN)
    server.sql("SET GLOBAL general_log = ON")
    with watching(*_flags(server)) as watcher:
        told = watcher.first(
            lambda r: any(each["fix"] for each in (*r["findings"], *r["insights"])), "a fix", timeout=40
        )
    assert "ADD INDEX `idx_pad` (`pad`), ALGORITHM=INPLACE, LOCK=NONE" in str(told)
    assert "information_schema.STATISTICS" in _sent(server) and not re.search("EXPLAIN|sbtest1 WHERE", _sent(server))


def test_a_stored_function_writes_nothing_keeps_no_lock_and_holds_an_alter_for_under_a_second(server, sending):
    """The optimizer runs a constant function to look up its value. These calls are too brief to be caught running."""
    for name in _FUNCTIONS:
        sending(f"SELECT k AS {name}_k FROM sbtest2 WHERE id = {name}(1)")
    dbtops = "SELECT 1 FROM information_schema.PROCESSLIST WHERE STATE = 'User sleep'"
    asking = partial(records, "profile", *_flags(server), "--seconds=2", "--explain", "--by=statement")
    with ThreadPoolExecutor() as beside:
        asked = beside.submit(asking)
        # The EXPLAIN of MySQL 9 runs no stored function.
        ends = asked.done if server.flavour == "mysql-9" else bool
        until(lambda: server.sql(dbtops) or ends(), "an EXPLAIN that sleeps", 30, 0.01)
        began = time.monotonic()
        server.sql("ALTER TABLE sbtest.sbtest2 COMMENT 'altered'")
        held_s = time.monotonic() - began
    (profile,) = asking()
    rows = {
        name: next(row for row in profile["rows"] if f"{name}_k" in (row["statement"] or "")) for name in _FUNCTIONS
    }
    assert held_s < 1
    assert server.sql("SELECT COUNT(*), IS_FREE_LOCK('kept') FROM sbtest.calls WHERE who NOT LIKE 'app@%'") == ((0, 1),)
    assert rows["takes_lock"]["plan"]
    assert rows["writes"]["plan"] or "a function that writes" in str(rows["writes"]["lacking"])


def test_no_table_is_opened_while_a_metadata_lock_is_waited_for(server, sending):
    sending(_SCAN)
    holder = server.session("BEGIN", "SELECT 1 FROM sbtest2 LIMIT 1")
    server.background("ALTER TABLE sbtest2 COMMENT 'waits'")
    server.await_state("metadata lock")
    server.sql("SET GLOBAL general_log = ON")
    with holder:
        row, sent = _explained(server, "WHERE pad"), _sent(server)
    assert "opens no table for now" in str(row["lacking"]) and row["reason"] and not row["fix"]
    assert not re.search(r"information_schema\.(TABLES|COLUMNS|STATISTICS)|EXPLAIN (FORMAT\S+ )?SELECT", sent)


def test_without_a_privilege_or_a_parse_it_tells_what_it_knows_and_what_it_lacks(server, sending):
    sending(_SCAN)
    sending("SELECT id FROM {{ OJ sbtest2 LEFT JOIN calls ON 0 }} WHERE pad = '{id}'")
    row = _explained(server, "sbtest1 WHERE pad", "blind")
    assert "GRANT REFERENCES ON `sbtest`.* TO 'blind'@'localhost';" in str(row["lacking"])
    assert row["reason"] and not row["fix"] and (row["plan"] or "lacks a privilege" in str(row["lacking"]))
    row = _explained(server, "sbtest2")
    assert "cannot parse" in str(row["lacking"]) and row["reason"] and not row["fix"]
