"""Output formats."""

__all__: list[str] = []  # Private to dbtop.
