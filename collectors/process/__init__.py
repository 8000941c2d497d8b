"""Processes and threads, as /proc shows them."""

__all__: list[str] = []  # Private to dbtop.
