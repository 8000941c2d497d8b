"""Why the statements of a range of the profile are slow."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from ..profile.aggregate import Breakdown
from ..profile.calls import Calls
from ..profile.compare import Comparison, compare_sums
from ..profile.rows import main_values
from ..profile.samples import ActivitySample
from .inspections import Inspections
from .reasons import Measured, reason_of
from .scanning import Reason


class Reasons:
    def __init__(
        self,
        now: Breakdown,
        before: Breakdown | None,
        known: Inspections,
        settings: Mapping[str, str],
        samples: Sequence[ActivitySample] = (),
    ) -> None:
        """The breakdowns have the statement among their columns. The samples lend their stacks."""
        self._now, self._before, self.known, self._settings, self._samples = now, before, known, settings, samples
        self.schemas, self._waits = main_values(now, "schema"), main_values(now, "wait")

    @cached_property
    def _comparisons(self) -> dict[str, Comparison]:
        return {key[0]: each for key, each in compare_sums(self._now, self._before, "statement").items()}

    def of(self, statement: str) -> Reason:
        calls, comparison = self._now.calls.get(statement, Calls()), self._comparisons.get(statement)
        rows = (row for sample in self._samples for row in sample.rows if row.work.statement == statement)
        measured = Measured(
            calls,
            calls.rows_a_call,
            calls.count / self._now.counted_s if calls.count and self._now.counted_s else None,
            comparison and comparison.calls_ratio and comparison.calls_ratio / comparison.noise,
            comparison and max(comparison.rows_ratio or 0, comparison.latency_ratio or 0),
            self._waits.get(statement),
            [row.thread.stack for row in rows if row.thread and row.thread.stack],
        )
        return reason_of(statement, self.schemas.get(statement), measured, self.known, self._settings)
