"""What each view draws: pure functions from a Scene to lines."""

__all__: list[str] = []  # Private to dbtop.
