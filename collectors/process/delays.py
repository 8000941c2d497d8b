"""Why one of dbtop's own processes is slow."""

from ...system.procfs import read_short, split_stat
from .cgroups import Cgroups


def cpu_shortage(pid: int) -> str | None:
    """None unless it waits for a CPU, rather than for a disk or a lock."""
    if split_stat(read_short(f"/proc/{pid}/stat"))[1][:1] != [b"R"]:
        return None
    if (quota := Cgroups(pid).cpu_quota()) is not None:
        return f"dbtop is held to {quota:.2g} of a core by its CPU quota. Raise that, or run dbtop outside it."
    return "dbtop gets too little CPU. Run it without nice, or on a core that has time to spare."
