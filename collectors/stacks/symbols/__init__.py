"""ELF files: their code, unwind tables and names."""

__all__: list[str] = []  # Private to dbtop.
