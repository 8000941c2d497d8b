"""The engine: clock, history and commands."""

__all__: list[str] = []  # Private to dbtop.
