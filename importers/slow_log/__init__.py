"""Slow query logs of MySQL, MariaDB and Percona Server."""

__all__: list[str] = []  # Private to dbtop.
