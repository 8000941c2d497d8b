"""Which server dbtop takes. Each test has a PID namespace of its own, in which no other server can be seen."""

import contextlib
import json
import os
import shutil
import signal
import socket
import sys
import threading

import psutil
import pytest

from dbtop.collectors.process.discovery import describe
from dbtop.collectors.process.listeners import listens_on_port, unix_listeners
from lab.builds import MAIN_FLAVOURS
from lab.needs import root, tool, until
from lab.programs import dbtop, ready, records, running, without
from lab.servers import Server, free_port
from lab.terminal import terminal
from lab.watching import causes, watching

QUICK = ("--no-defaults", "--count", 1, "--interval", 0.2)


@pytest.fixture
def box():
    """A wrapper that runs a command inside."""
    root("to make namespaces")
    with running(tool("unshare"), "--pid", "--fork", "--mount-proc", "sleep", "999") as holder:
        (first,) = until(psutil.Process(holder.pid).children, "the namespace")
        until(lambda: first.name() == "sleep", "its /proc")
        yield [tool("nsenter"), "-t", str(first.pid), "--pid", "--mount"]


def inner_pid(server):
    return int((server.folder / "pid").read_text())


@pytest.mark.parametrize("flavour", MAIN_FLAVOURS)
def test_with_no_flags_the_process_gives_the_socket(box, flavour):
    with Server(flavour, wrapper=box) as server:
        (record,) = records(*QUICK, wrapper=box)
        assert (record["server"]["state"], record["server"]["pid"]) == ("ok", inner_pid(server))
        assert "sigtimedwait" in dbtop("pmp", wrapper=box).stdout
        (blind,) = records(*QUICK, wrapper=[*box, *without("sys_ptrace")])
        assert (blind["server"]["state"], blind["redo"]["stall_at"]) == ("ok", record["redo"]["stall_at"])
        assert "data" in blind["filesystems"][0]["roles"]
        assert "FAILED" not in dbtop("doctor", "--no-defaults", wrapper=box).stdout
        said = dbtop(
            "doctor", "--no-defaults", "-unobody_here", "-px", wrapper=[*box, *without("sys_ptrace")], status=1
        ).stdout
        for part in ("Access denied", "CAP_SYS_PTRACE", "(hidden)  (from command line)"):
            assert part in said


def test_only_the_x_plugins_socket_is_passed_over(tmp_path):
    with contextlib.ExitStack() as held:
        for name in ("mysqlx.sock", "db1-x.sock", "zabbix.sock", "sandbox.sock"):
            held.enter_context(socket.create_server(str(tmp_path / name), family=socket.AF_UNIX))
        found = {os.path.basename(path) for path in unix_listeners(describe(os.getpid()))}
    assert found == {"zabbix.sock", "sandbox.sock"}


def test_a_port_belongs_to_a_process_only_at_the_address_that_it_is_bound_to():
    with socket.create_server(("127.0.0.2", 0)) as listener:
        port, hosts = listener.getsockname()[1], ("127.0.0.2", "127.0.0.3", "localhost")
        assert [listens_on_port(describe(os.getpid()), host, port) for host in hosts] == [True, False, True]


def test_several_servers_need_a_choice(box):
    with Server("mariadb", wrapper=box) as one, Server("mysql-8.4", wrapper=box) as other:
        assert f"{inner_pid(one)}, {inner_pid(other)}" in dbtop(*QUICK, wrapper=box, status=1).stderr
        assert "Choose one with -p" in dbtop("pmp", wrapper=box, status=1).stderr
        environment = {**os.environ, "MYSQL_UNIX_PORT": one.socket}
        assert "MariaDB" in records(*QUICK, wrapper=box, env=environment)[0]["server"]["version"]
        assert (
            records(*QUICK, "--pid", inner_pid(other), wrapper=box, env=environment)[0]["server"]["version"][:3]
            == "8.4"
        )
        with terminal() as screen:
            screen.run("--no-defaults", before=" ".join(box))
            screen.shows("Server", "mariadbd", "mysqld")
            screen.type("mariadbd")
            screen.shows("MariaDB 10", "headroom")
            os.killpg(one.process.pid, signal.SIGSTOP)
            screen.shows("unresponsive")
            screen.press("P")
            screen.type("mysqld")
            screen.shows("MySQL 8.4", "No stall")
            screen.quit()


def test_a_server_in_a_container_has_its_socket_roles_and_threads_found(tmp_path):
    root("to make namespaces")
    (tmp_path / "private").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "private")
    with Server("mysql-8.4") as server:
        server.kill()
        options = f"--socket={tmp_path}/link/sock --tmpdir={tmp_path}/private"
        inside = f'mount -t tmpfs none {tmp_path}/private; exec "$@" {options}'
        with running(
            tool("unshare"), "--pid", "--mount", "--fork", "sh", "-ec", inside, "-", *server.command
        ) as container:
            (process,) = until(psutil.Process(container.pid).children, "the server")
            with watching("--no-defaults", "--pid", process.pid) as watcher:
                record = watcher.first(
                    lambda r: r["server"]["state"] == "ok" and len(r["filesystems"]) == 2, "the login", timeout=60
                )
    assert [(fs["roles"], bool(fs["devices"])) for fs in record["filesystems"]] == [
        (["data", "redo"], True),
        (["tmp"], False),
    ]


def test_another_users_mysqld_gets_no_stored_password(box, tmp_path):
    """The impostor asks for the password in clear text, and prints what it gets."""
    script = f"""
import ctypes, os, socket
listener = socket.socket(socket.AF_UNIX)
listener.bind("{tmp_path}/sock")
os.setuid(4242)
ctypes.CDLL(None).prctl(15, b"mysqld")
listener.listen()
print("ready", os.getpid(), sep="\\n", flush=True)
peer = listener.accept()[0]
def exchange(number, payload):
    peer.send(len(payload).to_bytes(3, "little") + bytes([number]) + payload)
    return peer.recv(4096)
exchange(0, b"\\n8.0.0\\0" + b"1" * 12 + b"\\0\\xff\\xf7!\\2\\0\\xff\\0\\x15" + bytes(10) + b"1" * 12 + b"\\0x\\0")
print(exchange(2, b"\\xfemysql_clear_password\\0")[4:], flush=True)
exchange(4, b"\\xff\\x15\\4#28000Access denied")
input()
"""
    with ready(*box, sys.executable, "-c", script) as impostor:
        pid, environment = int(impostor.stdout.readline()), {**os.environ, "MYSQL_PWD": "hunter2"}
        unasked = dbtop(*QUICK, "--format", "json", wrapper=box, env=environment)
        assert (json.loads(unasked.stdout)["server"]["pid"], f"{pid}. Choose one with --pid" in unasked.stderr) == (
            None,
            True,
        )
        chosen = records(*QUICK, "--pid", pid, wrapper=box, env=environment)[0]["server"]
        assert (chosen["pid"], "password was not sent" in chosen["message"]) == (pid, True)
        assert impostor.stdout.readline() == "b'\\x00'\n"


def test_a_server_behind_a_tunnel_is_remote_and_gets_no_local_disks():
    def pump(source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)

    def tunnel():
        near, far = listener.accept()[0], socket.create_connection(("127.0.0.1", server.port))
        threading.Thread(target=pump, args=(near, far), daemon=True).start()
        pump(far, near)

    with Server("mariadb", port=free_port()) as server, socket.create_server(("127.0.0.1", 0)) as listener:
        # A server with no socket at all, as while it starts, must not be taken for the listener.
        starting = shutil.copy(shutil.which("sleep"), server.folder / "mysqld")
        threading.Thread(target=tunnel, daemon=True).start()
        address = ["-h", "127.0.0.1", "-P", listener.getsockname()[1]]
        with running(starting, 99):
            record = records("--no-defaults", "-uroot", *address, "--count", 2, "--stacks=always")[-1]
    assert (record["server"]["state"], record["server"]["remote"], record["server"]["pid"]) == ("ok", True, None)
    assert (record["disks"], record["stacks"], bool(record["redo"])) == ([], None, True)


def test_a_restart_is_followed_without_a_spike():
    with (
        Server("mariadb") as server,
        watching("--no-defaults", "-uroot", "--pid", server.pid, "--interval", 0.3) as watcher,
    ):
        watcher.first(lambda record: record["server"]["state"] == "ok", "the login")
        server.kill()
        watcher.first(lambda record: record["server"]["state"] == "absent", "the absence")
        server.start()
        watcher.first(lambda r: r["server"]["pid"] == server.pid and r["server"]["qps"] is not None, "the new server")
    assert max(record["server"]["qps"] or 0 for record in watcher.records) < 50
    assert max(record["redo"]["write_rate"] or 0 for record in watcher.records if record["redo"]) < 10**5


def test_a_stopped_server_gets_one_connection_and_ticks_go_on(server):
    before = server.status("Connections")
    server.process.send_signal(signal.SIGSTOP)
    try:
        with watching(*server.flags, "--interval", 0.5) as watcher:
            record = watcher.first(lambda record: causes(record) == ["unknown"], "the finding")
            assert ("stopped" in record["findings"][0]["summary"], record["server"]["state"]) == (True, "unresponsive")
            server.process.send_signal(signal.SIGCONT)
            watcher.first(lambda record: record["redo"] and not record["findings"], "the recovery")
    finally:
        server.process.send_signal(signal.SIGCONT)
    assert server.status("Connections") - before == 2
    assert max(record["interval_s"] for record in watcher.records[1:]) < 1


def test_a_local_server_that_dies_does_not_become_remote():
    flags = ["--no-defaults", "-uroot", "-h127.0.0.1", "--interval", 0.2]
    with Server("mariadb", port=free_port()) as server, watching(*flags, "-P", server.port) as watcher:
        watcher.first(lambda record: record["server"]["state"] == "ok", "the login")
        server.kill()
        record = watcher.first(lambda record: record["server"]["pid"] is None, "the absence")
    assert (record["server"]["remote"], bool(record["disks"])) == (False, True)


def test_without_root_a_forwarder_or_a_neighbour_is_not_taken_for_the_server(box):
    forward = (
        "import socket, sys, select\n"
        "listener = socket.create_server(('127.0.0.1', int(sys.argv[1]))); print('ready', flush=True)\n"
        "while True:\n"
        "    ends = [listener.accept()[0], socket.create_connection(('127.0.0.1', int(sys.argv[2])))]\n"
        "    while data := (end := select.select(ends, [], [])[0][0]).recv(65536):\n"
        "        ends[end is ends[0]].sendall(data)"
    )
    unprivileged, flags = [*box, *without("sys_ptrace", "dac_read_search")], ("-uroot", "-h127.0.0.1", "-P")
    with Server("mariadb", wrapper=box), Server("mariadb", port=free_port(), wrapper=box) as own:
        assert records(*QUICK, *flags, own.port, wrapper=unprivileged)[0]["server"]["pid"] == inner_pid(own)
        with (
            Server("mariadb", port=free_port()) as far,
            ready(sys.executable, "-c", forward, port := free_port(), far.port),
        ):
            server = records(*QUICK, *flags, port, wrapper=unprivileged)[0]["server"]
            doctor = dbtop("doctor", "--no-defaults", *flags, port, wrapper=unprivileged).stdout
    assert (server["state"], server["pid"], server["remote"]) == ("ok", None, True)
    assert "not a process on this box" in doctor
