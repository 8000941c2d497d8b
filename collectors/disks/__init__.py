"""Block devices, filesystems and their limits."""

__all__: list[str] = []  # Private to dbtop.
