"""The Textual screen. It knows only a Feed."""

__all__: list[str] = []  # Private to dbtop.
