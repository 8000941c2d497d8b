"""An incident report: its sections, and their forms as Markdown and as HTML."""

__all__: list[str] = []  # Private to dbtop.
