"""The mysql client's connection flags."""

import argparse
import os
import sys
from contextlib import suppress

from ..collectors.mysql.option_files import Option
from ..collectors.mysql.settings import COMMAND_LINE, NAMES, SSL_MODES, Defaults, Settings, load_settings
from ..model.errors import DbtopError
from ..system.procfs import read_short, split_stat
from .arguments import whole_number
from .client_flags import IDLE_VALUES, SWITCHES, respelled

_ARGUMENTS_START = 45  # In /proc/self/stat, counted from the state.


def add_connection_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("connection, as for the mysql client").add_argument
    add("--pid", type=whole_number(1), help="the server's process, where several run")
    add("-u", "--user")
    add("-p", "--password", action="store_true", help="prompt for it; or -pPASSWORD, --password=PASSWORD")
    add("-h", "--host")
    add("-P", "--port", type=whole_number(1, 65535), help="also the admin or extra port")
    add("-S", "--socket")
    add("--protocol", type=str.lower, choices=("tcp", "socket"))
    add("--no-defaults", action="store_true", help="read no option file")
    add("--defaults-file", metavar="FILE", help="read only this option file")
    add("--defaults-extra-file", metavar="FILE", help="read this option file too")
    add("--defaults-group-suffix", metavar="SUFFIX")
    add("--login-path", metavar="NAME", help="a login saved by mysql_config_editor")
    add("--ssl-mode", type=str.upper, choices=SSL_MODES, metavar="MODE", help=", ".join(SSL_MODES))
    for name in ("ssl-ca", "ssl-capath", "ssl-cert", "ssl-key", "ssl-crl", "ssl-crlpath", "server-public-key-path"):
        add(f"--{name}", metavar="PATH")
    add("--ssl-cipher", metavar="LIST")
    add("--tls-version", metavar="LIST")
    add("--connect-timeout", type=whole_number(0, 31_536_000), metavar="S", help="for reaching a host (default: 5)")
    add("--bind-address", metavar="ADDRESS")
    add("--ssl", action="store_const", const="1", help="MariaDB's spelling of --ssl-mode=PREFERRED")
    add("--ssl-verify-server-cert", action="store_const", const="1", help="MariaDB's spelling of VERIFY_IDENTITY")
    add("--enable-cleartext-plugin", action="store_const", const="1", help="send a clear-text password without TLS")
    for name in SWITCHES:
        shown = "MariaDB's spelling of --ssl-mode=DISABLED" if name == "ssl" else argparse.SUPPRESS
        add(f"--skip-{name}", dest=name.replace("-", "_"), action="store_const", const="0", help=shown)
    add("-D", "--database", *(f"--{name}" for name in IDLE_VALUES), help=argparse.SUPPRESS)


def parse_with_password(parser: argparse.ArgumentParser, arguments: list[str]) -> argparse.Namespace:
    """A password is attached to its flag or prompted for. It never reaches argparse, whose errors quote arguments."""
    others: list[str] = []
    typed, known = None, set(parser._option_string_actions)
    for original in arguments:
        for argument in [original] if "--" in others else respelled(original, known):
            prefix = next((p for p in ("--password=", "-p") if argument.startswith(p) and argument != "-p"), None)
            if prefix:
                typed = argument.removeprefix(prefix)
                _hide_from_ps(original, original.removesuffix(typed))
            else:
                others.append(argument)
    options = parser.parse_args(["--help"] if others == ["-h"] else others)
    options.typed_password = typed
    return options


def connection_settings(options: argparse.Namespace) -> Settings:
    given = {name: getattr(options, name.replace("-", "_")) for name in NAMES if name != "password"}
    typed = [Option(name, str(value), COMMAND_LINE) for name, value in given.items() if value is not None]
    if options.password or options.typed_password is not None:
        typed.append(Option("password", options.typed_password, COMMAND_LINE))
    defaults = Defaults(
        options.no_defaults,
        options.defaults_file,
        options.defaults_extra_file,
        options.defaults_group_suffix,
        options.login_path,
    )
    settings = load_settings(defaults, typed)
    if settings.wants_prompt:
        settings.set(Option("password", _prompt(), COMMAND_LINE))
    return settings


def _prompt() -> str:
    import getpass
    import warnings

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", getpass.GetPassWarning)
            return getpass.getpass("Enter password: ")
    except EOFError:
        raise DbtopError("No password was entered. Without a terminal, put it in an option file.") from None


def _hide_from_ps(argument: str, prefix: str) -> None:
    """Overwrites it in this process's argument area, as the mysql client does."""
    secret = os.fsencode(argument)
    with suppress(OSError, IndexError), open("/proc/self/mem", "r+b", buffering=0) as memory:
        start, end = map(int, split_stat(read_short("/proc/self/stat"))[1][_ARGUMENTS_START : _ARGUMENTS_START + 2])
        area = os.pread(memory.fileno(), end - start, start)
        hidden = prefix.encode().ljust(len(secret), b"x")
        os.pwrite(memory.fileno(), area.replace(b"\0" + secret + b"\0", b"\0" + hidden + b"\0"), start)
    sys.argv[:] = [prefix if word == argument else word for word in sys.argv]
