"""What a screen follows: live, replayed or followed, with its cursor."""

__all__: list[str] = []  # Private to dbtop.
