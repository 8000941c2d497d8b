"""The kernel's figures of real sockets, and dbtop beside a real proxy and a server in another namespace."""

import contextlib
import os
import socket
from contextlib import closing

import pymysql
import pytest

from dbtop.collectors.network.hosts import HostsReader
from dbtop.collectors.network.sock_diag import SocketTable
from lab.builds import unpacked
from lab.needs import until
from lab.networks import CLIENT, SERVER, Afar, two_hosts
from lab.programs import dbtop, records, running, without
from lab.servers import Server, free_port


@pytest.mark.parametrize(("family", "bound"), [(socket.AF_INET, SERVER), (socket.AF_INET6, "::")])
def test_the_bytes_and_queues_are_those_that_were_sent(family, bound):
    with two_hosts() as (near, far), contextlib.ExitStack() as undo:
        with near.entered():
            listener = socket.create_server((bound, 3306), family=family, backlog=7, dualstack_ipv6=bound == "::")
        with far.entered():
            client, _ = (undo.enter_context(socket.create_connection((SERVER, 3306))) for _ in range(2))
        accepted = undo.enter_context(undo.enter_context(listener).accept()[0])
        table, reader = undo.enter_context(closing(SocketTable(near.pid))), HostsReader()
        assert [tuple(each) for each in table.listeners(3306)] == [(family, 1, 7, 0)]
        assert table.listeners(3307) == []
        reader.hosts(table.connections(family, 3306), 0)
        client.sendall(bytes(300))
        accepted.sendall(bytes(5000))
        until(lambda: sum(each.totals.sent_bytes for each in table.connections(family, 3306)) == 5000, "the ACK")
        (host,) = reader.hosts(table.connections(family, 3306), 2)
    assert (host.address, host.connections, host.active, host.unread, host.send_queue) == (CLIENT, 2, 1, 300, 0)
    assert (host.sent_bytes, host.received_bytes, host.retransmits) == (2500, 150, 0)
    assert 0 < host.least_rtt_ms <= host.rtt_ms


def test_a_namespace_that_may_not_be_entered_is_told_and_ours_needs_no_right():
    with (
        two_hosts() as (near, far),
        Server("mariadb", f"--bind-address={SERVER}", "--skip-name-resolve", port=3306, wrapper=near.wrapper) as server,
    ):
        server.sql(f"CREATE USER app@'{CLIENT}'")
        with Afar(far, 3306).connect("app"):
            outside, inside = (
                records(*server.flags, "--count=2", wrapper=(*entering, *without("sys_admin")))[-1]["network"]
                for entering in ((), near.wrapper)
            )
    assert outside["hosts"] == [] and "CAP_SYS_ADMIN" in outside["note"]
    assert ([host["address"] for host in inside["hosts"]], inside["note"]) == ([CLIENT], None)


@contextlib.contextmanager
def haproxy(server):
    """Yields its port."""
    port, settings = free_port(), server.folder / "haproxy.cfg"
    timeouts = "".join(f" timeout {name} 1m\n" for name in ("connect", "client", "server"))
    settings.write_text(f"listen db\n{timeouts} bind 127.0.0.1:{port}\n server db 127.0.0.1:{server.port}\n")

    def listens():
        with closing(SocketTable(os.getpid())) as table:
            return table.listeners(port)

    with running(unpacked("haproxy") / "usr/sbin/haproxy", "-f", settings):
        until(listens, "HAProxy")
        yield port


def test_behind_haproxy_dbtop_says_what_is_hidden():
    with Server("mariadb", port=free_port()) as server, haproxy(server) as port:
        flags = ("--no-defaults", "-uroot", "-h127.0.0.1", "--count=1", "--format=json")
        assert "through a proxy" in dbtop(*flags, "-P", port).stderr
        assert "proxy" not in dbtop(*flags, "-P", server.port).stderr
        with pymysql.connect(host="127.0.0.1", port=port, user="root", ssl_disabled=True):
            (insight,) = records(*server.flags, "--count=2")[-1]["insights"]
    assert "through haproxy (1 connection)" in insight["summary"]
