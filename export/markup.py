"""Text inside HTML and SVG."""

from html import escape

from ..model.text import printable


def escaped(text: str) -> str:
    return escape(printable(text))
