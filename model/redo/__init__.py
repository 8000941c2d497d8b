"""Redo limits, headroom and sizing."""

__all__: list[str] = []  # Private to dbtop.
