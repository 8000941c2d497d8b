"""Two hosts on one machine: network namespaces that are made here, joined by a veth pair and to nothing else."""

import contextlib
import threading

import pymysql

from dbtop.collectors.cpus.syscalls import system_call

from .needs import root, run, tool
from .programs import ready

SERVER, CLIENT = "192.0.2.1", "192.0.2.2"


class Host:
    """It lasts as long as the process that holds it."""

    def __init__(self, holder):
        self.pid = holder.pid
        self.wrapper = (tool("nsenter"), f"--net=/proc/{holder.pid}/ns/net")

    def run(self, *command):
        run(*self.wrapper, tool(command[0]), *map(str, command[1:]))

    @contextlib.contextmanager
    def entered(self):
        """The calling thread's new sockets, threads and processes are on this host meanwhile."""
        with (
            open(f"/proc/self/task/{threading.get_native_id()}/ns/net") as own,
            open(f"/proc/{self.pid}/ns/net") as its,
        ):
            system_call("setns", its.fileno(), 0)
            try:
                yield
            finally:
                system_call("setns", own.fileno(), 0)

    def lose(self, one_in):
        """Of the packets that it receives."""
        rule = f"numgen random mod {one_in} 0 drop"
        self.run("nft", f"table ip lab {{ chain input {{ type filter hook input priority 0; {rule}; }}; }}")

    def limit(self, rate, device="eth0"):
        """What it sends, with a queue as long as a switch's or a cloud's."""
        self.run("tc", "qdisc", "add", "dev", device, "root", "tbf", "rate", rate, "burst", "16kb", "latency", "300ms")


@contextlib.contextmanager
def host():
    root("to make a network namespace")
    with ready(tool("unshare"), "--net", "sh", "-c", "echo ready; read _") as holder:
        made = Host(holder)
        made.run("ip", "link", "set", "lo", "up", "mtu", 1500)
        yield made


@contextlib.contextmanager
def two_hosts():
    """Yields that of the server and that of its clients."""
    with host() as near, host() as far:
        near.run("ip", "link", "add", "eth0", "type", "veth", "peer", "eth0", "netns", far.pid)
        for each, address in ((near, SERVER), (far, CLIENT)):
            each.run("ip", "address", "add", f"{address}/24", "dev", "eth0")
            each.run("ip", "link", "set", "eth0", "up", "gso_max_segs", 1)
        yield near, far


class Afar:
    """Stands for a server where clients take one, and connects them over TCP from another host."""

    def __init__(self, far, port, address=SERVER):
        self._far, self._port, self._address = far, port, address

    def connect(self, user, **more):
        with self._far.entered():
            return pymysql.connect(
                host=self._address, port=self._port, user=user, autocommit=True, ssl_disabled=True, **more
            )
