"""What it takes to tell why a statement is slow: its calls, its tables and its plan."""

__all__: list[str] = []  # Private to dbtop.
