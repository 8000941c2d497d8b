"""Taking the literals out of SQL, without knowing the sql_mode or the version that it was sent to."""

import re
from functools import lru_cache

from msgspec.structs import replace

from .sessions import MetadataLock, SessionsReading
from .streams import Sample, streams_of

# Process lists cut queries short, so a quote or a comment may run to the end of the text.
_TOKEN = re.compile(
    r"""(?P<name> `[^`]*` | [^\W\d][\w$]* | @[\w$.]+ )
      | (?P<opens> /\*M?!\d* )
      | (?P<comment> /\*.*?(?:\*/|\Z) | (?:--[\x00-\x20\x7f]|\#)[^\n]* )
      | (?P<closes> \*/(?!\*) )
      | (?P<bracketed> \[[\w .]*\](?!\]) )
      | (?P<doubtful> [\[\u2018\u2019\u201c\u201d] | \$[^\s$]*\$ )
      | (?P<string> '(?:[^'\\]|\\.?|'')*(?:'|\Z) | "(?:[^"\\]|\\.?|"")*(?:"|\Z) )
      | \d[\w.]*(?:(?<=[eE])[-+]\d+)?""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPED = {quote: re.compile(rf"(?<!\\)(?:\\\\)*\\{quote}") for quote in "'\""}
_MAY_QUOTE = re.compile(r"((?:query|statement|sql)\s*[:=]|\b(?:near|password(?!: (?:YES|NO)\)))\b)", re.IGNORECASE)
# A value may hold quotes of its own, so it runs to the last one, or to what is known to follow it.
_VALUE = re.compile(
    r"""(?P<name> (?:\b(?:file|table|key|index|user|database|channel|plugin|log|transaction|socket|version|host):?\ |@)
                  '[^']{0,200}' )
      | (?<!\w)' (?: .*?'(?=\ for\ (?:key|column)\ ) | .*' | .* ) | ".*"? """,
    re.VERBOSE | re.IGNORECASE,
)
_LONGEST_READ, _LONGEST_MESSAGE = 2000, 300


@lru_cache(maxsize=1024)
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
        # A mail program may have made the quotes typographic.
        if (
            kind == "doubtful"
            or (kind == "string" and (_ESCAPED[text[0]].search(text) or _is_trimmed(text, sql[at : at + 1])))
            or (is_versioned and kind != "closes" and ("*/" in text or "/*" in text))
        ):
            return "".join(parts) + "?..."
        is_versioned = kind == "opens" or (is_versioned and kind != "closes")
        parts.append("/* */" if kind == "comment" else "?" if kind in ("string", None) else text)
    return "".join(parts) + sql[at:]


def _is_trimmed(string: str, following: str) -> bool:
    """Whoever pasted it may have cut out its closing quote, and then the next string is inside out."""
    return ("..." in string or "…" in string) and following not in ("", " ", "\n", ",", ")", ";")


def masked_sessions(listing: SessionsReading) -> SessionsReading:
    sessions = tuple(replace(s, query=masked(s.query)) if s.query else s for s in listing.sessions)
    # A lock taken with GET_LOCK is named by a literal.
    names: dict[str, str] = {}

    def unnamed(locks: tuple[MetadataLock, ...]) -> tuple[MetadataLock, ...]:
        return tuple(
            replace(k, name=names.setdefault(k.name, f"?{len(names)}")) if "LOCK" in k.kind else k for k in locks
        )

    locks = listing.metadata_locks and unnamed(listing.metadata_locks)
    return replace(listing, sessions=sessions, metadata_locks=locks, user_locks=unnamed(listing.user_locks))


def masked_sample(sample: Sample) -> Sample:
    return replace(sample, streams=sample.streams | streams_of(map(masked_sessions, sample.all(SessionsReading))))


def masked_message(message: str) -> str:
    """A server's message, up to where it quotes a statement or a password, and without the values that it quotes."""
    text = _MAY_QUOTE.split(" ".join(message[:_LONGEST_READ].split()), maxsplit=1)
    kept = _VALUE.sub(lambda value: value[0] if value["name"] else "?", text[0])
    return (kept + (f"{text[1]} ..." if len(text) > 1 else ""))[:_LONGEST_MESSAGE]
