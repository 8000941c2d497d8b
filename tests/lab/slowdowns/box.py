"""Slowdowns by the box and its limits."""

import os
import resource
import signal
import subprocess
import sys
import time

from ..builds import is_mariadb
from ..cgroups import cgroup, cpu_quota, frozen
from ..clients import USUAL
from ..disks import delayed
from ..needs import until
from ..programs import ROOT
from ..servers import redo_options, template
from .resources import in_memory_cgroup
from .staging import MARIADB, slowdown


@slowdown("slow_disk", "log flush", says="loop\\d+")
def slow_redo(lab):
    outer = lab.disk(3000)
    disk = lab.disk(parent=outer.mount)
    redo = template(lab.flavour, has_shop=True) / ("ib_logfile0" if is_mariadb(lab.flavour) else "#innodb_redo")
    subprocess.run(["cp", "-r", redo, disk.mount], check=True)
    os.sync()
    lab.serve(f"--innodb-log-group-home-dir={disk.mount}")
    lab.clients()
    yield
    lab.keep(delayed(outer, 0.09))
    yield


@slowdown("cpu_throttled", "CPU", says="cpu.cfs_quota_us")
def tight_quota(lab):
    server = lab.serve()
    lab.clients((*USUAL, "SELECT SUM(v) FROM t"))
    yield
    lab.keep(cpu_quota(0.05, server.pid))
    yield


@slowdown("cpu_throttled", "CPU", says="cpu.cfs_quota_us", needs_past=True)
def bursty_quota(lab):
    server = lab.serve("--innodb-flush-log-at-trx-commit=2")
    burst = round(100_000 * lab.times_for(0.045, "DO BENCHMARK(100000, SHA1(1000))"))
    lab.clients((f"DO BENCHMARK({burst}, SHA1({{id}}))",), count=1, rate=2)
    lab.clients(rate=10)
    yield
    lab.keep(cpu_quota(0.2, server.pid))
    yield


@slowdown("memory_limit", "disk read|CPU", says="memory.limit_in_bytes", needs_past=True)
def memory_limit(lab):
    group, inside = in_memory_cgroup(lab)
    server = lab.serve("--innodb-buffer-pool-size=32M", wrapper=inside)
    server.session(
        "CREATE TABLE big (id INT PRIMARY KEY, k INT, pad CHAR(250), more CHAR(250), KEY (k)) "
        "ENGINE=MyISAM CHARSET=latin1",
        "INSERT INTO big SELECT id, id % 1000, c, c FROM sbtest1",
        "INSERT INTO big SELECT id + 200000, id % 1000, c, c FROM sbtest1",
    )
    os.sync()
    lab.clients(("SELECT MAX(pad) FROM big WHERE k = {id} % 1000",))
    yield
    cache = next(int(line.split()[1]) for line in (group / "memory.stat").open() if line.startswith("cache "))
    (group / "memory.limit_in_bytes").write_text(
        str(int((group / "memory.usage_in_bytes").read_text()) - cache + (40 << 20))
    )
    yield


@slowdown("cgroup_frozen", "does not answer", says="freezer.state")
def paused(lab):
    group = lab.keep(cgroup("freezer", lab.serve().pid))
    lab.clients()
    yield
    lab.keep(frozen(group))
    yield


@slowdown("task_limit", "refused|log in", says="pids.max")
def task_limit(lab):
    group = lab.keep(cgroup("pids", lab.serve("--thread-cache-size=0").pid))
    lab.clients(reconnects=True, rate=10)
    yield
    (group / "pids.max").write_text("5")
    yield


@slowdown("file_limit", "does not answer|refused|log in", flavours=MARIADB, says="open files|descriptors")
def file_limit(lab):
    server = lab.serve()
    refused = lab.clients(reconnects=True, rate=10)
    yield
    most = len(os.listdir(f"/proc/{server.pid}/fd")) + 5
    resource.prlimit(server.pid, resource.RLIMIT_NOFILE, (most, most))
    for _ in range(20):
        lab.clients(count=1)
    lab.watched = refused
    yield


@slowdown("connection_storm", "CPU", says="connections a second")
def connection_storm(lab):
    server = lab.serve("--thread-cache-size=0")
    lab.clients()
    yield
    storm = subprocess.Popen(
        [sys.executable, ROOT / "tests/programs/reconnect.py", server.socket, "48"], start_new_session=True
    )
    lab.keep(storm)
    lab.later(os.killpg, storm.pid, signal.SIGKILL)
    until(lambda: server.status("Connections") > 200, "the storm")
    yield


@slowdown("crash_recovery", "not serv|down", says="recovery", lasts_s=7)
def crash(lab):
    server = lab.serve(
        *redo_options(lab.flavour, 1024), "--innodb-io-capacity=100", "--innodb-max-dirty-pages-pct-lwm=0"
    )
    server.session(*[f"UPDATE sbtest{n} SET pad = MD5(RAND())" for n in (1, 2)] * 4)
    lab.clients()
    yield
    server.kill()
    time.sleep(0.2)
    server.start(wait=False)
    time.sleep(0.1 if server.is_mariadb else 0.8)
    lab.keep(cpu_quota(0.1, server.pid))  # So that a small log takes as long as a large one.
    yield
