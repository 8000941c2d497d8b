"""Slowdowns from public post-mortems and bug reports. Most have no cause of their own."""

import contextlib
import random
from functools import partial

import pymysql

from ..clients import USUAL
from ..needs import until
from ..pileups import send
from ..servers import run_sql
from .replication import replica_of
from .staging import MARIADB, MYSQL, slowdown


@slowdown("unknown|recurring_hiccups", "acl cache", flavours=MYSQL, says="FLUSH privileges")
def privilege_reloads(lab):
    """https://github.com/percona/percona-server/pull/4004"""
    lab.serve()
    users = ", ".join(f"tenant{n}@localhost" for n in range(200))
    admin = lab.holder(
        f"CREATE USER {users}, narrow@localhost",
        "GRANT SELECT, UPDATE ON sbtest.t TO narrow@localhost",
        "INSERT INTO mysql.tables_priv (Host, Db, User, Table_name, Table_priv) "
        "SELECT 'localhost', 'tenant', CONCAT('tenant', id % 200), CONCAT('t', id), 'Select' FROM sbtest1",
    )
    lab.clients(user="narrow")
    yield
    lab.repeat(partial(run_sql, admin, "FLUSH PRIVILEGES"), 0.01)
    yield


@slowdown("unknown|recurring_hiccups", "mutex|latch", flavours=MYSQL, says="data_locks")
def lock_table_scan(lab):
    """https://bugs.mysql.com/bug.php?id=111082"""
    server = lab.serve()
    scan, lock = "SELECT COUNT(*) FROM performance_schema.data_locks", "SELECT COUNT(pad) FROM {} FOR UPDATE".format
    locker = server.session("BEGIN", lock("sbtest2"))  # Only one, as the scan lets go between transactions.
    for number in range(int(lab.times_for(0.8, scan))):
        lab.table(f"locked{number}", 200_000)
        run_sql(locker, lock(f"locked{number}"))
    lab.clients()
    monitor = lab.holder()
    yield
    lab.repeat(partial(run_sql, monitor, scan), 0.01)
    yield


@slowdown("unknown", "mutex|group commit|does not answer", flavours=MARIADB, says="(?i)binlog events")
def binlog_reader(lab):
    """https://bugs.mysql.com/bug.php?id=76618"""
    server = lab.serve("--log-bin=binlog", "--binlog-format=ROW", "--net-write-timeout=600")
    server.session("CREATE TABLE copy SELECT * FROM sbtest1", *["UPDATE t SET v = v + 1 WHERE id = 1"] * 3000)
    lab.clients()
    reader = lab.holder()
    yield
    send(reader, "SHOW BINLOG EVENTS")
    yield


@slowdown("row_lock", "lock", flavours=MARIADB, says="AUTO_INCREMENT", object="sbtest.audit")
def audit_trigger(lab):
    """https://dba.stackexchange.com/questions/189804"""
    server = lab.serve()
    server.session(
        "CREATE TABLE audit (id BIGINT AUTO_INCREMENT PRIMARY KEY, ref INT)",
        "CREATE TRIGGER audited AFTER UPDATE ON t FOR EACH ROW INSERT INTO audit (ref) VALUES (NEW.id)",
    )
    lab.clients()
    yield
    lab.culprit = server.background("INSERT INTO audit (ref) SELECT id + SLEEP(0.05) FROM sbtest1").thread_id()
    yield


@slowdown("unknown", "fail", says="1264|fail")
def key_overflow(lab):
    """https://github.blog/2021-06-02-github-availability-report-may-2021/"""
    server = lab.serve()
    server.session(
        "CREATE TABLE token (id BIGINT AUTO_INCREMENT PRIMARY KEY)", "CREATE TABLE scope (token INT NOT NULL)"
    )
    writes = ("INSERT INTO token VALUES ()", "INSERT INTO scope VALUES (LAST_INSERT_ID())")
    lab.clients(("BEGIN", USUAL[1], *writes, "COMMIT"), on_error="ROLLBACK")
    yield
    server.session("INSERT INTO token VALUES (2147483647)")
    yield


@slowdown("unknown", "fail", says="read_only", needs_past=True)
def read_only(lab):
    """https://wikitech.wikimedia.org/wiki/Incidents/2020-05-28_commons_read-only"""
    server = lab.serve()
    lab.clients()
    yield
    server.sql("SET GLOBAL read_only = ON")
    yield


@slowdown("statement_limit", None, says="1461|max_prepared_stmt_count")
def leaked_statements(lab):
    """https://github.com/beego/beego/pull/3825"""
    server = lab.serve("--max-prepared-stmt-count=2000")
    leaker = server.session()
    lab.clients(("PREPARE s FROM 'UPDATE t SET v = v + 1 WHERE id = {id}'", "EXECUTE s", "DEALLOCATE PREPARE s"))
    yield
    for number in range(4000):
        with contextlib.suppress(pymysql.Error):
            run_sql(leaker, f"PREPARE leak{number} FROM 'SELECT 1'")
    yield


@slowdown("cpu_saturated", "CPU", flavours=MYSQL, says="statistics|best_extension|best_access_path")
def endless_planning(lab):
    """https://www.pixelite.co.nz/article/when-is-too-many-joins-a-tuning-story-for-mysql-with-drupal/"""
    server = lab.serve("--optimizer-prune-level=0")
    server.session("CREATE TABLE f (entity INT, v INT, KEY (entity)) SELECT id AS entity, k AS v FROM t LIMIT 200")
    joins = " ".join(f"JOIN f f{n} ON f{n}.entity = f1.entity" for n in range(2, 10))
    steps = list(USUAL)
    lab.clients(steps)
    yield
    steps[0] = f"SELECT f1.v FROM f f1 {joins} WHERE f1.v = {{id}} LIMIT 1"
    yield


@slowdown("unknown|cpu_saturated", "", flavours=MYSQL, says="(?i)opening tables.*table_open_cache", needs_past=True)
def small_table_cache(lab):
    """https://www.percona.com/blog/2006/11/21/opening-tables-scalability/"""
    server = lab.serve("--table-open-cache-instances=1")

    def slow_to_open(table, lines):
        lab.table(table)
        body = "SET @x = CONCAT(OLD.pad, 'x');" * lines
        server.session(f"CREATE TRIGGER of_{table} BEFORE DELETE ON {table} FOR EACH ROW BEGIN {body} END").close()

    slow_to_open("trial", 2000)
    lines = round(2000 * lab.times_for(0.01, "FLUSH TABLES trial", "UPDATE trial SET v = 0 WHERE id = 0"))
    for number in range(40):
        slow_to_open(f"t{number}", lines)
    load = lab.clients(lambda: [step.replace("{table}", f"t{random.randrange(40)}") for step in USUAL])
    until(lambda: len(load.turns) > 800, "every table to be open", 60)
    yield
    server.sql("SET GLOBAL table_open_cache = 4")
    yield


@slowdown("disk_full", None, flavours=MARIADB, says=r"\(tmp\) is full")
def full_tmpdir(lab):
    """https://www.percona.com/?p=3710"""
    tmp = lab.disk(64)
    server = lab.serve("--log-bin=binlog", "--binlog-format=ROW", f"--tmpdir={tmp.mount}")
    server.session("CREATE TABLE blobs (id INT AUTO_INCREMENT PRIMARY KEY, b LONGBLOB)")
    lab.clients(("INSERT INTO blobs (b) VALUES (REPEAT('x', 100000))",), rate=2, reconnects=True)
    yield
    for size in (4 << 20, 1 << 18, 50_000):
        with contextlib.suppress(pymysql.Error):
            for _ in range(40):
                server.session("BEGIN", f"INSERT INTO blobs (b) VALUES (REPEAT('x', {size}))")
    yield


@slowdown("metadata_lock", "metadata lock", flavours=MYSQL, object="old")
def dropped_database(lab):
    """https://bugs.mysql.com/bug.php?id=116323, in the form in which clients log in to that database."""
    server = lab.serve()
    server.sql("CREATE DATABASE old", "CREATE TABLE old.a (id INT)", "GRANT ALL ON old.* TO app@localhost")
    lab.clients(("USE old", "USE sbtest", *USUAL), reconnects=True)
    yield
    lab.holder("BEGIN", "SELECT * FROM old.a")
    server.background("DROP DATABASE old")
    yield


@slowdown("unknown", "gtid", flavours=MARIADB, says="master_gtid_wait")
def awaited_position(lab):
    """https://wikitech.wikimedia.org/wiki/Incidents/2018-02-29_Train-1.31.0-wmf.27"""
    source = replica_of(lab)
    lab.clients(rate=5, server=source)
    position = [""]

    def follow():
        ((position[0],),) = source.sql("SELECT @@gtid_binlog_pos")

    follow()
    lab.repeat(follow, 0.05)
    lab.clients(lambda: (f"SELECT MASTER_GTID_WAIT('{position[0]}', 10)", USUAL[0]))
    yield
    lab.server.sql("STOP SLAVE", "CHANGE MASTER TO MASTER_DELAY = 5", "START SLAVE")
    yield
