"""Slowdowns inside the server."""

import contextlib
import threading
from functools import partial

import pymysql

from ..clients import USUAL
from ..servers import run_sql
from .staging import MARIADB, MYSQL, slowdown


@slowdown("full_scan", "CPU", statement="SELECT v FROM orders WHERE k = ?", object="sbtest.orders")
def dropped_index(lab):
    server = lab.serve()
    lab.table("orders", rows=200_000)
    lab.clients(("SELECT v FROM orders WHERE k = {id}",), count=16)
    yield
    server.sql("ALTER TABLE sbtest.orders DROP INDEX k")
    yield


@slowdown("unknown|full_scan", "CPU", needs_past=True)
def dearer_calls(lab):
    """Mild, and with cores to spare: the same clients send the same statement as often."""
    lab.serve()
    summary = "SELECT SUM(k), MAX(c) FROM sbtest2 WHERE id BETWEEN 1 AND {}".format
    rows, many = [100], round(50_000 * lab.times_for(0.035, summary(50_000)))
    lab.clients(lambda: (summary(rows[0]),), count=8, rate=4)
    yield
    rows[0] = many
    yield


@slowdown("tmp_tables", "CPU", says="tmp_table_size", needs_past=True)
def disk_tables(lab):
    server = lab.serve()
    size = [64 << 20]
    server.session("DROP TABLE t")
    lab.table("t", 50_000)
    grouped = "SELECT pad, COUNT(*) FROM t WHERE id <= {} GROUP BY pad LIMIT 1".format
    report = grouped(round(5000 * lab.times_for(0.02, "SET tmp_table_size = 100000", grouped(5000))))
    lab.clients(lambda: (f"SET tmp_table_size = {size[0]}", report), count=6, rate=12)
    yield
    size[0] = 100_000
    server.sql("SET GLOBAL tmp_table_size = 100000")
    yield


@slowdown("old_snapshot", "CPU", statement="SELECT id FROM queue ORDER BY id LIMIT ?", needs_past=True)
def old_snapshot(lab):
    server = lab.serve()
    filler = server.session("CREATE TABLE queue (id INT AUTO_INCREMENT PRIMARY KEY, v INT)")
    lab.clients(
        (
            "INSERT INTO queue (v) VALUES ({n})",
            "SELECT id FROM queue ORDER BY id LIMIT 1",
            "DELETE FROM queue WHERE id = LAST_INSERT_ID()",
        )
    )
    yield
    lab.holder("START TRANSACTION WITH CONSISTENT SNAPSHOT")
    fill = [
        f"INSERT INTO queue (id, v) SELECT -id - {n * 200_000}, 0 FROM sbtest1"
        for n in range(3 if server.is_mariadb else 1)
    ]
    lab.other_root = filler.thread_id()  # Its DELETE locks the gap that the clients insert into.
    run_sql(filler, *fill, "DELETE FROM queue WHERE id < 0")
    yield


@slowdown("thread_concurrency", "concurrency", flavours=MYSQL, says="innodb_thread_concurrency")
def thread_concurrency(lab):
    server = lab.serve("--innodb-thread-concurrency=2")
    lab.clients()
    yield
    for _ in range(2):
        server.background("SELECT SUM(SLEEP(0.2)) FROM sbtest1")
    yield


@slowdown("thread_pool", "does not answer", flavours=MARIADB, says="thread_pool_max_threads")
def thread_pool(lab):
    server = lab.serve("--thread-handling=pool-of-threads", "--thread-pool-size=1", "--thread-pool-max-threads=6")
    lab.clients()
    reports = [server.session() for _ in range(8)]
    yield
    for connection in reports:
        server.background("SELECT SUM(SLEEP(0.2)) FROM sbtest1", connection=connection)
    yield


@slowdown("query_cache", "query cache", flavours=MARIADB, says="query_cache", needs_past=True)
def query_cache(lab):
    server = lab.serve("--query-cache-type=1", "--query-cache-size=256M")
    filler = server.session()
    for start in range(0, 120_000, 200):
        run_sql(filler, *(f"SELECT c FROM sbtest2 WHERE id = {start + n}" for n in range(200)))
    lab.clients()
    yield
    for _ in range(8):
        lab.repeat(partial(run_sql, server.session(), "FLUSH QUERY CACHE"), 0.001)
    yield


@slowdown("redo_consumer", "redo|log flush", flavours=MYSQL, says="consumer")
def redo_consumer(lab):
    server = lab.serve("--innodb-redo-log-capacity=16M")
    lab.clients()
    server.session("SELECT innodb_redo_log_consumer_register()")
    yield
    server.background("UPDATE sbtest1 SET pad = MD5(RAND())")
    lab.await_stall()
    yield


@slowdown("fs_frozen", "mutex|frozen", says="fsfreeze -u /tmp/dbtop-mount")
def general_log(lab):
    logs = lab.disk(300)
    lab.serve("--general-log", f"--general-log-file={logs.mount}/general.log")
    lab.clients()
    yield
    lab.keep(logs.frozen())
    yield


@slowdown("login_delay", "login delay", flavours=MYSQL, says="connection_control")
def login_delay(lab):
    delay = ["--connection-control-failed-connections-threshold=1", "--connection-control-min-connection-delay=600000"]
    server = lab.serve("--plugin-load-add=connection_control.so", *delay)
    lab.clients(USUAL[:1], count=2)
    yield

    def log_in():
        with contextlib.suppress(pymysql.Error):
            server.connect("app", password="stale")

    log_in()
    for _ in range(30):
        threading.Thread(target=log_in, daemon=True).start()
    yield
