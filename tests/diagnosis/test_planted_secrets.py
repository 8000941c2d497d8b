"""Secrets in statements, messages and saved files reach nothing that dbtop writes."""

import json
import tempfile
from html import escape
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dbtop.importers.replica_status import channel_of
from dbtop.model.events import ERROR, ErrorLogReading, LogLine
from dbtop.model.message_masking import masked_message
from dbtop.model.profile.listed import look_of_listing
from dbtop.model.replication import ReplicationReading
from dbtop.model.sessions import Holder, Session, SessionsReading, Transaction
from dbtop.recording import entries
from lab.commands import command
from lab.recordings import stored_bytes, write_recording
from lab.synthetic import EPOCH, status_sample, with_more

SECRETS = ("Zq7secret", "zq.mail@example.com", "4111111111111111", "Zqueline")
MARKS = ("Zq", "zq", "41111111")
MESSAGES = (
    "Duplicate entry '{}' for key 'users.email'",
    "Worker 1 failed executing transaction 'ANONYMOUS' at source log binlog.000001, end_log_pos 5; Could not execute "
    "Write_rows event on table shop.t; Table has no partition for value {}, Error_code: 1526; handler error HA_ERR_X",
    "Slave SQL: Error 'Duplicate entry '{0}' for key 'PRIMARY'' on query. Default database: 'shop'. "
    "Query: 'INSERT INTO t VALUES ('{0}')', Error_code: 1062",
    "Error '{0}' on query. Default database: 'shop'. Query: 'CALL p({0})'",
    "Event Scheduler: [root@localhost][shop.nightly] user '{0}' has row {0}",
    "InnoDB: Record in index `k` of table `shop`.`t` was not found on update: TUPLE (info_bits=0, 2 fields): {{[9]{}}}",
    "Incorrect integer value: '{}' for column 'age' at row 1",
    "Truncated incorrect DOUBLE value: '{}'",
    "unknown variable 'report_password={}'",
    "Could not execute Write_rows event on table shop.t; see /users/{0}, code {0}, Error_code: 1644; handler error",
    "Cannot convert string '/a/{}' from binary to utf8mb4",
    "A message of some later release, about {} and more",
)

AWKWARD = [*"'\"`\\|#;, \t\n-", "*/", "/*", "-- ", "\\n", "' for key '", "...", "é"]
values = st.lists(st.sampled_from([*SECRETS, *AWKWARD]), min_size=1, max_size=5).map(
    lambda parts: " ".join((SECRETS[0], *parts, SECRETS[1]))
)


@st.composite
def statements(draw):
    def literal():
        value, quote = draw(values), draw(st.sampled_from("'\""))
        doubled = value.replace("\\", "\\\\").replace(quote, draw(st.sampled_from([quote * 2, f"\\{quote}"])))
        comment = value.replace("*/", "")
        return draw(st.sampled_from([quote + doubled + quote, f"1 /* {comment} */", SECRETS[2]]))

    return f"UPDATE users SET name = {literal()}, mail = {literal()} WHERE id = {literal()}"


messages = st.builds(str.format, st.sampled_from(MESSAGES), values | st.sampled_from(SECRETS))


def leaks(text):
    return [text[max(0, at - 80) : at + 40] for mark in MARKS if (at := text.find(mark)) >= 0]


def written_from(path):
    """By every command that reads it."""
    runs = [("report",), ("report", "--format=html"), ("replay", "--format=json"), ("replay", "--format=text")]
    runs += [("profile", "--by=statement,state,user,host,schema")]
    results = [command(name, path, *flags) for name, *flags in runs]
    assert results[0].refusal is None
    return "".join(filter(None, (text for result in results for text in result)))


def batch(text):
    return text.replace("\\", "\\\\").replace("\n", "\\n").replace("\t", "\\t")


def innodb_status(sql):
    waiter = (
        "---TRANSACTION {0}, ACTIVE 9 sec starting index read\nmysql tables in use 1, locked 1\n"
        "LOCK WAIT 2 lock struct(s), heap size 1136, 1 row lock(s)\n"
        "MySQL thread id {0}, OS thread handle 1, query id 5 localhost app updating\n{1}\n"
        "------- TRX HAS BEEN WAITING 9 SEC FOR THIS LOCK TO BE GRANTED:\n"
    )
    head = "\n=====\n2026-03-01 12:00:00 0x7f INNODB MONITOR OUTPUT\n=====\nLIST OF TRANSACTIONS FOR EACH SESSION:\n"
    return head + waiter.format(11, sql) + waiter.format(12, sql) + "END OF INNODB MONITOR OUTPUT\n"


COLUMNS = ("Id", "User", "Host", "db", "Command", "Time", "State", "Info")


def rows(sql):
    return [(str(n), "app", "h", "shop", "Query", "9", "Waiting for table metadata lock", sql) for n in (11, 12, 13)]


def vertical(sql):
    fields = ("".join(f"{name:>7}: {value}\n" for name, value in zip(COLUMNS, row, strict=True)) for row in rows(sql))
    return "".join(f"*** {n}. row ***\n{text}" for n, text in enumerate(fields, 1))


SAVED = {
    "status": innodb_status,
    "status in batch mode": lambda sql: f"Type\tName\tStatus\nInnoDB\t\t{batch(innodb_status(sql))}\n",
    "status in JSON": lambda sql: json.dumps(innodb_status(sql)),
    "status escaped twice": lambda sql: innodb_status(sql.replace("\\", "\\\\")),
    "tabs": lambda sql: "".join("\t".join(map(batch, row)) + "\n" for row in (COLUMNS, *rows(sql))),
    "table": lambda sql: "".join(f"| {' | '.join(row)} |\n" for row in (COLUMNS, *rows(sql))),
    "long table": lambda sql: SAVED["table"](f"{sql}, b = '{'x' * 70_000}\n'\n, c = '\n{SECRETS[0]}\n'"),
    "vertical": vertical,
    "vertical from a web page": lambda sql: vertical(escape(sql)),
    "quoted in a mail": lambda sql: "".join(f"> {line}\n" for line in vertical(sql).split("\n")),
}


@pytest.mark.parametrize("form", SAVED)
@settings(max_examples=15)
@given(statements(), messages)
def test_saved_files(form, sql, message):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "list.txt").write_text(SAVED[form](sql))
        Path(folder, "plain.txt").write_text(SAVED["table"]("SELECT 1"))
        Path(folder, "error.log").write_text(f"2026-03-01T12:00:00.000000Z 7 [ERROR] [MY-010584] [Repl] {message}\n")
        assert not leaks(written_from(folder))


def incident(sql, message):
    for at in range(12):
        sessions = [Session(1, "app", "h", None, "Sleep", 30, "", None)]
        sessions += [Session(n, "app", "h", None, "Query", 3 + at, "updating", sql) for n in (2, 3)]
        transactions = [Transaction(str(n), n, 30, 3 + at if n > 1 else None, 1, 2) for n in (1, 2, 3)]
        waits, holders = (("2", "1"), ("3", "1")), (Holder(1, (sql,)),)
        listing = SessionsReading(at, tuple(sessions), True, tuple(transactions), waits, holders=holders)
        status = {"Slave_IO_Running": "Yes", "Slave_SQL_Running": "No", "Last_SQL_Errno": "1062"}
        replica = ReplicationReading(at, (channel_of(status | {"Last_SQL_Error": message}),))
        logged = ErrorLogReading((LogLine(EPOCH + at, ERROR, message),))
        sample = status_sample(at, {"threads_running": 3, "innodb_history_list_length": 900 + at}, sessions=listing)
        yield with_more(sample, replica, logged, look_of_listing(listing, EPOCH + at, 1))


@settings(max_examples=25)
@given(statements(), messages)
def test_recordings_and_what_is_made_of_one_that_kept_them(sql, message):
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr(entries, "_SEGMENT_TICKS", 5)  # So that the model's state is stored in the middle of it.
        write_recording(masked := Path(folder, "masked"), incident(sql, message))
        write_recording(kept := Path(folder, "kept"), incident(sql, message), keep_literals=True)
        assert not leaks(stored_bytes(masked).decode("latin-1"))
        assert not leaks(written_from(kept) + command("report", kept, "--from", EPOCH + 7).out)
        assert leaks(command("report", kept, "--keep-literals").out.partition("## Blocking tree")[2])


@settings(max_examples=1000)
@given(messages, st.integers(0, 300))
def test_messages_wherever_they_are_cut(message, cut):
    once = masked_message(message)
    assert not leaks(once + masked_message(message[:cut]) + masked_message(once))


@pytest.mark.parametrize(
    "message",
    [
        "Disk is full writing './binlog.000007' (OS errno 28 - No space left on device). Waiting for someone to free "
        "space... Retry in 60 secs. Message reprinted in 600 secs.",
        "mariadbd: Disk is full writing './mysql-bin.000002' (Errcode: 28 \"No space left on device\").",
        "Slave I/O: error connecting to master 'repl@10.0.0.5:3306' - retry-time: 60 maximum-retries: 100000 message: "
        "Can't connect to server on '10.0.0.5' (111 \"Connection refused\"), Internal MariaDB error code: 2003",
        "Slave SQL: Could not execute Update_rows_v1 event on table shop.orders; Can't find record in 'orders', "
        "Error_code: 1032; handler error HA_ERR_KEY_NOT_FOUND; the event's master log binlog.000001, end_log_pos 812",
        "InnoDB: page_cleaner: 1000ms intended loop took 4013ms. The settings might not be optimal. "
        "(flushed=1438 and evicted=0, during the time.)",
        "Error (Duplicate column name 'note') on query. Default database: 'shop'. Query: ...",
        "Error while setting value ? to 'sql_mode'.",
        "InnoDB: Operating system error number 28 in a file operation.",
        "mariadbd: Table './shop/t' is marked as crashed and should be repaired",
        "mariadbd: Table 'shop.gone' doesn't exist",
        "/usr/sbin/mysqld: unknown option '--no-such-thing'.",
        "Event Scheduler: [root@localhost].[shop.nightly] event execution failed.",
    ],
)
def test_the_servers_own_words_and_names_stay(message):
    assert masked_message(message) == message


def test_only_the_value_goes():
    told = "Could not execute Write_rows event on table shop.t; Duplicate entry {} for key 't.mail', Error_code: 1062"
    assert masked_message(told.format("'a@b.org'")) == told.format("?")
    purged = (
        "Got fatal error 1236 from master when reading data from binary log: {}Could not find first log file name{}"
    )
    assert masked_message(purged.format(*"''")) == purged.format(*"()")
    assert "expelled" in masked_message("Plugin group_replication reported: 'Member was expelled from the group'")
    assert masked_message("Error 'Can't DROP 'k'; check that it exists' on query.").startswith("Error (Can't DROP 'k';")
    assert masked_message("unknown variable 'innodb_foo=1'.") == "unknown variable 'innodb_foo=?'"
