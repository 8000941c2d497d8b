"""A statement's text: its tags, its short forms, its literals and its parts."""

__all__: list[str] = []  # Private to dbtop.
