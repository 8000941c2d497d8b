"""Starting helper processes that inherit no secret and ask no network service."""

import os
import sys

_WITHHELD = ("MYSQL_", "MARIADB_", "LIBMYSQL_", "DEBUGINFOD_")

# `python -m` would put the current folder on the path, and dbtop often runs as root in /tmp.
_BOOTSTRAP = "import sys; sys.path[:] = sys.argv.pop(1).split(':'); from {module} import main; main()"


def child_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith(_WITHHELD)}


def python_command(module: str, *arguments: str) -> list[str]:
    """A command that runs `main` in one of dbtop's modules."""
    path = ":".join(entry for entry in sys.path if entry)
    return [sys.executable, "-BE", "-c", _BOOTSTRAP.format(module=module), path, *arguments]
