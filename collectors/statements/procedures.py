"""Stored programs as a whole. The digest of a CALL lacks the rows of the statements inside."""

from ...model.grants import PERFORMANCE_SCHEMA
from ...model.profile.calls import Calls
from ..mysql.channel import Channel
from .gains import SUMS, calls_of

_PROGRAMS = (
    f"SELECT CONCAT(OBJECT_SCHEMA, '.', OBJECT_NAME), COUNT_STAR, SUM_TIMER_WAIT, {SUMS} "
    "FROM performance_schema.events_statements_summary_by_program WHERE COUNT_STAR > 0 LIMIT 500"
)


def procedure_totals(channel: Channel) -> dict[str, Calls]:
    return {name or "": calls_of(sums) for name, *sums in channel.try_ask(_PROGRAMS, PERFORMANCE_SCHEMA) or ()}


class Procedures:
    def __init__(self) -> None:
        self._totals: dict[str, Calls] = {}

    def gains(self, channel: Channel) -> dict[str, Calls]:
        last, self._totals = self._totals, procedure_totals(channel)
        grown = (name for name, total in self._totals.items() if total.count > last.get(name, total).count)
        return {name: self._totals[name] - last[name] for name in grown}
