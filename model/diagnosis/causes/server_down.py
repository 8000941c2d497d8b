"""The server has ended, or is starting again. After a crash it first replays its redo log."""

import re

from ...events import ERROR
from ...stacks.names import stack_names
from ...text import duration
from .. import signs, wording
from ..cause import Cause, Thresholds
from ..facts import Facts
from ..finding import STALLED, Finding, Rank

_RECOVERS = re.compile("crash recovery|not shutdown normally", re.IGNORECASE)
_SHUTS_DOWN = re.compile("shutdown", re.IGNORECASE)
_RECENT_S, _BURST_S = 120.0, 5.0


def _recovery(facts: Facts) -> list[str]:
    """The evidence for it."""
    tick, reading = facts.tick, facts.tick.process.reading
    if reading is None or reading.starting_s is None:
        return []
    lines = (line for line in tick.events.lines if line.time >= tick.time - reading.starting_s - 2)
    stacks = facts.sweep.stacks if facts.sweep else ()
    frames = (
        name for stack in stacks for name in stack_names(stack) if name.startswith(("recv_recovery", "recv_apply"))
    )
    return [
        *[wording.logged(line) for line in lines if _RECOVERS.search(line.text)][:1],
        *[f"A thread is in {name}." for name in frames][:1],
    ]


def check_recovery(facts: Facts, _: Thresholds) -> Finding | None:
    if not (evidence := _recovery(facts)) or not (reading := facts.tick.process.reading):
        return None
    return Finding(
        "crash_recovery",
        Rank.STOPPED,
        f"The server crashed, and has been in crash recovery for {duration(round(reading.starting_s or 0))}.",
        tuple(evidence),
        "Wait: another restart only begins the recovery again. For why it ended, read the error log and `dmesg`.",
        severity=STALLED,
    )


def check(facts: Facts, _: Thresholds) -> Finding | None:
    sign, tick = facts.suffers(signs.GONE), facts.tick
    if sign is None:
        return None
    recent = [line for line in tick.events.lines if tick.time - line.time < facts.troubled_s + _RECENT_S]
    last_words = [line for line in recent if line.level == ERROR or _SHUTS_DOWN.search(line.text)]
    # The first error of the last burst is the reason. Those after it only say that the server gives up.
    burst = [line for line in last_words if line.level == ERROR and last_words[-1].time - line.time <= _BURST_S]
    evidence = list(dict.fromkeys(map(wording.logged, (*burst[:2], *last_words[-2:]))))
    evidence = evidence or [tick.link.message or "SQL does not answer."]
    advice = "Read the error log, and `dmesg` for the OOM killer. Then start it, unless its supervisor does."
    if tick.process.pid:
        advice = "Wait for it to start or stop, and follow the error log."
    return Finding("server_down", Rank.STOPPED, f"{sign.phrase}.", tuple(evidence), advice, severity=STALLED)


RECOVERY = Cause("crash_recovery", check_recovery, 1, (signs.GONE,))
CAUSE = Cause("server_down", check, 2, (signs.GONE,), yields_to=(RECOVERY.name,))
