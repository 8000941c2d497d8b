"""Records the demo: one MySQL 8.4 server through four stalls. Run as root, after scripts/test has set up the lab.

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
from lab.disks import LoopDisk, throttled  # noqa: E402
from lab.programs import DBTOP  # noqa: E402

FLAVOUR = "mysql-8.4"
DATADIR = Path("/var/lib/mysql")


def mount(*arguments: object) -> None:
    subprocess.run(["mount", *map(str, arguments)], check=True)


def stage(server: servers.Server, disk: LoopDisk) -> None:
    time.sleep(12)
    update = "UPDATE sbtest1 SET k = k + 1 WHERE id = 1"
    with server.session("BEGIN", update, user="batch"):
        for _ in range(9):
            server.background(update, connection=server.session(user="shop"))
        time.sleep(12)
    time.sleep(10)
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
        undo.enter_context(server).warm()
        server.sql(
            "CREATE USER batch@localhost, shop@localhost", "GRANT ALL ON sbtest.* TO batch@localhost, shop@localhost"
        )
        server.sysbench("oltp_read_write", 6, "--rate=60")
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
