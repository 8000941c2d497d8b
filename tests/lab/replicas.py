"""A source and its replica, and a Galera cluster, on loopback."""

import contextlib
from pathlib import Path

from .needs import Unavailable, until
from .servers import Server, free_port

_GALERA = Path("/usr/lib/galera/libgalera_smm.so")


@contextlib.contextmanager
def replicating(flavour, *replica_options, datadir=None, has_shop=False, wrapper=()):
    """Yields both, once the replica applies."""
    both = {"has_shop": has_shop, "wrapper": wrapper}
    with Server(flavour, "--log-bin=binlog", "--binlog-format=ROW", port=free_port(), **both) as source:
        replica = Server(flavour, "--server-id=2", "--relay-log=relay", *replica_options, datadir=datadir, **both)
        with replica:
            source.sql("CREATE USER replica@'127.0.0.1'", "GRANT REPLICATION SLAVE ON *.* TO replica@'127.0.0.1'")
            if source.is_mariadb:
                source.sql("DELETE FROM mysql.global_priv WHERE user = ''", "FLUSH PRIVILEGES")
                word, change, start = "MASTER", "CHANGE MASTER TO", "START SLAVE"
            else:
                _give_own_uuid(replica)
                word, change, start = "SOURCE", "CHANGE REPLICATION SOURCE TO", "START REPLICA"
            file, position = source.sql(f"SHOW {'MASTER' if source.is_mariadb else 'BINARY LOG'} STATUS")[0][:2]
            options = {
                "HOST": "127.0.0.1",
                "PORT": source.port,
                "USER": "replica",
                "LOG_FILE": file,
                "LOG_POS": position,
            }
            replica.sql(f"{change} {', '.join(f'{word}_{name} = {value!r}' for name, value in options.items())}", start)
            source.sql("CREATE DATABASE replicated")
            until(lambda: replica.sql("SHOW DATABASES LIKE 'replicated'"), "the replica to apply")
            yield source, replica


@contextlib.contextmanager
def cluster(flavour, *second_options, has_shop=False):
    """Yields two Galera nodes. The second starts from a copy of the same data, and so needs no snapshot."""
    if not _GALERA.exists():
        raise Unavailable("a cluster needs Debian's galera-4")
    ports = [free_port() for _ in range(2)]

    def node(port, *options):
        provider = f"gmcast.listen_addr=tcp://127.0.0.1:{port};ist.recv_addr=127.0.0.1:{free_port()};gcache.size=16M"
        return Server(
            flavour,
            *("--wsrep-on", f"--wsrep-provider={_GALERA}", f"--wsrep-provider-options={provider}"),
            *("--binlog-format=ROW", "--wsrep-node-address=127.0.0.1", "--wsrep-sst-method=skip", *options),
            port=free_port(),
            has_shop=has_shop,
        )

    with node(ports[0], "--wsrep-cluster-address=gcomm://") as first:
        uuid, seqno = (
            first.sql(f"SHOW STATUS LIKE 'wsrep_{name}'")[0][1] for name in ("local_state_uuid", "last_committed")
        )
        joining = (f"--wsrep-cluster-address=gcomm://127.0.0.1:{ports[0]}", f"--wsrep-start-position={uuid}:{seqno}")
        second = node(ports[1], *joining, *second_options)
        second.datadir.mkdir()
        (second.datadir / "grastate.dat").write_text(
            f"version: 2.1\nuuid: {uuid}\nseqno: {seqno}\nsafe_to_bootstrap: 0\n"
        )
        with second:
            yield first, second


@contextlib.contextmanager
def group_member(flavour, *options, seed=None, has_shop=False):
    """Yields the first member of a replication group, or one that joins the group of `seed`."""
    address = f"127.0.0.1:{free_port()}"
    options = (
        *("--log-bin=binlog", "--gtid-mode=ON", "--enforce-gtid-consistency", "--plugin-load-add=group_replication.so"),
        *(f"--group-replication-local-address={address}", f"--group-replication-group-seeds={seed or address}"),
        *("--group-replication-group-name=aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa", "--report-host=127.0.0.1"),
        *("--group-replication-start-on-boot=OFF", f"--group-replication-bootstrap-group={'OFF' if seed else 'ON'}"),
        *("--group-replication-ip-allowlist=127.0.0.1", "--relay-log=relay", f"--server-id={2 if seed else 1}"),
        *("--group-replication-recovery-get-public-key", *options),
    )
    with Server(flavour, *options, port=free_port(), has_shop=has_shop) as member:
        if seed:
            _give_own_uuid(member)
        recovery = ("CREATE USER recovery IDENTIFIED BY 'lab'", "GRANT ALL ON *.* TO recovery")
        member.sql("SET sql_log_bin = 0", *recovery, "START GROUP_REPLICATION USER='recovery', PASSWORD='lab'")
        online = "SELECT MIN(MEMBER_STATE = 'ONLINE') FROM performance_schema.replication_group_members"
        until(lambda: member.sql(online)[0][0], "the group's members to be online", 90)
        member.group_address = address
        yield member


def _give_own_uuid(server):
    """Both were copied from one template."""
    server.kill()
    (server.datadir / "auto.cnf").unlink()
    server.start()
