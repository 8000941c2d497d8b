"""Where the connections' time goes: the table of samples, and what is made of it."""

__all__: list[str] = []  # Private to dbtop.
