"""Every way of logging in, against real servers."""

import os
import subprocess

import psutil
import pytest

from lab.builds import program, unpacked
from lab.needs import root, until
from lab.programs import dbtop, records
from lab.servers import Server, free_port
from lab.terminal import terminal
from lab.watching import causes, watching

PASSWORD = "pä%s#s wörd"
QUICK = ("--count", 1, "--interval", 0.1)


@pytest.fixture(scope="module")
def mysql():
    admin = ["--admin-address=127.0.0.1", f"--admin-port={free_port()}"]
    with Server("mysql-8.4", *admin, port=free_port()) as server:
        server.sql(f"CREATE USER monitor IDENTIFIED BY '{PASSWORD}'", "GRANT ALL ON *.* TO monitor")
        yield server


@pytest.fixture(scope="module")
def mariadb():
    plugins = unpacked("mariadb-server") / "usr/lib/mysql/plugin"
    with Server("mariadb", f"--extra-port={free_port()}", f"--plugin-dir={plugins}", port=free_port()) as server:
        server.sql("DELETE FROM mysql.global_priv WHERE user = ''", "FLUSH PRIVILEGES")
        server.sql(f"CREATE USER monitor IDENTIFIED BY '{PASSWORD}'", "GRANT ALL ON *.* TO monitor")
        yield server


@pytest.fixture(params=["mysql", "mariadb"])
def either(request):
    return request.getfixturevalue(request.param)


def server_in(*arguments, **more):
    return records(*arguments, *QUICK, **more)[0]["server"]


def over_tcp(server, *more, port=None, password=PASSWORD):
    return server_in("--no-defaults", "-h", "127.0.0.1", "-P", port or server.port, "-umonitor", f"-p{password}", *more)


def test_an_option_file_with_an_awkward_password_and_localhost_as_the_socket(either, tmp_path):
    (tmp_path / "my.cnf").write_text(
        f'[client]\nhost=localhost\nport=1\nsocket={either.socket}\nuser=monitor\npassword="{PASSWORD}"\n'
    )
    either.sql("FLUSH PRIVILEGES")
    found = server_in(f"--defaults-file={tmp_path}/my.cnf")
    assert (found["state"], found["pid"]) == ("ok", either.pid)


def test_the_environment(either):
    environment = {**os.environ, "MYSQL_PWD": PASSWORD, "MYSQL_UNIX_PORT": either.socket}
    assert server_in("--no-defaults", "-u", "monitor", env=environment)["state"] == "ok"


def test_a_login_path(mysql):
    editor = [
        program("mysql-8.4", "mysql_config_editor"),
        "set",
        "--login-path=m",
        "-umonitor",
        "-S",
        mysql.socket,
        "-p",
    ]
    subprocess.run(editor, input=PASSWORD.encode() + b"\n", check=True, capture_output=True, start_new_session=True)
    assert server_in("--no-defaults", "--login-path=m")["state"] == "ok"


def test_the_prompt(mariadb):
    with terminal() as screen:
        screen.run("--no-defaults", "-S", mariadb.socket, "-u", "monitor", "-p")
        screen.shows("Enter password:")
        screen.type(PASSWORD)
        screen.shows("MariaDB 10", "headroom")
        screen.quit()


@pytest.mark.parametrize("mode", ["DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA"])
def test_caching_sha2_with_a_cold_cache_in_each_tls_mode(mysql, mode):
    mysql.sql("FLUSH PRIVILEGES")
    handshakes = mysql.status("Ssl_finished_accepts")
    found = over_tcp(mysql, f"--ssl-mode={mode}", *([f"--ssl-ca={mysql.datadir}/ca.pem"] if "VERIFY" in mode else []))
    assert (found["state"], found["pid"]) == ("ok", mysql.pid)
    assert mysql.status("Ssl_finished_accepts") - handshakes == (mode != "DISABLED")


def test_tls_that_cannot_be_had_is_refused(mysql, mariadb):
    assert "TLS failed" in over_tcp(mysql, "--ssl-mode=VERIFY_CA")["message"]
    assert "TLS failed" in over_tcp(mysql, "--ssl-mode=VERIFY_IDENTITY", f"--ssl-ca={mysql.datadir}/ca.pem")["message"]
    assert over_tcp(mariadb, "--ssl-mode=REQUIRED")["state"] == "refused"


def test_a_client_certificate(mysql):
    mysql.sql("CREATE USER certified REQUIRE X509")
    files = [f"--ssl-{part}={mysql.datadir}/client-{part}.pem" for part in ("cert", "key")]
    assert over_tcp(mysql, "-ucertified", "--password=", *files)["state"] == "ok"


def test_ed25519(mariadb):
    mariadb.sql("INSTALL SONAME 'auth_ed25519'", f"CREATE USER ed IDENTIFIED VIA ed25519 USING PASSWORD('{PASSWORD}')")
    assert over_tcp(mariadb, "-ued")["state"] == "ok"


def test_the_admin_or_extra_port(either):
    ((port,),) = either.sql(f"SELECT @@{'extra_port' if either.is_mariadb else 'admin_port'}")
    found = over_tcp(either, port=port)
    assert (found["state"], found["pid"]) == ("ok", either.pid)


def test_a_wrong_password_is_tried_once_and_the_rest_works(either):
    refusals = either.status("Aborted_connects")
    taken = records("--no-defaults", "-S", either.socket, "-umonitor", "-pwrong", "--count", 8, "--interval", 0.2)
    assert (taken[-1]["server"]["state"], taken[-1]["server"]["pid"], taken[-1]["redo"]) == (
        "refused",
        either.pid,
        None,
    )
    assert "data" in taken[-1]["filesystems"][0]["roles"]
    assert either.status("Aborted_connects") - refusals == 1


def test_an_unknown_account_is_denied_whichever_plugin_mysql_picks_for_it(mysql):
    said = [server_in("--no-defaults", "-S", mysql.socket, f"-unobody{n}", "-px")["message"] for n in range(6)]
    mysql.sql(
        "CREATE USER old@localhost",
        "UPDATE mysql.user SET plugin = 'mysql_native_password' WHERE user = 'old'",
        "FLUSH PRIVILEGES",
    )
    said.append(server_in("--no-defaults", "-S", mysql.socket, "-uold", "-px")["message"])
    assert "its plugin is off" in said[-1]
    assert [message for message in said if not (message.startswith("Access denied") and "-u" in message)] == []


def test_a_missing_privilege_names_its_grant_once(either):
    either.sql("CREATE USER plain@localhost")
    holder = either.session("BEGIN", "UPDATE sbtest1 SET k = 1 WHERE id = 1")
    either.background("UPDATE sbtest1 SET k = 2 WHERE id = 1")
    result = dbtop("--no-defaults", "-S", either.socket, "-uplain", "--count", 8, "--interval", 0.4)
    holder.close()
    assert result.stderr.count("GRANT PROCESS ON *.* TO 'plain'@'localhost';") == 1
    assert ("headroom" in result.stdout, "row_lock" in result.stdout) == (True, True)


def test_no_password_shows_in_ps_or_reaches_a_child(mariadb, tmp_path):
    root("for the sampler")
    flags = ["--no-defaults", "-S", mariadb.socket, "-umonitor", f"-p{PASSWORD}", "--stacks=always"]
    with watching(*flags, "--record", tmp_path / "r", env={**os.environ, "MYSQL_PWD": PASSWORD}) as watcher:
        watcher.first(lambda record: record["stacks"] and record["server"]["state"] == "ok", "a sample")
        parent = psutil.Process(watcher.process.pid)
        children = parent.children()
        assert len(children) == 2
        assert PASSWORD not in repr([parent.cmdline(), *((child.cmdline(), child.environ()) for child in children)])
    until(
        lambda: not any(child.is_running() and child.status() != "zombie" for child in children), "the children to end"
    )


def test_the_reserved_slot_is_given_back_unless_kept(mariadb):
    mariadb.sql("CREATE USER app@localhost", "SET GLOBAL max_connections = 10")
    held = [mariadb.connect("app") for _ in range(10)]
    try:
        with watching(*mariadb.flags) as watcher:
            record = watcher.first(lambda record: causes(record) == ["connections_full"], "the finding")
            assert "--keep-slot" in record["server"]["message"]
            assert mariadb.sql("SELECT 1") == ((1,),)
        with watching(*mariadb.flags, "--keep-slot") as watcher:
            watcher.first(lambda record: record["server"]["connected"] == 11, "the slot")
            assert server_in(*mariadb.flags)["state"] == "refused"
    finally:
        for connection in held:
            connection.close()


def test_a_failed_handshake_is_not_repeated(mysql):
    before = mysql.status("Connections")
    flags = ["--no-defaults", "-h127.0.0.1", "-P", mysql.port, "--ssl-mode=VERIFY_CA", "--count", 8, "--interval", 0.1]
    assert records(*flags)[-1]["server"]["state"] == "refused"
    assert mysql.status("Connections") - before == 2


def test_the_x_plugins_socket_is_named_as_the_wrong_one_and_tried_once(tmp_path):
    with Server("mysql-8.4", "--mysqlx=ON", f"--mysqlx-socket={tmp_path}/x") as server:
        until((tmp_path / "x").exists, "the X plugin")
        last = records("--no-defaults", "-S", tmp_path / "x", "--count", 5, "--interval", 0.1)[-1]["server"]
        assert (last["state"], "X plugin" in last["message"]) == ("refused", True)
        assert server.status("Mysqlx_connections_accepted") == 1


def test_a_password_goes_in_clear_text_only_where_that_is_safe_or_allowed(mariadb):
    mariadb.sql("INSTALL SONAME 'auth_pam_v1'", "CREATE USER pam IDENTIFIED VIA pam USING 'no-such-service'")
    assert "clear text" in over_tcp(mariadb, "-upam")["message"]
