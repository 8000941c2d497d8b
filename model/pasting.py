"""SQL for the clipboard. Pasted into the mysql client, it does what the screen showed, or else nothing."""

import re

from .masking import pieces
from .text import printable

_LINE_END = re.compile(r"\r\n|[\r\n]")


def commented(text: str) -> str:
    """Text that cannot run."""
    return "\n".join(f"-- {printable(line)}".rstrip() for line in _LINE_END.split(text.strip()))


def one_line(sql: str) -> str:
    """For the screen. A comment that ends with its line is closed, or it would seem to take the rest with it."""
    if "--" in sql or "#" in sql:
        sql = "".join(
            f"/* {text.lstrip('-# ').replace('*/', '* /').strip()} */" if kind == "comment" and text[0] != "/" else text
            for kind, text in pieces(sql)
        )
    return " ".join(sql.split())


def why_not_runnable(sql: str, *, may_be_cut: bool) -> str | None:
    if may_be_cut:
        return "it may be cut short"
    parts = list(pieces(sql.strip().removesuffix(";")))
    code = "".join(text for kind, text in parts if kind == "code")
    if ";" in code or "\\" in code:  # The client takes a backslash for a command of its own.
        return "it is more than one statement"
    # A terminal changes a carriage return, and obeys other control characters.
    exact = "".join(text if kind == "string" else text.replace("\r\n", "\n").rstrip("\r") for kind, text in parts)
    if "\ufffd" in exact or not re.sub("[\n\t]", "", exact).isprintable():
        return "it has characters that a terminal would change"
    return None


def to_paste(sql: str, *, may_be_cut: bool) -> tuple[str, str]:
    """A statement with its lines, since a line's end also ends a comment. Also what to call it."""
    if why := why_not_runnable(sql, may_be_cut=may_be_cut):
        return commented(sql), f"the statement as a comment, since {why},"
    return sql.strip().replace("\r\n", "\n"), "the statement"


def pattern_to_paste(statement: str) -> str:
    """A normalised statement has lost its comments and its case, and perhaps its end. A `?` keeps it from running."""
    code = "".join(text for kind, text in pieces(statement) if kind == "code")
    return printable(statement) if "?" in code and ";" not in code and "\\" not in code else commented(statement)
