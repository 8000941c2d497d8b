"""Findings and advice that depend on the server's flavour, version or surroundings."""

from types import SimpleNamespace

import pytest

from dbtop.collectors.process.limits import LimitsReader
from dbtop.model.config import Config
from dbtop.model.diagnosis.causes.catalogue import CAUSES
from dbtop.model.diagnosis.facts import Facts
from dbtop.model.diagnosis.symptoms import TopWait
from dbtop.model.limits import MEMORY
from dbtop.model.profile.calls import Calls
from dbtop.model.sample import Filesystem, StorageReading
from dbtop.model.sessions import Session, SessionsReading, Transaction
from dbtop.model.waits import CPU
from lab.cgroups import cgroup
from lab.programs import running
from lab.synthetic import status_sample, ticks_of

CHECKS = {cause.name: cause.check for cause in CAUSES}


def facts_of(settings, counters, **others):
    return Facts(ticks_of([status_sample(at, counters(at), settings, **others) for at in range(3)])[-1], Config())


def with_top_wait(facts, statement=None, **rates):
    lead = TopWait(CPU, statement=statement)
    facts.top_wait_in, facts.now = lambda *_: lead, SimpleNamespace(rates=rates, parts=())
    return facts


@pytest.mark.parametrize(
    ("settings", "port", "limits"),
    [
        ({"version": "10.11.2-MariaDB"}, "extra_port", "tmp_table_size and max_heap_table_size."),
        ({"version": "5.7.44-48"}, "extra_port", "tmp_table_size and max_heap_table_size."),
        ({"version": "8.0.20-11"}, "admin_port", "raise temptable_max_ram."),
        ({"version": "8.4.2"}, "admin_port", "tmp_table_size and temptable_max_ram."),
        ({"version": "8.4.2", "internal_tmp_mem_storage_engine": "MEMORY"}, "admin_port", "and max_heap_table_size."),
    ],
)
def test_variables_are_this_servers(settings, port, limits):
    facts = with_top_wait(facts_of(settings, lambda _: {}), created_tmp_disk_tables=50)
    assert facts.tick.activity.capabilities.admin_port == port
    assert CHECKS["tmp_tables"](facts, {"per_s": 2}).advice.endswith(limits)


@pytest.mark.parametrize(
    ("statement", "is_blamed"),
    [
        ("INSERT INTO stock VALUES (...)", False),
        ("REPLACE INTO stock SET a = ?", False),
        ("COMMIT", False),
        ("SELECT SUM(LENGTH(MD5(c))) FROM stock WHERE c LIKE ?", False),
        ("UPDATE stock SET a = ? WHERE id IN (...)", False),
        ("UPDATE stock SET a = ?, b = ?", False),
        ("UPDATE stock, sold SET stock.a = sold.a WHERE stock.id = sold.id", True),
        ("SELECT a, COUNT(*) FROM stock GROUP BY a", True),
        ("SELECT a FROM stock UNION SELECT a FROM sold", True),
        ("SELECT * FROM INFORMATION_SCHEMA.COLUMNS", True),
        ("SELECT a FROM stock WHERE b = ? ...", True),
        ("INSERT INTO totals SELECT a, SUM(b) FROM stock GROUP BY a", True),
        ("SELECT DISTINCT a FROM stock", True),
    ],
)
def test_temporary_tables_are_not_blamed_on_a_statement_that_needs_none(statement, is_blamed):
    facts = with_top_wait(facts_of({"version": "10.11.2-MariaDB"}, lambda _: {}), statement, created_tmp_disk_tables=4)
    assert (CHECKS["tmp_tables"](facts, {"per_s": 2}) is not None) == is_blamed


def test_connection_controls_component_has_names_of_its_own():
    facts = with_top_wait(facts_of({"version": "9.2.0"}, lambda _: {"component_connection_control_delay_generated": 4}))
    finding = CHECKS["login_delay"](facts, {})
    assert "component_connection_control.failed_" in finding.advice and "performance_schema." in finding.evidence[0]


@pytest.mark.parametrize(
    ("interval", "queue", "node"), [("[ 173, 173 ]", 40, "another"), ("", 20, "another"), ("", 28, "this")]
)
def test_galeras_limit_is_the_nodes_own(interval, queue, node):
    def counters(_):
        return {"wsrep_local_recv_queue": queue, "wsrep_cluster_size": 3}

    facts = facts_of({"version": "8.0.36-28.1", "wsrep_flow_control_interval": interval}, counters)
    assert (
        CHECKS["flow_control"](with_top_wait(facts, wsrep_flow_control_paused_ns=1e9), {"paused_share": 0.3}).object
        == f"{node} node"
    )


@pytest.mark.parametrize("free", [0, 5 << 20])
def test_purging_binary_logs_is_not_called_safe(free):
    space = StorageReading(2, (Filesystem("/logs", "xfs", ("binlog",), (), free, 1 << 30),))
    tick = facts_of({"version": "8.4.2"}, lambda _: {}, space=space).tick
    (finding,) = (*tick.findings, *tick.warnings)
    assert "safe" not in finding.advice and "every replica" in finding.advice and "backup" in finding.advice


@pytest.mark.parametrize(
    ("state", "waited_s", "advice"),
    [
        ("updating", 30, None),
        ("Waiting for table metadata lock", None, None),
        ("altering table", None, "Let connection"),
    ],
)
def test_neither_a_waiter_nor_an_alter_is_told_to_commit(state, waited_s, advice):
    def sample(at):
        session, transaction = (
            Session(7, "app", "h", None, "Query", 30, state, "X"),
            Transaction("1", 7, 30, waited_s, 1, 2),
        )
        listing = SessionsReading(at, (session,), True, (transaction,))
        return status_sample(at, {"innodb_history_list_length": 900 + at}, sessions=listing)

    warnings = ticks_of(map(sample, range(12)))[-1].warnings
    assert [warning.advice[:14] for warning in warnings] == [advice] * bool(advice)


def test_a_timer_that_wraps_gains_what_it_gained():
    assert Calls(12, 1.5) - Calls(10, 2**64 / 1e12 - 2) == Calls(2, pytest.approx(3.5))
    assert Calls(11, 99.9) - Calls(10, 100.0) == Calls(1, 0).with_lone_call()


def test_a_memory_limit_is_hit_where_that_of_memory_and_swap_is_the_same(tmp_path):
    with cgroup("memory") as group, running("sleep", "99") as member:
        for name in ("limit_in_bytes", "memsw.limit_in_bytes"):
            (group / f"memory.{name}").write_text(str(16 << 20))
        (group / "cgroup.procs").write_text(str(member.pid))
        fill = (
            f"echo $$ >{group}/cgroup.procs; exec dd if=/dev/zero of={tmp_path}/f bs=1M count=64 oflag=sync status=none"
        )
        with running("sh", "-c", fill) as writer:
            assert writer.wait(60) == 0
        limits = LimitsReader().read(member.pid).limits
        assert next(limit for limit in limits if limit.kind == MEMORY and str(group) in limit.file).totals["hits"]
