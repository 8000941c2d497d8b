"""The SQL connection and what is asked over it."""

__all__: list[str] = []  # Private to dbtop.
