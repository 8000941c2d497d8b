"""Phrases that several rules use."""

from collections.abc import Sequence

from ..disks.device import Disk
from ..events import LogLine
from ..host import Blocked
from ..message_masking import masked_message
from ..sample import Neighbour
from ..text import counted, duration
from .signs import Lead

_MOST_THREADS = 3
_LONGEST_STATEMENT = 120


def waiting(count: int | None, noun: str = "thread") -> str:
    """As in "3 threads wait"."""
    return f"{noun}s wait" if not count else f"{counted(count, noun)} wait{'s' if count == 1 else ''}"


def device(disk: Disk) -> str:
    return f"{disk.shown_name} ({', '.join(disk.roles)})" if disk.roles else disk.name


def process(neighbour: Neighbour) -> str:
    return f"{neighbour.name} (pid {neighbour.pid})"


def blocked_threads(blocked: Sequence[Blocked]) -> list[str]:
    lines = []
    for entry in sorted(blocked, key=lambda entry: (entry.thread.kernel.file is None, -entry.stuck_s))[:_MOST_THREADS]:
        thread, kernel = entry.thread, entry.thread.kernel
        call = "".join(f" {word} {part}" for word, part in (("in", kernel.syscall), ("on", kernel.file)) if part)
        lasted = f" for {duration(entry.stuck_s)}" if entry.stuck_s else ""
        channel = f" ({kernel.wchan})" if kernel.wchan else ""
        lines.append(f"Thread {thread.tid} {thread.name} is blocked{call}{lasted}{channel}.")
    return lines


def logged(line: LogLine) -> str:
    return f"Error log: {masked_message(line.text)}"


def statement(text: str) -> str:
    return f'"{text[:_LONGEST_STATEMENT]}{"..." * (len(text) > _LONGEST_STATEMENT)}"'


def where_time_goes(lead: Lead) -> str:
    """To follow a phrase."""
    place = lead.wait if lead.wait.startswith(("in ", "waiting")) else f"in {lead.wait}"
    place = "on the CPU, or queueing for it" if lead.wait == "CPU" else place
    return f"; {lead.share:.0%} of the time is spent {place}" if lead.parts else f"; the leading wait is {lead.wait}"


def sent_by(lead: Lead | None) -> list[str]:
    if lead is None or lead.statement is None:
        return [f"It is {lead.client} that waits."] if lead and lead.client else []
    share = f"{lead.statement_share:.0%} of the load is" if lead.parts else "Most were in"
    state = f" Most are in the state {lead.state!r}." if lead.state and lead.wait not in lead.state.lower() else ""
    return [f"{share} {statement(lead.statement)}{f' from {lead.client}' if lead.client else ''}.{state}"]
