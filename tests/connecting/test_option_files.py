"""Option files and the login file, with my_print_defaults as the oracle."""

import os
import random
import subprocess

import pytest

from dbtop.collectors.mysql.option_files import Option, OptionReader
from dbtop.collectors.mysql.settings import COMMAND_LINE, Defaults, Settings, load_settings
from dbtop.model.errors import DbtopError
from lab.builds import program
from lab.programs import dbtop

GROUPS = ["client", "mysql", "mysqld"]


def ours(path):
    options = OptionReader(GROUPS).read(str(path))
    return "".join(f"--{o.name}{'' if o.value is None else f'={o.value}'}\n" for o in options)


def theirs(path):
    command = [program("mysql-8.4", "my_print_defaults"), f"--defaults-file={path}", "--show", *GROUPS]
    return subprocess.run(command, capture_output=True).stdout.decode(errors="surrogateescape")


def test_random_values_read_as_the_client_reads_them(tmp_path):
    chance, pieces = (
        random.Random(1),
        ["a", "é", " ", "\t", "#", ";", "'", '"', "\\", "\\n", "\\s", "\\x", "=", "%", "[", "]"],
    )
    values = ["".join(chance.choices(pieces, k=chance.randrange(7))) for _ in range(3000)]
    (tmp_path / "my.cnf").write_text("[client]\n" + "".join(f" key{n} = {value}\n" for n, value in enumerate(values)))
    assert ours(tmp_path / "my.cnf").split("\n--") == theirs(tmp_path / "my.cnf").split("\n--")


def test_includes_groups_and_order(tmp_path):
    files = {
        "my.cnf": f"[other]\nuser=no\n!includedir {tmp_path}/conf.d\n[Client] # why\nuser=main\nbare\n"
        f"!include {tmp_path}/missing.cnf\n!include {tmp_path}/last.cnf\nport=1\r\n",
        "conf.d/b.cnf": "[mysql]\nuser=b",
        "conf.d/a.cnf": "[client]\nuser=a\n",
        "conf.d/c.conf": "[client]\nuser=no\n",
        "conf.d/open.cnf": "[client]\nuser=no\n",
        "last.cnf": "[mysqld]\npassword=caf\udce9\n",
    }
    (tmp_path / "conf.d").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_bytes(os.fsencode(text))
    (tmp_path / "conf.d/open.cnf").chmod(0o666)
    assert ours(tmp_path / "my.cnf") == theirs(tmp_path / "my.cnf")
    assert ours(tmp_path / "my.cnf").startswith("--user=a\n--user=b\n--user=main\n--bare\n")


def test_third_party_files(samples):
    paths = sorted((samples / "option-files").iterdir())
    assert paths
    for path in paths:
        assert ours(path) == theirs(path), path.name
    with pytest.raises(DbtopError, match=r"newline.cnf:4: port is 'PORT'"):
        load_settings(Defaults(file=str(samples / "option-files/whitespace-no-final-newline.cnf")), [])


def test_precedence_is_environment_files_login_file_flags(tmp_path, monkeypatch):
    editor = [program("mysql-8.4", "mysql_config_editor"), "set", "--login-path=admin", "--user=é#x", "--port=3"]
    subprocess.run(editor, check=True)
    (tmp_path / "my.cnf").write_text(
        "[client]\nuser=file\nloose_ssl_mode=required\nhost=file\n[client_b]\nhost=suffixed\n"
    )
    monkeypatch.setenv("MYSQL_HOST", "environment")
    monkeypatch.setenv("MYSQL_PWD", "secret")
    defaults = Defaults(file=str(tmp_path / "my.cnf"), group_suffix="_b", login_path="admin")
    settings = load_settings(defaults, [Option("port", "4", COMMAND_LINE)])
    assert [settings.get(name) for name in ("password", "host", "user", "port")] == ["secret", "suffixed", "é#x", "4"]
    assert (settings.ssl_mode, settings.options["host"].origin) == ("REQUIRED", f"{tmp_path}/my.cnf:6")
    assert "secret" not in repr(settings.options)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("password=hunter2\n", ":1: an option comes before"),
        ("[client\n", ":1: a group"),
        ("[client]\n" * 200_000, "over 1 MiB"),
    ],
    ids=["no-group", "open-group", "huge"],
)
def test_a_mistake_names_its_line_and_never_quotes_it(tmp_path, text, cause):
    (tmp_path / "my.cnf").write_text(text)
    said = dbtop(f"--defaults-file={tmp_path}/my.cnf", status=1).stderr
    assert (cause in said, "hunter2" in said) == (True, False)


@pytest.mark.parametrize(
    ("options", "mode"),
    [
        ("ssl-mode=DISABLED ssl=1", "PREFERRED"),
        ("ssl-mode=REQUIRED ssl=1", "REQUIRED"),
        ("ssl-mode=DISABLED ssl-ca=x", "DISABLED"),
        ("ssl=0 ssl-ca=x", "VERIFY_CA"),
        ("ssl-ca=x ssl=0", "DISABLED"),
    ],
)
def test_a_later_tls_option_overrides_an_earlier_one(options, mode):
    assert Settings(Option(*option.split("="), "file") for option in options.split()).ssl_mode == mode


def test_an_include_loop_ends(tmp_path):
    (tmp_path / "my.cnf").write_text(f"!include {tmp_path}/my.cnf\n" * 9)
    assert "loop of !include" in dbtop(f"--defaults-file={tmp_path}/my.cnf", status=1).stderr


@pytest.mark.parametrize("arguments", [["-p", "hunter2"], ["-phunter2", "--bogus"], ["--passwd=hunter2"]])
def test_a_usage_error_never_repeats_a_password(arguments):
    assert "hunter2" not in dbtop("--no-defaults", *arguments, status=2).stderr
