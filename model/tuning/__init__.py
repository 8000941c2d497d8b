"""From a slow statement to its fix: definitions, plans, the reason and the remedy."""

__all__: list[str] = []  # Private to dbtop.
