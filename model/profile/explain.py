"""An EXPLAIN for a statement, which is safe to paste into the mysql client."""

import re

from ..masking import masked
from .statements import normalised

_EXPLAINABLE = re.compile(r"[( ]*(?:SELECT|WITH|TABLE|INSERT|REPLACE|UPDATE|DELETE)\b")
_PLAIN_SCHEMA = re.compile(r"[\w$-]+")
# Each could end the statement, or mean to the client what it does not to the server.
_RISKY = re.compile(r"[;\\#]|--|/\*|\*/")
_LONGEST_WHOLE = 990


def explain(sql: str, schema: str | None) -> str | None:
    """With its literals where they are plain, and otherwise with `?` for each. None if it cannot be made safe."""
    if len(sql) > _LONGEST_WHOLE or not _EXPLAINABLE.match(normalised(sql)):
        return None
    for text in (sql, masked(sql).replace("/* */", " ")):
        line = " ".join(text.split()).removesuffix(";")
        if line.isprintable() and not _RISKY.search(line) and not line.endswith("...") and _has_closed_quotes(line):
            use = f"USE `{schema}`; " if schema and _PLAIN_SCHEMA.fullmatch(schema) else ""
            return f"{use}EXPLAIN {line};"
    return None


def _has_closed_quotes(line: str) -> bool:
    return not re.search("['\"`]", re.sub(r"(['\"`]).*?\1", "", line))
