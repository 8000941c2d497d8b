"""KILL is offered only where it is safe and helps, on real servers."""

import json
import re

import pytest

from lab.builds import MAIN_FLAVOURS
from lab.disks import LoopDisk
from lab.matrix import EVERY_FLAVOUR, always_on
from lab.needs import until
from lab.pileups import HOT_ROW, send
from lab.replicas import replicating
from lab.servers import Server
from lab.watching import watching

READ = "SELECT c FROM sbtest1 WHERE id = 2"
ALTER = "/* migration */ ALTER TABLE sbtest1 COMMENT 'x'"
PREPARE = ("XA START 'x'", HOT_ROW, "XA END 'x'", "XA PREPARE 'x'")


@pytest.fixture(params=EVERY_FLAVOUR)
def server(request):
    with Server(request.param, "--innodb-lock-wait-timeout=600") as started:
        yield started


def waiting(server, *statements):
    """Connections that each wait in one of the statements, in this order."""

    def waits():
        rows = (row for row in server.sql("SHOW PROCESSLIST") if row[0] == connections[-1].thread_id())
        return any(re.search("lock$|updating", row[6] or "", re.IGNORECASE) for row in rows)

    connections = []
    for statement in statements:
        connections.append(server.session())
        send(connections[-1], statement)
        until(waits, statement)
    return connections


def finding_of(server, cause):
    """While the machine's disk stalls dbtop reads no transactions, and says so. That finding is not the one meant."""

    def found(record):
        return next((f for f in record["findings"] if f["cause"] == cause and "could not" not in f["advice"]), None)

    with watching(*server.flags, "--stacks=off") as watcher:
        return found(watcher.first(found, cause))


def kills_in(finding):
    return set(re.findall(r"KILL[A-Z ]*\d*", json.dumps(finding)))


def names_metadata_holders(server):
    return not server.is_mariadb and server.flavour != "mysql-5.7"


def test_an_idle_lock_tables_beside_an_innocent_and_an_alter_that_is_not_in_the_way(server):
    server.session("BEGIN", "UPDATE sbtest2 SET k = 1 WHERE id = 1")
    holder = server.session("LOCK TABLES sbtest1 WRITE")
    waiting(server, ALTER, READ, READ)
    expected = {f"KILL {holder.thread_id()}"} if names_metadata_holders(server) else set()
    assert kills_in(finding_of(server, "metadata_lock")) == expected


def test_cancelling_the_alter_that_is_offered_frees_the_readers(server):
    holder = server.session("BEGIN", READ)
    alter, *readers = waiting(server, ALTER, READ, READ)
    cancel = f"KILL QUERY {alter.thread_id()}"
    expected = {f"KILL {holder.thread_id()}"} if names_metadata_holders(server) else set()
    assert kills_in(finding_of(server, "metadata_lock")) == {cancel, *expected}
    server.sql(cancel)
    assert [reader._read_query_result() for reader in readers] == [1, 1]


def test_a_prepared_transaction_is_never_killed_with_or_without_its_connection(server):
    holder = server.session(*PREPARE)
    waiting(server, HOT_ROW, ALTER)
    for _ in ("connected", "gone"):
        with watching(*server.flags, "--stacks=off") as watcher:
            findings = watcher.first(lambda record: len(record["findings"]) == 2, "both locks")["findings"]
        assert [kills_in(finding) for finding in findings] == [set(), set()], findings
        (row_lock,) = (finding for finding in findings if finding["cause"] == "row_lock")
        assert "prepared XA" in row_lock["summary"]
        assert "XA ROLLBACK 'x';" in row_lock["advice"]
        if holder.open:
            holder.close()


def test_a_detached_prepared_transaction_is_not_blamed_on_its_old_connection(server):
    server.session(*PREPARE)
    waiting(server, ALTER)
    assert kills_in(finding_of(server, "metadata_lock")) == set()


def test_the_root_is_followed_from_a_metadata_lock_through_a_row_lock(server):
    root = server.session("BEGIN", "UPDATE sbtest2 SET k = 1 WHERE id = 1")
    send(server.session("BEGIN", READ), "UPDATE sbtest2 SET k = 2 WHERE id = 1")
    waiting(server, ALTER)
    expected = {f"KILL {root.thread_id()}"} if names_metadata_holders(server) else set()
    assert kills_in(finding_of(server, "metadata_lock")) == expected


@pytest.mark.parametrize("flavour", always_on("mariadb", among=MAIN_FLAVOURS))
def test_a_rollback_is_waited_for(flavour):
    with Server(flavour, "--innodb-lock-wait-timeout=600") as server:
        holder = server.session("BEGIN", *["UPDATE sbtest1 SET k = k + 1"] * 2)
        waiting(server, HOT_ROW)
        with watching(*server.flags, "--stacks=off", "--interval=0.25") as watcher:
            (before,) = watcher.first(lambda record: record["findings"], "the finding")["findings"]
            server.sql(before["kill"])
            after = watcher.first(lambda r: "rolling back" in json.dumps(r["findings"]), "the rollback")["findings"][0]
    assert before["kill"] == f"KILL {holder.thread_id()};"
    assert (kills_in(after), "rows left to undo" in after["advice"]) == (set(), True)


@pytest.mark.parametrize("flavour", always_on("mysql-8.4", among=MAIN_FLAVOURS))
def test_a_replicas_applier_is_never_killed(flavour):
    with replicating(flavour, "--innodb-lock-wait-timeout=600") as (source, replica):
        source.session("CREATE TABLE log (n INT)")
        until(lambda: replica.sql("SHOW TABLES FROM sbtest LIKE 'log'"), "the table")
        replica.session("CREATE TRIGGER slow BEFORE INSERT ON log FOR EACH ROW DO SLEEP(600)")
        source.session("SET binlog_format = STATEMENT", "BEGIN", HOT_ROW, "INSERT INTO log VALUES (1)", "COMMIT")
        replica.await_state("User sleep")
        waiting(replica, HOT_ROW)
        finding = finding_of(replica, "row_lock")
    assert (kills_in(finding), finding["blocker"]) == (set(), None)
    assert "stops replication" in finding["advice"]


@pytest.mark.parametrize("flavour", always_on("mariadb", among=MAIN_FLAVOURS))
def test_the_frozen_filesystem_is_named_when_it_holds_only_the_general_log(flavour):
    with (
        LoopDisk(64) as disk,
        Server(flavour, "--general-log", f"--general-log-file={disk.mount}/general.log") as server,
    ):
        client = server.session()
        with disk.frozen():
            send(client, READ)
            finding = finding_of(server, "fs_frozen")
    assert finding["advice"].endswith(f"`fsfreeze -u {disk.mount}`")


def test_a_holders_last_statement_shows_as_soon_as_it_has_ended():
    def has_run(statement):
        return lambda record: any(statement in line for f in record["findings"] for line in f["evidence"])

    with Server("mysql-8.4") as server, watching(*server.flags, "--stacks=off") as watcher:
        holder = server.session("BEGIN", HOT_ROW)
        _waiters = waiting(server, HOT_ROW, HOT_ROW)
        before = watcher.first(has_run("BEGIN"), "the holder's past")
        holder.query("SELECT pad FROM sbtest2 LIMIT 0")
        after = watcher.first(has_run("SELECT pad FROM sbtest2"), "the holder's new statement")
    assert after["time"] - before["time"] < 8
