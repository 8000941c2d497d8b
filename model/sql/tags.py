"""The tags that applications put in a comment before or after a statement, as marginalia and sqlcommenter do."""

import re
from urllib.parse import unquote

TAG = "tag:"
"""With a tag's name after it, a column of the profile."""
KEPT_TAGS = ("controller", "action", "route", "job", "application")
"""These name code. Any other tag may name a person, so files keep it only with the literals."""

Tags = tuple[tuple[str, str], ...]

_LEADING = re.compile(r"(?:\s*/\*(?![!+]|M!).*?\*/)+", re.DOTALL)
_PAIR = re.compile(r"""([A-Za-z_][\w.-]{0,40})[:=] ?(?:'([^']*)'|"([^"]*)"|((?:(?!\*/)[^\s,;])+))""")
_MOST_TAGS, _LONGEST_VALUE = 12, 80


def tags_of(sql: str) -> Tags:
    if "/*" not in sql:
        return ()
    leading, text = _LEADING.match(sql), sql.rstrip("; \r\n\t")
    trailing = _LEADING.fullmatch(text, text.rfind("/*"))
    pairs = _PAIR.findall(" ".join(comment[0] for comment in (leading, trailing) if comment))
    tags = {name.lower(): unquote("".join(value))[:_LONGEST_VALUE] for name, *value in pairs}
    return tuple(tags.items())[:_MOST_TAGS]


def kept_tags(tags: Tags) -> Tags:
    return tuple(tag for tag in tags if tag[0] in KEPT_TAGS)
