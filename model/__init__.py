"""Pure arithmetic and diagnosis. No I/O."""

__all__: list[str] = []  # Private to dbtop.
