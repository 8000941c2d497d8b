"""An EXPLAIN for a statement, which is safe to paste into the mysql client.

Explaining a statement can run its stored functions, also through a view, and wait for locks. So it comes in a
read-only transaction with timeouts. That refuses to explain a write, which is why one becomes the SELECT of its rows.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from ..capabilities import capabilities_of
from ..masking import masked, pieces
from .statements import COLUMNS_LEFT_OUT

_PLAIN_SCHEMA = re.compile(r"[^`;\\]+")
# Each could end the statement, or mean to the client what it does not to the server.
_RISKY = re.compile(r"[;\\#]|--|/\*|\*/")
_QUOTED = re.compile(r"""('[^']*'|"[^"]*"|`[^`]*`)""")
_CONDITION = r"(?: ?\b(?P<condition>(?:WHERE|ORDER BY|LIMIT)\b.*?))?"
_LOCKS = r"(?:FOR (?:UPDATE|SHARE)|LOCK IN SHARE MODE)"
_REFUSED = re.compile(rf"\b(?:{_LOCKS}|UPDATE|DELETE|INTO)\b", re.IGNORECASE)
_OPTIONS = r"(?: (?:LOW_PRIORITY|QUICK|IGNORE))*"
_READ, *_WRITES = (
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?P<read>(?:\(|(?:SELECT|WITH|TABLE)\b).*?)(?: {_LOCKS}(?: OF \S+| NOWAIT| SKIP LOCKED| WAIT \d+)*)?",
        rf"UPDATE{_OPTIONS} (?P<tables>.+?) ?\bSET\b.+?{_CONDITION}",
        rf"DELETE{_OPTIONS}(?: [^ ].*?)?? FROM (?:.+? USING (?!\())?(?P<tables>.+?){_CONDITION}(?: RETURNING .*)?",
    )
)
_COPYING = re.compile(r"(?:INSERT|REPLACE|CREATE)\b.*?\b(?P<read>SELECT\b.*?)(?: ON DUPLICATE KEY .*)?", re.IGNORECASE)
_INTO = re.compile(r"SELECT\b.*?(?P<into> INTO (?!OUTFILE|DUMPFILE)@?[\w$~]+(?: ?, ?@?[\w$~]+)*)", re.IGNORECASE)
_TIMEOUT_S = 2
_LONGEST_WHOLE = 900
"""A longer text may be what is left of one that the server has cut."""


class Explain(NamedTuple):
    statement: str
    guarded: str
    """The same between its guards, on one line. Only this is for pasting."""


def explain(sql: str, schema: str | None, settings: Mapping[str, str], *, is_whole: bool = False) -> Explain | None:
    """With its literals where they are plain, and otherwise with `?` for each. None if it cannot be made safe."""
    if schema and not (schema.isprintable() and _PLAIN_SCHEMA.fullmatch(schema)):
        return None
    if (
        (len(sql) > _LONGEST_WHOLE and not is_whole)
        or f", {COLUMNS_LEFT_OUT} FROM " in sql
        or not capabilities_of(settings).is_known
        or (line := _one_line(sql)) is None
    ):
        return None
    if (select := as_select(line)) is None:
        return None
    use = [f"USE `{schema}`"] if schema else []
    statements = [*use, "START TRANSACTION READ ONLY", *_timed(f"EXPLAIN {select}", settings), "ROLLBACK"]
    # Neither of those guards takes back a function's GET_LOCK.
    return Explain(f"EXPLAIN {select};", "; ".join((*statements, "DO RELEASE_ALL_LOCKS();")))


def explainable(sql: str) -> str | None:
    """What to explain for a call whose whole text is known. None if that lacks a value, or cannot be made safe."""
    line = _one_line(sql)
    return as_select(line) if line and "?" not in _QUOTED.sub("", line) else None


def _one_line(sql: str) -> str | None:
    uncommented = "".join(" " if kind == "comment" else text for kind, text in pieces(sql))
    for text in (uncommented, masked(sql).replace("/* */", " ")):
        parts = _QUOTED.split(text)
        parts[::2] = bare = [re.sub(r"[ \t\r\n]+", " ", part) for part in parts[::2]]
        line, is_open = "".join(parts).strip().removesuffix(";").rstrip(), re.search("['\"`]", "".join(bare))
        if line.isprintable() and not (_RISKY.search(line) or line.endswith("...") or is_open):
            return line
    return None


def as_select(line: str) -> str | None:
    """The SELECT that finds a statement's rows, without the locking clause that a read-only transaction refuses."""
    outline = _outline(line)
    if copying := _COPYING.fullmatch(outline):
        return as_select(line[slice(*copying.span("read"))])
    if into := _INTO.match(outline):
        return as_select(line[: into.start("into")] + line[into.end("into") :])
    if read := _READ.fullmatch(outline):
        select = line[: read.end("read")]
        return None if _REFUSED.search(_QUOTED.sub(" ", select)) else select
    if write := next(filter(None, (pattern.fullmatch(outline) for pattern in _WRITES)), None):
        parts = (line[slice(*write.span(name))] for name in ("tables", "condition") if write[name])
        return f"SELECT * FROM {' '.join(parts)}"
    return None


def _outline(line: str) -> str:
    """The line with all that is in quotes or parentheses blanked, so that only its own clauses match."""
    depth, chars = 0, []
    for char in _QUOTED.sub(lambda quoted: "~" * len(quoted[0]), line):
        depth -= char == ")"
        chars.append("~" if depth > 0 else char)
        depth += char == "("
    return "".join(chars)


def _timed(statement: str, settings: Mapping[str, str]) -> list[str]:
    """The user's session keeps its own timeouts."""
    limits = {"lock_wait_timeout": _TIMEOUT_S, "innodb_lock_wait_timeout": _TIMEOUT_S}
    if capabilities_of(settings).is_mariadb:
        values = ", ".join(f"{name}={value}" for name, value in (limits | {"max_statement_time": _TIMEOUT_S}).items())
        return [f"SET STATEMENT {values} FOR {statement}"]
    limits["max_execution_time"] = 1000 * _TIMEOUT_S
    lowered = (f"@dbtop{n}=@@{name}, {name}={value}" for n, (name, value) in enumerate(limits.items()))
    restored = (f"{name}=@dbtop{n}" for n, name in enumerate(limits))
    return [f"SET {', '.join(lowered)}", statement, f"SET {', '.join(restored)}"]
