"""Throwaway MySQL and MariaDB servers on private sockets."""

import contextlib
import getpass
import os
import resource
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from pathlib import Path

import pymysql

from .builds import CACHE, is_mariadb, own_paths, program
from .needs import GUEST_TEMPLATE, tool, until
from .shop import schema

TABLE_ROWS = 200_000


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def template(flavour, *, has_shop=False):
    """A data directory with sysbench's tables, made once and then copied."""
    if GUEST_TEMPLATE:
        return Path(GUEST_TEMPLATE)
    if has_shop:
        return _with_shop(flavour)
    ready = CACHE / f"data-{flavour}"
    version = subprocess.check_output([program(flavour, "mysqld"), "--no-defaults", "--version"], text=True)
    version = version.partition("Ver")[2]  # Without the path, which is another for a recording.
    stamp = ready.with_name(ready.name + ".version")
    if ready.exists() and stamp.exists() and stamp.read_text() == version:
        return ready
    shutil.rmtree(ready, ignore_errors=True)
    CACHE.mkdir(parents=True, exist_ok=True)
    common = ["--no-defaults", f"--datadir={ready}", f"--user={getpass.getuser()}"]
    if is_mariadb(flavour):
        options = ["--auth-root-authentication-method=normal", "--skip-test-db", "--force"]
        command = [program(flavour, "mariadb-install-db"), *common, *options]
    else:
        command = [program(flavour, "mysqld"), *common, "--initialize-insecure"]
    subprocess.run(command, check=True, capture_output=True)
    with Server(flavour, "--innodb-fast-shutdown=0", datadir=ready, copy=False) as server:
        server.sql("CREATE DATABASE sbtest")
        subprocess.run([*server.sysbench_command("oltp_read_write", 2), "prepare"], check=True, capture_output=True)
        server.process.terminate()
        server.process.wait(120)
    stamp.write_text(version)
    return ready


def _with_shop(flavour):
    plain, ready = template(flavour), CACHE / f"shop-{flavour}"
    wanted = "\n".join((str(plain.stat().st_mtime), *schema.creating()))
    stamp = ready.with_name(ready.name + ".version")
    if not (ready.exists() and stamp.exists() and stamp.read_text() == wanted):
        shutil.rmtree(ready, ignore_errors=True)
        with Server(flavour, "--innodb-fast-shutdown=0") as server:
            server.sql(*schema.creating())
            server.process.terminate()
            server.process.wait(120)
            shutil.copytree(server.datadir, ready)
        stamp.write_text(wanted)
    return ready


class Server:
    """Use as a context manager: it ends the server and every client that it started."""

    def __init__(self, flavour, *options, datadir=None, copy=True, port=None, wrapper=(), has_shop=False):
        self.flavour, self.is_mariadb = flavour, is_mariadb(flavour)
        self.binary = program(flavour, "mysqld")
        source = template(flavour, has_shop=has_shop) if copy else None
        self._cleanup = contextlib.ExitStack()
        self.folder = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="dbtop-")))
        self.folder.chmod(0o755)
        self.datadir = Path(datadir or self.folder / "data")
        self.socket, self.port, self.log = str(self.folder / "sock"), port, self.folder / "error.log"
        self._source, self._wrapper, self.process = source, wrapper, None
        self._options = [
            f"--datadir={self.datadir}",
            f"--socket={self.socket}",
            f"--tmpdir={self.folder}",
            f"--pid-file={self.folder}/pid",
            f"--log-error={self.log}",
            f"--user={getpass.getuser()}",
            *([f"--port={port}", "--bind-address=127.0.0.1"] if port else ["--skip-networking"]),
            *own_paths(flavour),
            "--loose-mysqlx=OFF",
            "--server-id=1",
            "--innodb-buffer-pool-size=512M",
            "--innodb-buffer-pool-load-at-startup=OFF",
            "--innodb-flush-method=O_DIRECT",
            "--max-connections=1000",
            *([] if any(option.startswith("--log-bin") for option in options) else ["--skip-log-bin"]),
            *options,
        ]

    def __enter__(self):
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        try:
            if self._source:
                shutil.copytree(self._source, self.datadir, dirs_exist_ok=True)
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        self._cleanup.close()

    @property
    def command(self):
        return [*self._wrapper, self.binary, "--no-defaults", *self._options]

    def start(self, *, wait=True):
        # A session of its own gives the server its own share of the CPU, as on a real box.
        self.process = subprocess.Popen(
            self.command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True
        )
        self.pid = self.process.pid
        if wait:
            until(self._answers, f"{self.flavour} to start", 120, 0.1)

    def _answers(self):
        assert self.process.poll() is None, self.log.read_text()[-3000:]
        with contextlib.suppress(pymysql.OperationalError):
            return self.sql("SELECT 1")

    def kill(self):
        if self.process and self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    @property
    def flags(self):
        """What connects dbtop to this server alone."""
        return ["--no-defaults", "-u", "root", "-S", self.socket]

    def connect(self, user="root", **more):
        return pymysql.connect(unix_socket=self.socket, user=user, autocommit=True, ssl_disabled=True, **more)

    def sql(self, *statements):
        with self.connect() as connection:
            return run_sql(connection, *statements)

    def session(self, *statements, user="root"):
        """A connection that runs the statements and then sits idle."""
        connection = self.connect(user, database="sbtest")
        self._cleanup.callback(lambda: connection.open and connection.close())
        run_sql(connection, *statements)
        return connection

    def background(self, *statements, until_set=None, connection=None):
        """Runs statements on another thread: once, or until an event is set."""
        connection = connection or self.connect(database="sbtest")

        def work():
            with contextlib.suppress(pymysql.Error, OSError), connection:
                run_sql(connection, *statements)
                while until_set and not until_set.is_set():
                    run_sql(connection, *statements)

        threading.Thread(target=work, daemon=True).start()
        return connection

    def sysbench_command(self, test, threads, *more):
        return [
            tool("sysbench"), test, f"--mysql-socket={self.socket}", "--mysql-user=root", "--tables=2",
            f"--table-size={TABLE_ROWS}", "--rand-type=uniform", "--db-ps-mode=disable", f"--threads={threads}", *more,
        ]  # fmt: skip

    def sysbench(self, test, threads, *more):
        """Starts a load, and returns once all its connections are there."""
        # By id, since earlier connections may still be closing.
        ((newest,),) = self.sql("SELECT CONNECTION_ID()")
        count = f"SELECT COUNT(*) FROM information_schema.processlist WHERE id > {newest} AND db = 'sbtest'"
        command = [*self.sysbench_command(test, threads, "--time=900", "--mysql-ignore-errors=all", *more), "run"]
        log = self.folder / f"sysbench-{newest}.log"
        with log.open("w") as output:
            load = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True)
        self._cleanup.callback(end, load)
        until(lambda: load.poll() is not None or self.sql(count)[0][0] >= threads, "sysbench to connect", 120, 0.2)
        assert load.returncode is None, log.read_text()
        return load

    def status(self, name):
        return int(self.sql(f"SHOW GLOBAL STATUS LIKE '{name}'")[0][1])

    def await_state(self, phrase):
        until(lambda: any(phrase in (row[6] or "") for row in self.sql("SHOW PROCESSLIST")), phrase)

    def warm(self):
        self.sql(*(f"SELECT SUM(LENGTH(c)), SUM(k) FROM sbtest.sbtest{n}" for n in (1, 2)))
        self.sql(*(f"SELECT SUM(k) FROM sbtest.sbtest{n} FORCE INDEX (k_{n})" for n in (1, 2)))


def run_sql(connection, *statements):
    rows = ()
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
            rows = cursor.fetchall()
    return rows


def end(process):
    process.kill()
    process.wait()


def redo_options(flavour, megabytes):
    if is_mariadb(flavour):
        return [f"--innodb-log-file-size={megabytes}M"]
    if flavour in ("mysql-5.7", "mysql-8.0"):
        return [f"--innodb-log-file-size={megabytes}M", "--innodb-log-files-in-group=2"]
    return [f"--innodb-redo-log-capacity={megabytes}M"]
