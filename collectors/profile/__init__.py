"""Taking looks: at the process list with its threads, or at threads alone."""

__all__: list[str] = []  # Private to dbtop.
