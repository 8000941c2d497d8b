"""Palettes and glyph sets, as data."""

__all__: list[str] = []  # Private to dbtop.
