"""Printing aggregated stacks, for `pmp` and `profile`."""

import sys

from ..export.profiles import profile_lines
from ..model.errors import UsageError
from ..model.stacks.profile import Profile

STACK_FORMATS = ("pmp", "folded", "speedscope", "svg", "pprof")


def check_output(form: str) -> None:
    """Before the work that it would waste."""
    if form == "pprof" and sys.stdout.isatty():
        raise UsageError("--format pprof is not text. Send it to a file, as in `> stacks.pb.gz`.")


def print_stacks(profile: Profile, form: str) -> None:
    if form == "pprof":
        from ..export.pprof import pprof_bytes

        sys.stdout.buffer.write(pprof_bytes(profile))
    else:
        sys.stdout.writelines(profile_lines(profile, form))
