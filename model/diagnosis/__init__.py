"""From figures to findings."""

__all__: list[str] = []  # Private to dbtop.
