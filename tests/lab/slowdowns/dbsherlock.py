"""The ten classes of anomaly of DBSherlock (Yoon, Niu and Mozafari, SIGMOD 2016), each on TPC-C."""

import subprocess

from ..builds import program
from ..clients import Clients
from ..disks import fio_command
from ..networks import host
from ..outside import tpcc
from ..programs import running
from ..servers import redo_options
from .jobs import again_and_again, dump_command
from .on_outside import outside, start
from .resources import compressors
from .staging import MARIADB, MYSQL


def _more_clients(lab, steps, count):
    clients = Clients(lab.server, steps, count, 0, user="root", database="tpcc", on_error="ROLLBACK")
    lab.later(clients.stop)


@outside(MYSQL, "full_scan", statement="SELECT .* FROM order_line JOIN item.*", is_cold_an_insight=True)
def sherlock_poorly_written_query(lab):
    start(lab, tpcc)
    yield
    _more_clients(lab, ("SELECT SUM(i_price) FROM order_line JOIN item ON i_id = ol_i_id WHERE ol_amount = {id}",), 4)
    yield


@outside(MYSQL, "new_indexes", "40 more indexes", needs_past=True)
def sherlock_poor_physical_design(lab):
    """Needless indexes, on a table that each order writes to. They are built beforehand, on a copy."""
    keys = ", ".join(f"ADD KEY (s_quantity, s_ytd, s_data({n}))" for n in range(10, 50))
    start(
        lab,
        tpcc,
        prepare=["CREATE TABLE copy LIKE stock", "INSERT INTO copy SELECT * FROM stock", f"ALTER TABLE copy {keys}"],
    )
    yield
    lab.server.sql("RENAME TABLE tpcc.stock TO tpcc.old, tpcc.copy TO tpcc.stock")
    yield


@outside(MARIADB, "hot_row|cpu_saturated", "spike of clients", needs_past=True)
def sherlock_workload_spike(lab):
    application = start(lab, tpcc)
    yield
    lab.keep(application.more(128))
    yield


@outside(MYSQL, "disk_saturated", r"fio \(pid")
def sherlock_io_saturation(lab):
    start(lab, tpcc)
    yield
    load = fio_command(lab.server.folder / "load", 256, "--bs=512k", "--numjobs=2", mode="randwrite", size="1G")
    lab.keep(running(*load))
    yield


@outside(MARIADB, "cpu_saturated", r"xz \(pid", insight="cpu_saturated")
def sherlock_cpu_saturation(lab):
    start(lab, tpcc)
    yield
    compressors(lab, 24)
    yield


@outside(MYSQL, "network_congestion", "congested", has_passing_holders=True)
def sherlock_network_congestion(lab):
    box = lab.keep(host())
    lab.keep(box.entered())
    start(lab, tpcc, clients=8)
    yield
    box.limit("100kbit", "lo")
    yield


@outside(MYSQL, "heavy_job", object="mysqldump", insight="heavy_job")
def sherlock_backup(lab):
    start(lab, tpcc, clients=4)
    yield
    for _ in range(4):
        again_and_again(lab, *dump_command(lab.server, "tpcc"))
    yield


@outside(MARIADB, "heavy_job", object="A restore or bulk load", insight="heavy_job")
def sherlock_restore(lab):
    start(lab, tpcc, *redo_options(lab.flavour, 4096), clients=4)
    with (dump := lab.server.folder / "dump.sql").open("w") as file:
        subprocess.run(dump_command(lab.server, "tpcc", "order_line", "stock"), stdout=file, check=True)
    client = (program(lab.flavour, "mysql"), "--no-defaults", "-uroot", "-S", lab.server.socket)
    yield
    for n in range(4):
        lab.server.sql(f"CREATE DATABASE restored{n}")
        again_and_again(lab, *client, f"restored{n}", "-e", f"source {dump}")
    yield


@outside(MYSQL, "table_flush|unknown|recurring_hiccups", "FLUSH")
def sherlock_flush(lab):
    start(lab, tpcc, "--log-bin=binlog", clients=4)
    yield
    _more_clients(lab, ("FLUSH LOGS", "FLUSH TABLES"), 1)
    yield


@outside(MARIADB, "hot_row", "UPDATE (warehouse|district)")
def sherlock_lock_contention(lab):
    start(lab, tpcc, clients=4)
    yield
    _more_clients(
        lab, ("BEGIN", "UPDATE district SET d_ytd = d_ytd + 1 WHERE d_w_id = 1 AND d_id = 1", 0.02, "COMMIT"), 12
    )
    yield
