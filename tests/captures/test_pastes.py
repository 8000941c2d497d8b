"""Files as people trim and paste them into tickets."""

import pytest

from lab.commands import command, replayed

COLUMNS = ("Id", "User", "Host", "db", "Command", "Time", "State", "Info")
MDL = "Waiting for table metadata lock"
ROWS = [
    (20, "report", "web:1", "shop", "Query", 400, "Sending data", "SELECT COUNT(*) FROM t"),
    (21, "dba", "web:2", "shop", "Query", 90, MDL, "ALTER TABLE t ADD x INT"),
    *((n, "app", "web:3", "shop", "Query", 80, MDL, "SELECT * FROM t") for n in (22, 23, 24)),
]
IOSTAT = "Device r/s rkB/s r_await w/s wkB/s w_await aqu-sz %util\n"


def table(*rows):
    return [f"| {' | '.join(map(str, row))} |" for row in rows]


def tabbed(*rows):
    return ["\t".join(map(str, row)) for row in rows]


def vertical(columns, *rows):
    fields = (zip(columns, row, strict=True) for row in rows)
    return [f"*** {n}. row ***\n" + "\n".join(f"{c:>18}: {v}" for c, v in row) for n, row in enumerate(fields, 1)]


@pytest.fixture
def saved(tmp_path):
    def save(*lines):
        (path := tmp_path / f"{len(list(tmp_path.iterdir()))}.txt").write_text("\n".join(lines) + "\n")
        return path

    return save


def finding_of(*paths):
    return replayed(*paths)[-1]["findings"][0]


LISTS = {
    "without a heading": table(*ROWS),
    "some columns": table(("id", "time", "state", "info"), *((row[0], *row[5:]) for row in ROWS)),
    "an expression": table((*COLUMNS[:-1], "LEFT(info, 50)"), *ROWS),
    "the sys schema": vertical(("conn_id", *COLUMNS[1:-1], "current_statement"), *ROWS),
}


@pytest.mark.parametrize("form", LISTS)
def test_a_process_list_is_known_by_what_it_holds(saved, form):
    finding = finding_of(saved(*LISTS[form]))
    assert (finding["cause"], finding["threads"], finding["candidates"]) == ("metadata_lock", 4, [20])


@pytest.mark.parametrize("form", [table, tabbed, vertical])
@pytest.mark.parametrize("elision", ["...", "[snip]", "... 80 more\nof the SECRET customer"])
def test_the_rows_after_an_elision_are_read_and_it_is_counted(saved, form, elision):
    *before, last = form(COLUMNS, *ROWS)
    report = command("report", saved(*before, elision, last)).out
    assert "4 connections wait" in report and f"Skipped {len(elision.splitlines())} line" in report
    assert "SECRET" not in report


@pytest.mark.parametrize(
    ("state", "wait"),
    [("query end", "log flush"), ("wsrep in pre-commit stage", "Galera"), ("Sending data", "working")],
)
@pytest.mark.parametrize("age_s", [0, 300])
def test_one_list_shows_a_pile_up_by_its_ages(saved, state, wait, age_s):
    rows = ((n, "app", "web", "shop", "Query", age_s, state, "UPDATE t SET a = 1") for n in range(1, 51))
    (record,) = replayed(saved(*table(COLUMNS, *rows)))
    assert [(f["wait"], f["duration_s"]) for f in record["findings"]] == [(wait, 300)] * bool(age_s)


@pytest.mark.parametrize("literal", ["\u2018SECRET\u2019", "'Dear ... WHERE mail='SECRET@example.com'"])
def test_a_literal_whose_quotes_were_spoilt_is_masked(saved, literal):
    rows = ((*row[:-1], f"UPDATE t SET note={literal}") for row in ROWS)
    report = command("report", saved(*table(COLUMNS, *rows))).out
    assert "UPDATE t SET note" in report and "SECRET" not in report


def test_a_status_alone_gets_nobody_ended(saved):
    def transaction(number, *lines):
        return (
            f"---TRANSACTION {number}, ACTIVE 40 sec",
            *lines[:1],
            f"MariaDB thread id {number}, query id 1 web app",
            *lines[1:],
        )

    locks = "2 lock struct(s), heap size 376, 1 row lock(s)"
    waits = (
        f"LOCK WAIT {locks}",
        "UPDATE t SET a = 1",
        "------- TRX HAS BEEN WAITING 30 SEC FOR THIS LOCK TO BE GRANTED:",
    )
    lines = (
        "LIST OF TRANSACTIONS FOR EACH SESSION:",
        *transaction(5, *waits),
        *transaction(7, locks),
        "[the rest is cut]",
    )
    finding = finding_of(saved(*lines))
    assert (finding["cause"], finding["candidates"], finding["kill"]) == ("row_lock", [7], None)


def test_an_error_logs_long_waits_are_of_one_moment(saved):
    wait = (
        "2019-03-01T10:00:00.123456Z 0 [Warning] InnoDB: A long semaphore wait:\n"
        "--Thread {} has waited at btr0sea.ic line 128 for 241.00 seconds the semaphore:\n"
        "S-lock on RW-latch at 0x2b8 created in file btr0sea.cc line 195"
    )
    (record,) = replayed(saved(*map(wait.format, range(5))))
    assert record["findings"][0]["threads"] == 5


def status(uptime, questions, running):
    return tabbed(
        ("Variable_name", "Value"), ("Questions", questions), ("Threads_running", running), ("Uptime", uptime)
    )


def test_two_copies_of_the_status_give_rates_from_one_file_or_two_or_as_differences(saved):
    first, second = status(700, 1000, 9), status(703, 1300, 7)
    for paths in ([saved(*first, *second)], [saved(*first), saved(*second)], [saved(*first, *status(3, 300, -2))]):
        server = replayed(*paths)[-1]["server"]
        assert (server["qps"], server["running"]) == (pytest.approx(100, abs=1), 6)


def test_the_clients_error_is_told(saved):
    path = saved("ERROR 1040 (HY000): Too many connections", IOSTAT + "sda 1 4 1 0 0 0 0.5 9")
    assert "The client got ERROR 1040" in command("report", path).out


@pytest.mark.parametrize(
    ("device", "before", "is_hung"), [("sda", 0, True), ("nvme0n1", 9, True), ("nvme0n1", 0, False)]
)
def test_a_busy_device_that_completes_nothing_is_hung(saved, device, before, is_hung):
    rows = (f"{device} {before} 4 1 0 0 0 0.5 9", *[f"{device} 0 0 0 0 0 0 140 100"] * 3)
    records = replayed(saved(IOSTAT, *rows))  # As grep leaves them, under one heading.
    assert len(records) == 4 and [f["cause"] for f in records[-1]["findings"]] == ["disk_hung"] * is_hung


def test_the_means_of_sar_are_read_where_there_is_nothing_else(saved):
    path = saved("Average: DEV tps rkB/s wkB/s aqu-sz await %util", "Average: sda 300.00 8.00 8.00 60.00 200.00 100.00")
    assert replayed(path)[0]["disks"][0]["queue"] == 60


def test_aggregated_rows_may_have_spaces_in_their_names(saved):
    path = saved(
        "  30 malloc,operator new,main", "  20 wait,std::map<int, int>::find,main", "   3 threads are idle, too"
    )
    (sweep,) = command("pmp", path, "--format", "json").records
    assert [(thread["count"], len(thread["frames"])) for thread in sweep["threads"]] == [(30, 3), (20, 3)]
