"""A statement's calls, time and rows, held against the clients' own timings where they are hard to get."""

import itertools

import pytest

from lab.builds import MAIN_FLAVOURS
from lab.clients import Clients
from lab.matrix import always_on
from lab.needs import until
from lab.programs import records
from lab.servers import Server
from lab.shop.figures import CONDITIONS, HEAVY_ROWS, against_clients, conditioned
from lab.shop.schema import columns
from lab.shop.traffic import open_shop

QUICK = {("full_table", "mysql-8.4")}
CASES = [
    pytest.param(name, flavour, marks=() if (name, flavour) in QUICK else pytest.mark.matrix)
    for name, flavour in (*((name, "mysql-8.4") for name in CONDITIONS), ("calm", "mariadb"), ("busy", "mariadb"))
]


@pytest.mark.parametrize(("name", "flavour"), CASES)
def test_the_leading_statement_has_its_figures(name, flavour):
    is_counted = flavour != "mariadb" and name != "prepared_for_each_call"
    with conditioned(name, flavour) as (server, shop):
        compared = against_clients(server, shop, seconds=8 if is_counted else 12)
    _, calls_per_s, latency_ms, row = next(each for each in compared if "SUM(total)" in each[0])
    assert row["estimated"] or is_counted
    # The rates of timed calls rest on a few dozen samples, and a client's own time includes its wait for a core.
    factor = (2 if row["estimated"] else 1.25) if is_counted else 4
    for found, truth in ((row["calls_per_s"], calls_per_s), (row["latency_ms"], latency_ms)):
        assert 1 / factor <= found / truth <= factor, row
    if is_counted:
        assert row["rows_examined"] == pytest.approx(HEAVY_ROWS, rel=0.01)


@pytest.mark.matrix
def test_a_procedure_as_a_whole_and_a_statement_in_each_schema():
    nap = "SELECT SLEEP(0.02) FROM ledger LIMIT {}"
    with Server("mysql-8.4", has_shop=True) as server, open_shop(server, scale=0.2) as shop:
        server.sql(
            "CREATE PROCEDURE shop.nap() SELECT SLEEP(0.01) AS inside FROM ledger LIMIT 5",
            "CREATE TABLE sbtest.ledger SELECT * FROM shop.ledger",
        )
        shop.clients(("CALL nap()",), 1, 0, "jobs")
        shop.clients((nap.format(1),), 1, 0, "jobs")
        shop.clients((nap.format(4),), 1, 0, "root", database="sbtest")
        (profile,) = records("profile", *server.flags, "--seconds=5", "--by=procedure")
        (by_schema,) = records("profile", *server.flags, "--seconds=4", "--by=statement,schema")
    (whole,) = (row for row in profile["rows"] if row["procedure"] == "shop.nap")
    assert whole["latency_ms"] >= 50 and whole["rows_examined"] == 5 and not whole["estimated"]
    rows = (row for row in by_schema["rows"] if row["statement"] == "SELECT SLEEP(?) FROM ledger LIMIT ?")
    assert {row["schema"]: row["rows_examined"] for row in rows} == {"shop": 1, "sbtest": 4}


@pytest.mark.parametrize("flavour", always_on(among=MAIN_FLAVOURS))
def test_long_texts_are_told_apart_as_far_as_the_server_shows_them(flavour):
    """One pair passes the length of MySQL's digest, and the other that of its process list too."""
    short_names = ", ".join(["o.id"] * 90)
    texts = [
        f"SELECT {listed} FROM {table} WHERE {column} = 1 AND SLEEP(0.05) = 0 LIMIT 1"
        for listed, table in (
            (short_names, "orders o"),
            (f"{columns('products', aliased=True)}, {short_names}", "products, orders o"),
        )
        for column in ("o.id", "o.customer_id")
    ]
    with Server(flavour, has_shop=True) as server, open_shop(server, scale=0.01) as shop:
        for text in texts:
            shop.clients((text, 0.05), 1, 0, "jobs")
        (profile,) = records("profile", *server.flags, "--seconds=4", "--by=statement")
    rows = [row for row in profile["rows"] if row["load"] > 0.2]
    apart = sorted(row["statement"].partition(" WHERE ")[2][:5] for row in rows if not row["may_be_several"])
    assert apart == sorted(["o.cus", "o.id "] * (2 if flavour == "mariadb" else 1))
    assert len(rows) == (4 if flavour == "mariadb" else 3) and all(row["latency_ms"] > 15 for row in rows)


@pytest.mark.parametrize("flavour", always_on("mysql-8.4"))
def test_the_tail_and_the_totals_of_a_statement(flavour):
    """One call in eight sleeps 80 ms, and the others 5. The server's histograms count them, and else a sample does."""
    naps = itertools.cycle([0.005] * 7 + [0.08])
    consumers = (f"--performance-schema-consumer-events-statements-{name}=ON" for name in ("current", "history"))
    with Server(flavour, "--performance-schema=ON", *consumers) as server:
        clients = Clients(server, lambda: (f"SELECT SLEEP({next(naps)}) AS nap",), 6, 0, user="root")
        (profile,) = records("profile", *server.flags, "--seconds=4", "--sort=p95_ms")
        clients.stop()
        until(lambda: len(server.sql("SELECT 1 FROM information_schema.PROCESSLIST WHERE DB = 'sbtest'")) == 0, "rest")
        (totals,) = records("profile", *server.flags, "--since-start", "--search=nap")
        digests = "performance_schema.events_statements_summary_by_digest"
        ((counted,),) = server.sql(f"SELECT SUM(COUNT_STAR) FROM {digests} WHERE DIGEST_TEXT LIKE '%AS `nap`%'")
    times = sorted(1000 * (ended - began) for _, began, ended in clients.calls)
    row, (total,) = profile["rows"][0], totals["rows"]
    assert row["p95_ms"] == pytest.approx(times[len(times) * 95 // 100], rel=0.25), row
    # The server adds to a digest's counters without a lock, and so can lose a call.
    assert total["calls"] == int(counted) == pytest.approx(len(times), rel=0.005)
    assert 1000 * total["total_s"] == pytest.approx(sum(times), rel=0.25)
