"""Records the demo: MySQL 8.4 through five stalls and a hiccup. Run as root, after scripts/test has set up the lab.

It runs in namespaces of its own, so that no name or path of this machine gets into the recording.
"""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from lab import servers  # noqa: E402
from lab.clients import Clients  # noqa: E402
from lab.disks import LoopDisk, throttled  # noqa: E402
from lab.programs import DBTOP  # noqa: E402

FLAVOUR = "mysql-8.4"
DATADIR = Path("/var/lib/mysql")
CLIENTS = (
    ("shop", 8, 20, "SELECT SUM(total) FROM orders WHERE customer = {id}"),
    (
        "shop",
        6,
        20,
        "BEGIN",
        "SELECT c FROM sbtest1 WHERE id = {id}",
        "UPDATE sbtest1 SET k = k + 1 WHERE id = {id}",
        "COMMIT",
    ),
    ("billing", 2, 10, "SELECT DISTINCT c FROM sbtest2 WHERE id BETWEEN {id} AND {id} + 4000 ORDER BY c LIMIT 10"),
)


def mount(*arguments: object) -> None:
    subprocess.run(["mount", *map(str, arguments)], check=True)


def prepare(server: servers.Server) -> None:
    users = "batch@localhost, shop@localhost, billing@localhost"
    server.sql(f"CREATE USER {users}", f"GRANT ALL ON sbtest.* TO {users}")
    server.session(
        "CREATE TABLE orders (id INT PRIMARY KEY, customer INT, total INT, note CHAR(120), KEY (customer))",
        "INSERT INTO orders SELECT id, id, k, c FROM sbtest1",
        "CREATE TABLE stock (id INT PRIMARY KEY, amount INT)",
        "INSERT INTO stock SELECT id, k FROM sbtest1 WHERE id <= 100",
    ).close()
    server.warm()


def drop_an_index(server: servers.Server) -> None:
    server.sql("ALTER TABLE sbtest.orders DROP INDEX customer")
    time.sleep(16)
    server.sql("ALTER TABLE sbtest.orders ADD INDEX (customer)")


def pile_up(server: servers.Server) -> None:
    """An idle transaction holds a row, which a second one wants. That holds the row which the rest want."""
    first, second = (f"UPDATE stock SET amount = amount - 1 WHERE id = {n}" for n in (1, 2))
    with server.session("BEGIN", "UPDATE stock SET amount = 500 WHERE id = 1", user="batch"):
        server.background(first, "COMMIT", connection=server.session("BEGIN", second, user="billing"))
        for _ in range(8):
            server.background(second, connection=server.session(user="shop"))
        time.sleep(12)


def stage(server: servers.Server, disk: LoopDisk) -> None:
    time.sleep(20)
    drop_an_index(server)
    time.sleep(14)
    pile_up(server)
    time.sleep(12)
    with server.session("LOCK TABLES orders WRITE", user="batch"):
        time.sleep(0.9)
    time.sleep(12)
    with disk.frozen():
        time.sleep(12)
    time.sleep(12)
    with throttled(server.pid, disk, 20):
        time.sleep(12)
    time.sleep(14)
    server.sql("SET GLOBAL innodb_flush_log_at_trx_commit = 2", "SET GLOBAL innodb_redo_log_capacity = 16777216")
    load = server.sysbench("oltp_write_only", 16)
    time.sleep(25)
    servers.end(load)
    server.sql("SET GLOBAL innodb_redo_log_capacity = 1073741824")
    time.sleep(12)


def record(output: Path) -> None:
    socket.sethostname("db1")
    servers.template(FLAVOUR)
    with LoopDisk(4000) as disk, contextlib.ExitStack() as undo:
        # Library paths are recorded with the stacks, so the server must seem to live in /opt/mysql.
        for folder in ("/opt", DATADIR.parent):
            mount("-t", "tmpfs", "none", folder)
        for source, place in ((servers.CACHE / FLAVOUR, Path("/opt/mysql")), (disk.mount, DATADIR)):
            place.mkdir()
            mount("--bind", source, place)
            undo.callback(subprocess.run, ["umount", place])
        options = ["--innodb-redo-log-capacity=1G", "--innodb-io-capacity=100", "--innodb-io-capacity-max=200"]
        server = servers.Server(FLAVOUR, *options, f"--tmpdir={DATADIR}", datadir=DATADIR / "data")
        server.binary = "/opt/mysql/bin/mysqld"
        prepare(undo.enter_context(server))
        for user, count, rate, *steps in CLIENTS:
            undo.callback(Clients(server, steps, count, rate, user=user).stop)
        recorder = subprocess.Popen([DBTOP, "record", output, *server.flags, "--min-free=0"])
        undo.callback(recorder.wait)
        undo.callback(recorder.terminate)
        stage(server, disk)


def main() -> None:
    if sys.argv[1:]:
        return record(Path(sys.argv[1]))
    with tempfile.TemporaryDirectory() as folder:
        output = os.path.join(folder, "demo.dbtop")
        subprocess.run(["unshare", "--mount", "--uts", sys.executable, __file__, output], check=True)
        shutil.copyfile(output, ROOT / "recording/demo.dbtop")
    return None


if __name__ == "__main__":
    main()
