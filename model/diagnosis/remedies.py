"""Advice that several causes give, in the words of this server's flavour and version."""

from ..versions import is_mariadb, release
from .facts import Facts

PURGE_BINARY_LOGS = (
    "Before you purge binary logs, check that every replica has read them and that no backup needs them: "
    "the server protects only those that a connected replica is reading."
)


def spare_port(facts: Facts) -> str:
    """The variable for the port that stays open to an administrator."""
    settings = facts.tick.activity.settings
    if not release(settings):
        return "admin_port or extra_port"
    return "extra_port" if is_mariadb(settings) or release(settings) < (8, 0, 14) else "admin_port"
