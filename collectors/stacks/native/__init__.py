"""The sampler that never stops a thread."""

__all__: list[str] = []  # Private to dbtop.
