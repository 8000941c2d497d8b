"""Which files and tables the I/O goes to."""

import contextlib

import pytest

from dbtop.model.disks.files import table_of
from lab.matrix import MARIADB_FIRST
from lab.slowdowns.staging import Lab
from lab.watching import watching


@pytest.mark.parametrize(
    ("path", "table"),
    [
        ("/var/lib/mysql/shop/orders.ibd", "shop.orders"),
        ("./my@002dshop/log#p#p2026.ibd", "my-shop.log"),
        ("/data/shop/old#P#p1#SP#s0.MYI", "shop.old"),
        ("/data/shop/#sql-ib1070-3.ibd", None),
        ("/data/#innodb_redo/#ib_redo7", None),
        ("/data/mysql.ibd", None),
    ],
)
def test_a_file_names_its_table(path, table):
    assert table_of(path) == table


@pytest.mark.parametrize("flavour", MARIADB_FIRST)
def test_the_table_that_is_read_from_disk_leads(flavour):
    with contextlib.ExitStack() as undo:
        lab = Lab(flavour, undo)
        server = lab.serve("--innodb-buffer-pool-size=8M", "--loose-innodb-buffer-pool-chunk-size=1M")
        lab.clients(("SELECT MAX(c) FROM sbtest2 WHERE k BETWEEN 30 * {id} AND 30 * {id} + 200",), count=3, rate=0)
        with watching(*server.flags) as watcher:
            # The shop reads from disk too, and the first few samples may catch only that.
            settled = watcher.first(lambda r: r["files"], "files")["time"] + 2.5
            record = watcher.first(
                lambda r: r["time"] > settled and r["files"] and (server.is_mariadb or r["files"][0]["reads_per_s"]),
                "the files' reads",
            )
    file, rate = record["files"][0], next(disk["read_bytes_per_s"] for disk in record["disks"] if disk["roles"])
    assert (file["table"], file["load"] > 0) == ("sbtest.sbtest2", True)
    assert file["read_bytes_per_s"] == (None if server.is_mariadb else pytest.approx(rate, rel=0.5))
