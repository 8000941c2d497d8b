"""Threads that have waited long for one of InnoDB's latches. Only a saved status text shows this."""

from collections import Counter

from ...text import counted, duration
from ..cause import Cause, Thresholds
from ..facts import Facts
from ..finding import STALLED, Finding, Rank

_ABORTS_AFTER = "InnoDB ends the server once such a wait reaches 600 s, by default."


def check(facts: Facts, thresholds: Thresholds) -> Finding | None:
    reading = facts.tick.innodb
    lasting = [wait for wait in reading.semaphores if wait.waited_s >= thresholds["wait_s"]] if reading else []
    if not (reading and lasting) or facts.tick.stale_s(reading.at):
        return None
    longest = max(lasting, key=lambda wait: wait.waited_s)
    latches = Counter(wait.latch for wait in lasting)
    alike = [wait for wait in lasting if wait.latch == longest.latch]
    least, places = min(wait.waited_s for wait in alike), dict.fromkeys(wait.place for wait in alike)
    evidence = [f"The longest has waited {longest.waited_s:g} s. They wait at {', '.join(list(places)[:5])}."]
    evidence += [f"It is held by {holder}." for holder in {wait.holder for wait in alike if wait.holder}][:1]
    evidence += [f"{counted(n, 'other')} on {latch}." for latch, n in latches.most_common(4) if latch != longest.latch]
    over = least // 100 * 100 if least >= 100 else int(least)
    return Finding(
        "semaphore_wait",
        Rank.QUEUE,
        f"{counted(len(alike), 'wait')} of {'over ' * (over < least)}{over:g} s"
        f"{' or more' * (over == least < longest.waited_s)} on {longest.latch}, a latch inside InnoDB.",
        tuple(evidence),
        f"Find its holder with `dbtop pmp`, and check the disks: a latch that is held for {duration(least)} usually "
        f"waits for one. {_ABORTS_AFTER}",
        len(lasting),
        longest.waited_s,
        severity=STALLED,
        object=longest.latch,
    )


CAUSE = Cause("semaphore_wait", check, 1, is_proof=True, thresholds={"wait_s": 2})
