"""procfs, child processes and text files: what several layers need."""

__all__: list[str] = []  # Private to dbtop.
