"""Taking the literals out of SQL."""

import re
from functools import lru_cache

from msgspec.structs import replace

from .sessions import SessionsReading

# Process lists cut queries short, so a quote or a comment may run to the end of the text.
_TOKEN = re.compile(
    r"""(?P<name> `[^`]*` | [^\W\d][\w$]* | @[\w$.]+ | /\*!\d* )
      | (?P<comment> /\*.*?(?:\*/|\Z) | (?:--\s|\#)[^\n]* )
      | '(?:[^'\\]|\\.?|'')*(?:'|\Z) | "(?:[^"\\]|\\.?|"")*(?:"|\Z) | \$(?P<tag>\w*)\$.*?(?:\$(?P=tag)\$|\Z)
      | \d[\w.]*(?:(?<=[eE])[-+]\d+)?""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPED_QUOTE = re.compile(r"""\\['"]""")


@lru_cache(maxsize=1024)
def masked(sql: str) -> str:
    """Strings and numbers become `?`. Comments and hints go too, since applications put user data in them."""
    if escaped := _ESCAPED_QUOTE.search(sql):
        # Under NO_BACKSLASH_ESCAPES that quote ends its string, and inside and outside change places from there.
        return _TOKEN.sub(_replacement, sql[: escaped.start()]) + "..."
    return _TOKEN.sub(_replacement, sql)


def _replacement(token: re.Match[str]) -> str:
    return token["name"] or ("/* */" if token["comment"] else "?")


def masked_sessions(listing: SessionsReading | None) -> SessionsReading | None:
    if listing is None:
        return None
    sessions = tuple(replace(s, query=masked(s.query)) if s.query else s for s in listing.sessions)
    # A lock taken with GET_LOCK is named by a literal.
    names: dict[str, str] = {}
    locks = listing.metadata_locks and tuple(
        replace(lock, name=names.setdefault(lock.name, f"?{len(names)}")) if "LOCK" in lock.kind else lock
        for lock in listing.metadata_locks
    )
    return replace(listing, sessions=sessions, metadata_locks=locks)
