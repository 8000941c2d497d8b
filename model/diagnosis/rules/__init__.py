"""One small rule for each cause."""

__all__: list[str] = []  # Private to dbtop.
