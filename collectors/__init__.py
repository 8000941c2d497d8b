"""All that reads the live box."""

__all__: list[str] = []  # Private to dbtop.
