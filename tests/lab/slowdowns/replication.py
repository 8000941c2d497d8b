"""Slowdowns of replicas and clusters."""

import subprocess

from ..cgroups import cgroup
from ..clients import USUAL
from ..needs import until
from ..networks import host
from ..programs import running
from ..replicas import cluster, group_member, replicating
from ..servers import redo_options
from .staging import MARIADB, MYSQL, slowdown


def replica_of(lab, *options, has_shop=True, wrapper=()):
    """dbtop watches the replica, which applies the shop's writes. The source is returned."""
    source, replica = lab.keep(replicating(lab.flavour, *options, has_shop=has_shop, wrapper=wrapper))
    lab.adopt(source)
    caught_up(source, replica)
    lab.source, lab.server = source, replica
    if has_shop:
        lab.open_shop(source)
    return source


def caught_up(source, replica):
    source.sql("DROP DATABASE replicated", "CREATE DATABASE IF NOT EXISTS applied")
    until(lambda: replica.sql("SHOW DATABASES LIKE 'applied'"), "the replica to catch up", 60)
    source.sql("DROP DATABASE applied", "CREATE DATABASE replicated")
    until(lambda: not replica.sql("SHOW DATABASES LIKE 'applied'"), "the replica to catch up")


@slowdown("replica_no_key", "behind", says="primary key")
def keyless_table(lab):
    source = replica_of(lab)
    source.session(
        "CREATE TABLE heap SELECT k % 2 AS k, c FROM sbtest1 WHERE id <= 60000", "ALTER TABLE heap ADD KEY (k)"
    )
    caught_up(source, lab.server)
    lab.clients(rate=5, server=source)
    lab.clients(USUAL[:1])
    yield
    source.session("DELETE FROM heap ORDER BY c LIMIT 30000")
    yield


@slowdown("row_lock", "behind", says="replica|applier", object="sbtest.t")
def blocked_applier(lab):
    source = replica_of(lab, "--innodb-lock-wait-timeout=600")
    lab.clients(("UPDATE t SET v = v + 1 WHERE id = {n}",), rate=5, server=source)
    yield
    lab.holder("BEGIN", "SELECT v FROM t WHERE id = 1 FOR UPDATE")
    yield


@slowdown("global_lock", "behind", says="replica|applier")
def locked_applier(lab):
    source = replica_of(lab)
    lab.clients(rate=5, server=source)
    yield
    lab.holder("FLUSH TABLES WITH READ LOCK")
    yield


@slowdown("replica_stopped", "stopped", says="1062")
def duplicate_key(lab):
    source = replica_of(lab)
    lab.server.session("INSERT INTO t VALUES (9999, 1, 1, 'a secret')")
    lab.clients(rate=5, server=source)
    lab.clients(USUAL[:1])
    yield
    source.session("INSERT INTO t VALUES (9999, 1, 1, 'a secret')")
    yield


@slowdown("flow_control", "Galera", flavours=MARIADB, says="other node|another node")
def flow_control(lab):
    logs = lab.disk(300)
    first, _ = lab.keep(cluster(lab.flavour, f"--log-bin={logs.mount}/binlog", "--log-slave-updates", has_shop=True))
    lab.open_shop(lab.adopt(first))
    lab.clients()
    yield
    lab.keep(logs.frozen())
    yield


@slowdown("flow_control", None, flavours=MYSQL, says=r"as 127.0.0.1:\d+ lags")
def group_flow_control(lab):
    threshold = "--group-replication-flow-control-applier-threshold=50"
    first = lab.keep(group_member(lab.flavour, threshold, has_shop=True))
    second = lab.keep(group_member(lab.flavour, threshold, seed=first.group_address, has_shop=True))
    lab.open_shop(lab.adopt(first))
    lab.clients()
    yield
    second.session("FLUSH TABLES WITH READ LOCK")
    yield


def _one_applier(lab):
    return () if lab.flavour.startswith("mariadb") else ("--replica-parallel-workers=1",)


def _quick_source(lab, *options, **more):
    source = replica_of(lab, *options, **more)
    source.sql("SET GLOBAL innodb_flush_log_at_trx_commit = 2, sync_binlog = 0")
    return source


@slowdown("replica_syncs", "behind", says="one applier syncs.*parallel")
def applier_syncs_each_commit(lab):
    source = _quick_source(lab, *_one_applier(lab), "--log-bin=binlog", "--log-slave-updates", "--sync-binlog=1")
    # A real source has cores of its own, and would not keep the applier waiting for one.
    (lab.keep(cgroup("cpu", source.process.pid)) / "cpu.shares").write_text("50")
    yield
    lab.keep(
        running(
            *source.sysbench_command("oltp_update_non_index", 4, "--time=900", "--rate=4000"),
            "run",
            stdout=subprocess.DEVNULL,
        )
    )
    yield


@slowdown("replica_busy", "behind", says="one applier is always busy.*parallel")
def applier_is_too_slow(lab):
    """The replica has indexes of its own to keep up."""
    source = _quick_source(
        lab, *_one_applier(lab), "--innodb-flush-log-at-trx-commit=2", *redo_options(lab.flavour, 1024)
    )
    lab.server.session(f"ALTER TABLE t {', '.join(f'ADD KEY (v, pad({n}))' for n in range(10, 50))}")
    yield
    lab.clients(("UPDATE t SET v = v + 1 WHERE id BETWEEN {id} AND {id} + 100",), count=2, rate=60, server=source)
    yield


@slowdown("replica_large_transaction", "behind", says="small batches")
def large_transaction(lab):
    source = _quick_source(lab, "--innodb-flush-log-at-trx-commit=2", *redo_options(lab.flavour, 2048))
    lab.server.session(f"ALTER TABLE t {', '.join(f'ADD KEY (v, pad({n}))' for n in range(10, 50))}")
    yield
    source.session("BEGIN", *["UPDATE t SET v = v + 1"] * 60, "COMMIT")
    yield


@slowdown("replica_ddl", "behind", says="ALTER TABLE", insight="replica_ddl")
def replicated_alter(lab):
    """The replica's copy of the table is the larger, so that the lab need not wait as long for the source."""
    source = _quick_source(lab, *redo_options(lab.flavour, 2048))
    source.session("CREATE TABLE wide (id INT PRIMARY KEY, k INT, c CHAR(120))")
    caught_up(source, lab.server)
    lab.server.session("INSERT INTO wide SELECT id, k, c FROM sbtest1")
    yield
    source.session(f"ALTER TABLE wide {', '.join(f'ADD KEY (c({n}), k)' for n in range(10, 60))}")
    yield


@slowdown("replica_receiver", "behind", says="late", needs_past=True)
def receiver_is_behind(lab):
    box = lab.keep(host())
    source = _quick_source(lab, "--innodb-flush-log-at-trx-commit=2", wrapper=box.wrapper)
    lab.clients(("UPDATE t SET v = v + 1 WHERE id BETWEEN {id} AND {id} + 100",), count=2, rate=30, server=source)
    yield
    box.limit("2mbit", "lo")
    yield


@slowdown(None)
def delayed_replica(lab):
    replica_of(lab)
    word, change = (
        ("SLAVE", "MASTER TO MASTER") if lab.server.is_mariadb else ("REPLICA", "REPLICATION SOURCE TO SOURCE")
    )
    lab.server.sql(f"STOP {word}", f"CHANGE {change}_DELAY = 3600", f"START {word}")
    yield
    yield
