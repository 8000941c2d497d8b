"""External stack dumpers."""

__all__: list[str] = []  # Private to dbtop.
