"""What other tools saved of a server and its box, joined by time into the streams of a recording."""

__all__: list[str] = []  # Private to dbtop.
