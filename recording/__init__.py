"""The recording file: writing, reading and retention."""

__all__: list[str] = []  # Private to dbtop.
