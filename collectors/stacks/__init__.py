"""Stack samples, live or from saved dumps."""

__all__: list[str] = []  # Private to dbtop.
