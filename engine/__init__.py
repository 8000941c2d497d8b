"""The clock, and the sources' cadences and budgets."""

__all__: list[str] = []  # Private to dbtop.
