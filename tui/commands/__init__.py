"""What keys do. Each command is a function of the controller."""

__all__: list[str] = []  # Private to dbtop.
