"""All that reads the outside world."""

__all__: list[str] = []  # Private to dbtop.
