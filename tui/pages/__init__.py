"""What each view draws: pure functions from a RenderContext to lines."""

__all__: list[str] = []  # Private to dbtop.
