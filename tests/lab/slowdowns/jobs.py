"""Slowdowns by jobs that run beside the application, and by storage engines' own work."""

import os
import subprocess

from ..builds import program, unpacked
from ..disks import throttled
from ..needs import tool, until
from ..programs import running
from ..servers import redo_options
from .staging import MARIADB, slowdown


def again_and_again(lab, *command):
    """A small database is done in a moment, where a real one takes hours."""
    loop = ("sh", "-c", 'while "$@"; do :; done', "-", *command)
    return lab.keep(running(*loop, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))


def dump_command(server, *arguments):
    dump = (
        unpacked("mariadb-client") / "usr/bin/mariadb-dump"
        if server.is_mariadb
        else program(server.flavour, "mysqldump")
    )
    return dump, "--no-defaults", "-uroot", "-S", server.socket, "--single-transaction", *arguments


def on_a_small_volume(lab, iops=400):
    """The shop fits in memory, and the table that the job reads does not."""
    disk, gentle = lab.disk(4000), ("--innodb-io-capacity=100", "--innodb-io-capacity-max=100")
    server = lab.serve(
        "--innodb-buffer-pool-size=128M", *gentle, *redo_options(lab.flavour, 512), datadir=disk.mount / "data"
    )
    os.sync()
    lab.keep(throttled(server.pid, disk, iops))
    lab.watched = lab.shop.checkout
    return server


def job(name, **more):
    return slowdown("heavy_job", None, object=name, insight="heavy_job", **more)


@job("mysqldump")
def dump_takes_the_disk(lab):
    server = on_a_small_volume(lab)
    yield
    again_and_again(lab, *dump_command(server, "sbtest", "sbtest1", "sbtest2"))
    yield


@job("ALTER TABLE", says="% done")
def alter_takes_the_disk(lab):
    server = on_a_small_volume(lab, 300)
    yield
    server.background("ALTER TABLE sbtest1 FORCE, ALGORITHM=COPY")
    yield


@job("pt-online-schema-change", says="--max-load")
def online_schema_change(lab):
    server = on_a_small_volume(lab)
    yield
    dsn = f"F=/dev/null,S={server.socket},u=root,D=sbtest,t=sbtest1"
    change = ("--alter=ADD KEY (c), ADD KEY (pad)", "--execute", "--no-version-check", "--recursion-method=none")
    lab.keep(running(tool("pt-online-schema-change"), *change, dsn, stdout=subprocess.DEVNULL))
    until(lambda: "LOW_PRIORITY" in str(server.sql("SHOW PROCESSLIST")), "the copy to begin")
    yield


@job("gh-ost", says="throttle")
def ghost_copy(lab):
    """Its statements are those of gh-ost's documents."""
    server = on_a_small_volume(lab)
    server.session("CREATE TABLE _sbtest1_gho LIKE sbtest1", "ALTER TABLE _sbtest1_gho ADD KEY (c), ADD KEY (pad)")
    yield
    server.background(
        *(
            "insert /* gh-ost `sbtest`.`sbtest1` */ ignore into `sbtest`.`_sbtest1_gho` (`id`, `k`, `c`, `pad`) "
            "(select `id`, `k`, `c`, `pad` from `sbtest`.`sbtest1` force index (`PRIMARY`) "
            f"where (((`id` > {first})) and ((`id` <= {first + 1000}))) lock in share mode)"
            for first in range(0, 200_000, 1000)
        )
    )
    yield


def backup_command(server):
    backup = unpacked("mariadb-backup") / "usr/bin/mariadb-backup"
    own = (f"--socket={server.socket}", "--user=root", f"--datadir={server.datadir}", f"--target-dir={server.folder}")
    return backup, "--no-defaults", "--backup", "--stream=xbstream", "--parallel=4", *own


@job("mariadb-backup", flavours=MARIADB, says=r"mariadb-backup \(pid")
def backup_takes_the_disk(lab):
    """It shares the volume's limit with the server."""
    disk = lab.disk(4000)
    server = lab.serve(datadir=disk.mount / "data")
    os.sync()
    group = lab.keep(throttled(server.pid, disk, 20 << 20, "bps"))
    group.with_name("blkio.throttle.write_iops_device").write_text(f"{disk.number} 0")
    lab.watched = lab.shop.checkout
    yield
    lab.keep(
        running(
            "sh",
            "-c",
            f'echo $$ >{group}; exec "$@"',
            "-",
            *backup_command(server),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
    )
    yield


@slowdown("rocksdb_stall", "RocksDB write stall", flavours=MARIADB, says="level 0|memtables")
def rocksdb_compaction_lags(lab):
    plugins = unpacked("mariadb-plugin-rocksdb") / "usr/lib/mysql/plugin"
    family = "write_buffer_size=1m;level0_slowdown_writes_trigger=4;level0_stop_writes_trigger=8"
    server = lab.serve(
        *(f"--plugin-dir={plugins}", "--plugin-load-add=ha_rocksdb", f"--rocksdb-default-cf-options={family}"),
        *("--rocksdb-rate-limiter-bytes-per-sec=1000000000", "--rocksdb-flush-log-at-trx-commit=2"),
    )
    server.session("CREATE TABLE events (id INT PRIMARY KEY, body MEDIUMBLOB) ENGINE=RocksDB")
    lab.clients(
        (f"REPLACE INTO events VALUES ({{id}} * 10 + {{n}}, CONCAT({', '.join(['RANDOM_BYTES(1000)'] * 10)}))",)
    )
    yield
    server.sql("SET GLOBAL rocksdb_rate_limiter_bytes_per_sec = 100000")
    lab.await_stall()
    yield


@slowdown("page_compression", "compression|CPU", says="sbtest.packed", insight="page_compression")
def compressed_table(lab):
    server = lab.serve(
        "--innodb-compression-level=9", "--innodb-flush-log-at-trx-commit=2", *redo_options(lab.flavour, 4096)
    )
    columns = "id INT PRIMARY KEY, v TEXT"
    for name, more in (("plain", ""), ("packed", "ROW_FORMAT=COMPRESSED KEY_BLOCK_SIZE=4")):
        server.session(f"CREATE TABLE {name} ({columns}) {more}", f"INSERT INTO {name} SELECT id, pad FROM t")
    steps = [
        "UPDATE plain SET v = REPEAT(MD5(id + {id}), 1 + {id} % 60) WHERE id BETWEEN {n} * 500 AND {n} * 500 + 300"
    ]
    lab.clients(steps, rate=10)
    yield
    steps[0] = steps[0].replace("plain", "packed")
    yield
