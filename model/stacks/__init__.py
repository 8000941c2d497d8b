"""Stack samples and their aggregation."""

__all__: list[str] = []  # Private to dbtop.
