"""What keys do. Each command is a function of the desk."""

__all__: list[str] = []  # Private to dbtop.
