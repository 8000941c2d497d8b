"""SQL for the clipboard. Pasted into the mysql client, it does what the screen showed, or else nothing."""

import re

from .masking import is_balanced, pieces
from .text import printable

_LINE_END, _SPACING = re.compile(r"\r\n|[\r\n]"), re.compile(r"[\t\r]")

_ADDRESS = re.compile(r"(?P<host>[\w.-]+|[\da-fA-F:]+(?=:\d{4,5}\Z)|[\da-fA-F:]+)(?::(?P<port>\d{1,5}))?", re.ASCII)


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


def to_paste(sql: str, *, may_be_cut: bool) -> tuple[str, str]:
    """A statement with its lines, since a line's end also ends a comment. Also what to call it."""
    # The client takes a tab for a wish to complete a word, and a terminal changes a carriage return.
    parts = [(kind, text if kind == "string" else _SPACING.sub(" ", text)) for kind, text in pieces(sql.strip())]
    text, code = "".join(text for _, text in parts), "".join(text for kind, text in parts if kind == "code")
    if may_be_cut or "/* */" in sql or not is_balanced(sql):  # Masking a comment hides the length that would tell.
        why = "it may be cut short"
    elif ";" in code.removesuffix(";") or "\\" in code:  # The client takes a backslash for a command of its own.
        why = "it is more than one statement"
    elif "\ufffd" in text or not text.replace("\n", "").isprintable():
        why = "it has characters that a terminal would change"
    else:
        return text, "the statement"
    return commented(sql), f"the statement as a comment, since {why},"


def pattern_to_paste(statement: str) -> str:
    """A normalised statement has lost its comments and its case, and perhaps its end. A `?` keeps it from running."""
    code = "".join(text for kind, text in pieces(statement) if kind == "code")
    return printable(statement) if "?" in code and ";" not in code and "\\" not in code else commented(statement)


def dbtop_command(address: str) -> str | None:
    """For a shell. None where the server's word for that host is no host's name."""
    if (found := _ADDRESS.fullmatch(address)) is None:
        return None
    return " ".join(["dbtop", *(f"--{name}={value}" for name, value in found.groupdict().items() if value)])
