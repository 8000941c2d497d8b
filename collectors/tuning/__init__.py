"""What tells why a statement is slow: a real call, its tables' definitions and its plan."""

__all__: list[str] = []  # Private to dbtop.
