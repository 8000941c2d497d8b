"""Other tools' files and texts, as the same streams."""

__all__: list[str] = []  # Private to dbtop.
