"""Arguments and wiring, one module a command."""

__all__: list[str] = []  # Private to dbtop.
