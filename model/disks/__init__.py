"""Device rates, baselines and states."""

__all__: list[str] = []  # Private to dbtop.
