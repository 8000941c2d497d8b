"""Temporary tables that outgrow memory. Their cost is mostly CPU."""

import re
from collections.abc import Mapping

from ...profile.looks import CLIENT
from ...profile.usual import rate_of
from ...stacks.signatures import DISK_READ, DISK_WRITE
from ...text import number, size
from ...versions import is_mysql_8, release
from .. import wording
from ..cause import Cause, Thresholds
from ..facts import Facts
from ..finding import SLOW, Finding, Rank
from ..signs import STRAINED, Lead
from ..slowness import ON_CPU

_WAITS = (*ON_CPU, DISK_READ, DISK_WRITE)
_CREATED, _ENGINE = "created_tmp_disk_tables", "internal_tmp_mem_storage_engine"
# MySQL 8 leaves some of those that outgrow its TempTable engine out of the count.
_ON_DISK = re.compile(
    r"intrinsic_table_\w+|row_search_no_mvcc|create_ondisk_from_heap|create_internal_tmp_table_from_heap"
)


def _is_counted(facts: Facts, lead: Lead, least_per_s: float) -> bool:
    created, calls = facts.now.rates.get(_CREATED, 0), facts.digests.get(lead.statement or "")
    if created < max(least_per_s, 3 * (facts.tick.usual.rate(_CREATED) or 0)):
        return False
    is_its = calls is not None and calls.disk_tables >= calls.count / 2
    return is_its or created >= (rate_of(lead.statement, facts.now.rates) or 0) / 10


def _limits(settings: Mapping[str, str]) -> str:
    """MySQL 8's TempTable engine has one limit for all tables together, and from 8.0.28 another for each."""
    if not is_mysql_8(settings) or settings.get(_ENGINE) == "MEMORY":
        return "tmp_table_size and max_heap_table_size"
    return "tmp_table_size and temptable_max_ram" if release(settings) >= (8, 0, 28) else "temptable_max_ram"


def check(facts: Facts, thresholds: Thresholds) -> Finding | None:
    if (lead := facts.lead_in(*_WAITS)) is None:
        return None
    stacks = facts.working_stacks(CLIENT)
    on_disk = sum(_ON_DISK.search(stack) is not None for stack in stacks)
    if _is_counted(facts, lead, thresholds["per_s"]):
        seen = f"{number(facts.now.rates[_CREATED])} a second go to disk"
    elif on_disk >= max(3, len(stacks) / 3):
        seen = f"{on_disk} of {len(stacks)} stacks work on one on disk"
    else:
        return None
    limit = facts.activity.setting("tmp_table_size")
    return Finding(
        "tmp_tables",
        Rank.STATEMENT,
        f"Temporary tables outgrow memory: {seen}.",
        (*wording.sent_by(lead), *([f"The global tmp_table_size is {size(float(limit))}."] if limit else ())),
        f"Give that statement an index or fewer columns, or raise {_limits(facts.activity.settings)}.",
        lead.threads,
        severity=SLOW,
    )


CAUSE = Cause(
    "tmp_tables",
    check,
    explains=(*_WAITS, STRAINED),
    thresholds={"per_s": 2},
    counters=(_CREATED,),
    variables=("tmp_table_size", _ENGINE),
)
