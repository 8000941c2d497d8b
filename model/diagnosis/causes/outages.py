"""The server is down, recovering or frozen."""

import re
import shlex

from ...events import ERROR
from ...stacks.names import stack_names
from ...text import duration, size
from .. import symptoms, wording
from ..cause import Cause, Thresholds
from ..facts import Facts
from ..finding import STALLED, Finding, Tier
from ..remedies import RAISE_MEMORY_LIMIT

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


def _crash_recovery(facts: Facts, _: Thresholds) -> Finding | None:
    if not (evidence := _recovery(facts)) or not (reading := facts.tick.process.reading):
        return None
    return Finding(
        "crash_recovery",
        f"The server crashed, and has been in crash recovery for {duration(round(reading.starting_s or 0))}.",
        (*evidence, *_killed_for_memory(facts)[:1]),
        "Wait: another restart only begins the recovery again. For why it ended, read the error log and `dmesg`.",
        severity=STALLED,
    )


def _server_down(facts: Facts, _: Thresholds) -> Finding | None:
    """The server has ended, or is starting again. After a crash it first replays its redo log."""
    symptom, tick = facts.suffers(symptoms.GONE), facts.tick
    if symptom is None:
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
    if killed := _killed_for_memory(facts):
        summary = "The server is down: the kernel has killed it for want of memory."
        advice = RAISE_MEMORY_LIMIT if tick.memory.limit_file else "Find what else takes the box's memory."
        advice += " Or lower innodb_buffer_pool_size. Then start it, unless its supervisor does."
        return Finding("server_down", summary, killed, advice, severity=STALLED, object=tick.memory.limit_file)
    return Finding("server_down", f"{symptom.phrase}.", tuple(evidence), advice, severity=STALLED)


def _killed_for_memory(facts: Facts) -> tuple[str, ...]:
    """The evidence for it. The kernel counts such kills, but tells only its log whom it killed."""
    killed_at, memory = facts.tick.host.oom_killed_at, facts.tick.memory
    if killed_at is None or abs(facts.tick.at - facts.troubled_s - killed_at) > _BURST_S:
        return ()
    return (
        "The OOM killer ended a process just as the server went. `dmesg` has its report.",
        *([f"The server last had {size(memory.marks[-1].used)}."] if memory.marks else []),
        *([f"Its cgroup's limit is in {memory.limit_file}"] if memory.limit_file else []),
    )


def _cgroup_frozen(facts: Facts, _: Thresholds) -> Finding | None:
    """The server's cgroup is frozen, as by `docker pause`. Its threads look blocked or asleep, never stopped."""
    if (file := facts.limits.frozen_by) is None:
        return None
    thaw = f"echo {'THAWED' if file.endswith('.state') else 0} > {shlex.quote(file)}"
    return Finding(
        "cgroup_frozen",
        "The server's cgroup is frozen, so none of its threads runs.",
        (f"It is frozen in {file}",),
        f"Thaw it with what froze it, such as `docker unpause` or `systemctl thaw`. Failing that: `{thaw}`",
        severity=STALLED,
        object=file,
    )


CAUSES = (
    Cause(
        "crash_recovery",
        _crash_recovery,
        Tier.OUTAGE,
        "A process that does not listen yet, with recovery in its log or its stacks",
        trap="There is no socket to ask",
        for_s=1,
        explains=(symptoms.GONE,),
    ),
    Cause(
        "server_down",
        _server_down,
        Tier.OUTAGE,
        "A server that was up takes no connection. Its last errors, or a kill for want of memory, are the evidence",
        for_s=2,
        explains=(symptoms.GONE,),
        yields_to=("crash_recovery",),
        is_vague=True,
    ),
    Cause(
        "cgroup_frozen",
        _cgroup_frozen,
        Tier.OUTAGE,
        "`cgroup.freeze` or `freezer.state`",
        trap="No thread is in state T",
        for_s=2,
        is_proof=True,
    ),
)
