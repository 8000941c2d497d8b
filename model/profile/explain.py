"""An EXPLAIN for a statement, which is safe to paste into the mysql client."""

import re

from ..masking import masked
from .statements import normalised

_EXPLAINABLE = re.compile(r"[( ]*(?:SELECT|WITH|TABLE|INSERT|REPLACE|UPDATE|DELETE)\b")
_PLAIN_SCHEMA = re.compile(r"[\w$-]+")
# Each could end the statement, or mean to the client what it does not to the server.
_RISKY = re.compile(r"[;\\#]|--|/\*|\*/")
_QUOTED = re.compile(r"""('[^']*'|"[^"]*"|`[^`]*`)""")
LONGEST_WHOLE = 900
"""A longer text may be what is left of one that the server has cut."""


def explain(sql: str, schema: str | None) -> str | None:
    """With its literals where they are plain, and otherwise with `?` for each. None if it cannot be made safe."""
    if len(sql) > LONGEST_WHOLE or not _EXPLAINABLE.match(normalised(sql)):
        return None
    for text in (sql, masked(sql).replace("/* */", " ")):
        parts = _QUOTED.split(text)
        parts[::2] = bare = [re.sub(r"[ \t\r\n]+", " ", part) for part in parts[::2]]
        line, is_open = "".join(parts).strip().removesuffix(";"), re.search("['\"`]", "".join(bare))
        if line.isprintable() and not (_RISKY.search(line) or line.endswith("...") or is_open):
            use = f"USE `{schema}`; " if schema and _PLAIN_SCHEMA.fullmatch(schema) else ""
            return f"{use}EXPLAIN {line};"
    return None
