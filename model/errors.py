"""Failures that a user can act on."""


class DbtopError(Exception):
    """The message names the cause and the remedy, and is shown without a traceback."""


class UsageError(DbtopError):
    """The command line is wrong."""
