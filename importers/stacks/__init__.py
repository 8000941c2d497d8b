"""Saved stacks, in each tool's form."""

__all__: list[str] = []  # Private to dbtop.
