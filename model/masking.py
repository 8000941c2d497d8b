"""Taking the literals out of SQL, without knowing the sql_mode or the version that it was sent to.

Messages have `message_masking`. `masked_samples` applies both to all that is written.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

HIDDEN = "(hidden)"

# Process lists cut queries short, so a quote or a comment may run to the end of the text.
_TOKEN = re.compile(
    r"""(?P<name> `[^`]*` | [^\W\d][\w$]* | @[\w$.]+ )
      | (?P<opens> /\*M?!\d* )
      | (?P<comment> /\*.*?(?:\*/|\Z) | (?:--(?=[\x00-\x20\x7f]|\Z)|\#)[^\n]* )
      | (?P<closes> \*/(?!\*) )
      | (?P<bracketed> \[[\w .]*\](?!\]) )
      | (?P<doubtful> [\[\u2018\u2019\u201c\u201d] | \$[^\s$]*\$ | \\(?![NG]) | &(?:quot|apos|\#\w+); )
      | (?P<string> '(?:[^'\\]|\\.?|'')*(?:'|\Z) | "(?:[^"\\]|\\.?|"")*(?:"|\Z) )
      | \d[\w.]*(?:(?<=[eE])[-+]\d+)?""",
    re.VERBOSE | re.DOTALL,
)
_SECRET_SETTING = re.compile(r"passw|pwd|secret|auth|token|credential|filekey|passphrase|access_key")
_SECRET_ITSELF = re.compile(r"(?:password|pwd|secret|filekey|passphrase|_key)\Z")
_PLAIN_SETTING = re.compile(r"[\w.,=+-]{0,60}")
_RECORDED_SETTING = re.compile(r"[\w.,=+*-]*|\.?/[\w./+-]*|[\dA-Fa-f:,\s-]+")
_GLUED_WORD = re.compile(r"\b(?!(?:[xbn]|_\w+)\Z)\w+\Z", re.IGNORECASE)
"""One that touches a quote, other than those that introduce a literal."""
_BACKSLASH = "'\\\\'"


@lru_cache(maxsize=256)
def masked(sql: str) -> str:
    """Strings and numbers become `?`. Comments and hints go too, since applications put user data in them.

    Where two servers could disagree on what is inside a string from there on, the text ends in `...`.
    """
    parts, at, is_versioned = [], 0, False
    for token in _TOKEN.finditer(sql):
        kind, text = token.lastgroup, token[0]
        parts.append(sql[at : token.start()])
        at = token.end()
        # A quote after a backslash ends the string under NO_BACKSLASH_ESCAPES. Brackets quote a name under MSSQL, and
        # dollars a string in MySQL 9. A comment for a later version is skipped to its first `*/`, even in a string.
        # A saved text may have been escaped once more, and a mail program may have made its quotes typographic.
        if (
            kind == "doubtful"
            or (kind == "string" and _may_end_elsewhere(text, sql[at : at + 1]))
            or (is_versioned and kind != "closes" and ("*/" in text or "/*" in text))
        ):
            return "".join(parts) + "?..."
        is_versioned = kind == "opens" or (is_versioned and kind != "closes")
        parts.append("/* */" if kind == "comment" else "?" if kind in ("string", None) else text)
    return "".join(parts) + sql[at:]


def _may_end_elsewhere(string: str, following: str) -> bool:
    """Then the next string is inside out. Whoever pasted this one may also have cut out its closing quote."""
    if following.isalnum() or (f"\\{string[0]}" in string and string != _BACKSLASH):
        return True
    return ("..." in string or "…" in string) and following not in ("", " ", "\n", ",", ")", ";")


def masked_setting(name: str, value: str) -> str:
    """Numbers and words. Any other value of a variable may hold a secret, as init_connect can."""
    return (value or "''") if not _is_secret(name, value) and _PLAIN_SETTING.fullmatch(value) else "a text"


def without_secret(name: str, value: str) -> str:
    """A variable's value for the live screen."""
    return HIDDEN if value and _is_secret(name, value) else value


def recorded_setting(value: str) -> str:
    """Also lists of words, and paths, which are too long to tell as a change."""
    return value if _RECORDED_SETTING.fullmatch(value) else HIDDEN


def _is_secret(name: str, value: str) -> bool:
    is_figure = value.isdecimal() and not _SECRET_ITSELF.search(name)
    return not (is_figure or value in ("ON", "OFF")) and _SECRET_SETTING.search(name) is not None


def pieces(sql: str) -> Iterator[tuple[str, str]]:
    """All of a statement as the default sql_mode reads it. Each piece is a `string`, a `comment` or `code`."""
    at = 0
    for token in _TOKEN.finditer(sql):
        if token.lastgroup in ("string", "comment") or token[0].startswith("`"):
            yield "code", sql[at : token.start()]
            yield "comment" if token.lastgroup == "comment" else "string", token[0]
            at = token.end()
    yield "code", sql[at:]


def literals(sql: str) -> Iterator[str]:
    """What each `?` of the masked text stands for. One that the statement has itself stands for itself."""
    at = 0
    for token in _TOKEN.finditer(sql):
        yield from "?" * sql.count("?", at, token.start())
        at = token.end()
        if token.lastgroup in ("string", None):
            yield token[0]
    yield from "?" * sql.count("?", at)


def is_balanced(sql: str) -> bool:
    """Whether every string and comment that it opens is closed, and it closes no other."""
    if "'" not in sql and '"' not in sql and "*/" not in sql:
        return True
    *closed, (_, rest) = pieces(f"{sql}\n;")
    code = "".join(text for kind, text in closed if kind == "code") + rest
    return bool(rest) and code.count("*/") <= code.count("/*")


def is_inside_out(sql: str) -> bool:
    """Whether a text resumes in the middle of a string or a comment, whose content then reads as SQL."""
    if is_balanced(sql):
        return False
    code = [text for kind, text in pieces(sql) if kind == "code"]
    return "*/" in "".join(code) or any(_GLUED_WORD.search(text) for text in code[:-1])
