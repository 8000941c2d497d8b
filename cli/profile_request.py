"""What `dbtop profile` was asked for, whatever it reads."""

from typing import NamedTuple

from ..export.breakdowns import QueryProfile, Stretch
from ..model.profile.rows import FIGURES


class Request(NamedTuple):
    by: tuple[str, ...] | None
    sort: str | None
    search: str
    explains: bool

    def shown(self, *, has_waits: bool = True) -> tuple[str, ...]:
        """A statement's figures are not split between its waits, so to rank by them is to rank statements."""
        return self.by or (("wait", "statement") if has_waits and self.sort not in FIGURES else ("statement",))

    def summed(self) -> tuple[str, ...]:
        """With the columns that a statement's row tells of."""
        by = self.shown()
        return tuple(dict.fromkeys((*by, "schema", "wait"))) if "statement" in by else by

    def profile(self, main: Stretch, other: Stretch | None = None, *, has_waits: bool = True) -> QueryProfile:
        return QueryProfile(main, other, self.shown(has_waits=has_waits), self.sort, self.search)
