"""Which server it is, by its variables."""

import re
from collections.abc import Mapping

_NUMBERS = re.compile(r"(\d+)\.(\d+)\.(\d+)")


def is_mariadb(settings: Mapping[str, str]) -> bool:
    return "MariaDB" in settings.get("version", "")


def release(settings: Mapping[str, str]) -> tuple[int, ...]:
    return tuple(map(int, match.groups())) if (match := _NUMBERS.match(settings.get("version", ""))) else ()


def is_mysql_8(settings: Mapping[str, str]) -> bool:
    """Or later."""
    return not is_mariadb(settings) and release(settings) >= (8,)


def has_performance_schema(settings: Mapping[str, str]) -> bool:
    return settings.get("performance_schema") == "ON"
