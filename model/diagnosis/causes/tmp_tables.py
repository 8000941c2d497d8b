"""Temporary tables that outgrow memory. Their cost is mostly CPU."""

import re
from collections.abc import Mapping

from ...activity import DISK_TABLES
from ...capabilities import capabilities_of
from ...profile.baseline import rate_of
from ...profile.samples import CLIENT
from ...text import number, size
from ...waits import DISK_READ, DISK_WRITE, ON_CPU
from .. import wording
from ..cause import Cause, Threshold, Thresholds
from ..facts import Facts
from ..finding import SLOW, Finding, Tier
from ..symptoms import STRAINED, TopWait

_WAITS = (*ON_CPU, DISK_READ, DISK_WRITE)
_ENGINE = "internal_tmp_mem_storage_engine"
# MySQL 8 leaves some of those that outgrow its TempTable engine out of the count.
_ON_DISK = re.compile(
    r"intrinsic_table_\w+|row_search_no_mvcc|create_ondisk_from_heap|create_internal_tmp_table_from_heap"
)
_NEEDS_NONE = re.compile(
    r"(?:INSERT|REPLACE)\b(?!.*\b(?:SELECT|TABLE)\b)|(?:COMMIT|ROLLBACK|BEGIN|START)\b"
    r"|(?:SELECT|DELETE|UPDATE(?=[^,]*\bSET\b))\b(?!.*(?:\b(?:SELECT|DISTINCT|BY|OVER|JOIN|(?i:\w+_schema))\b|\.\.\.$))"
)
"""By its text, unless that is cut. A view may need one all the same, and then the stacks tell."""


def _is_counted(facts: Facts, top: TopWait, least_per_s: float) -> bool:
    created, entry = facts.now.rates.get(DISK_TABLES, 0), facts.account.get(top.statement or "")
    if created < max(least_per_s, 3 * (facts.tick.baseline.rate(DISK_TABLES) or 0)):
        return False
    if entry and entry.is_timed and not entry.calls.is_estimate and entry.calls.disk_tables >= entry.calls.count / 2:
        return True
    if _NEEDS_NONE.match(top.statement or ""):  # Any monitor that reads information_schema adds to the count.
        return False
    calls_per_s = entry and entry.is_timed and entry.comparison.now.calls_per_s
    return created >= (calls_per_s / 3 if calls_per_s else (rate_of(top.statement, facts.now.rates) or 0) / 10)


def _limits(settings: Mapping[str, str]) -> str:
    """MySQL 8's TempTable engine has one limit for all tables together, and from 8.0.28 another for each."""
    server = capabilities_of(settings)
    if not server.has_temptable or settings.get(_ENGINE) == "MEMORY":
        return "tmp_table_size and max_heap_table_size"
    return "tmp_table_size and temptable_max_ram" if server.limits_each_temptable else "temptable_max_ram"


def check(facts: Facts, thresholds: Thresholds) -> Finding | None:
    if (top := facts.top_wait_in(*_WAITS)) is None:
        return None
    stacks = facts.working_stacks(CLIENT)
    on_disk = sum(_ON_DISK.search(stack) is not None for stack in stacks)
    if _is_counted(facts, top, thresholds["per_s"]):
        seen = f"{number(facts.now.rates[DISK_TABLES])} a second go to disk"
    elif on_disk >= max(3, len(stacks) / 3):
        seen = f"{on_disk} of {len(stacks)} stacks work on one on disk"
    else:
        return None
    limit = facts.activity.setting("tmp_table_size")
    return Finding(
        "tmp_tables",
        f"Temporary tables outgrow memory: {seen}.",
        (*wording.sent_by(top), *([f"The global tmp_table_size is {size(float(limit))}."] if limit else ())),
        f"Give that statement an index or fewer columns, or raise {_limits(facts.activity.settings)}.",
        top.threads,
        severity=SLOW,
    )


CAUSES = (
    Cause(
        "tmp_tables",
        check,
        Tier.CAUSE,
        "Temporary tables on disk, by the counter or the stacks",
        trap="The cost is CPU",
        explains=(*_WAITS, STRAINED),
        thresholds={"per_s": Threshold(2, "Temporary tables that go to disk")},
        counters=(DISK_TABLES,),
        variables=("tmp_table_size", _ENGINE),
    ),
)
