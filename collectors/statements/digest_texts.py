"""Naming the statement of a digest as the process list's samples name it."""

import re

from ...model.capabilities import digest_bytes
from ...model.profile.statements import normalised, normalised_digest
from ...model.sessions import LISTED_LENGTH
from ..source import Context
from ..tuning.examples import Example
from ..tuning.tables import QUERIES

TEXT = "LEFT(DIGEST_TEXT, 2048)"
_MOST_KNOWN = 2000
_TOKEN = re.compile(r"([\w$]+)|[^\s`]")
_OWN_STARTS = (
    "show global",
    "show replica status",
    "show slave status",
    *(normalised(q)[:60].lower() for q in QUERIES),
)
_OWN_TABLES = ("performance_schema.", "information_schema.innodb_", "information_schema.processlist")


class DigestTexts:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.statements: dict[str, str] = {}
        """By digest."""
        self.shared: set[str] = set()
        """Digests that cover only a text's beginning, although the process list shows all of it."""

    def learn(self, digest: str, text: str, example: str | None) -> None:
        """A real example reads as the process list does, where the digest spells some words in its own way."""
        if len(self.statements) >= _MOST_KNOWN:
            self.statements, self.shared = {}, set()
        statement, most_bytes = whole_statement(example), digest_bytes(self._context.sql.settings)
        if statement and _hashed_bytes(statement) > most_bytes:
            self.shared.add(digest)
        name = statement if statement and digest not in self.shared else normalised_digest(text, most_bytes)
        self.statements[digest] = name
        if example:
            self._context.examples.lend(name, Example(example, None, is_cut=statement is None))


def whole_statement(text: str | None) -> str | None:
    """None if performance_schema may have cut it short."""
    statement = normalised(text) if text and len(text.encode()) < LISTED_LENGTH - 10 else None
    return None if statement is None or statement.endswith("? ...") else statement


def is_monitoring(statement: str) -> bool:
    text = statement.lower()
    return text.startswith(_OWN_STARTS) or any(f" from {name}" in text for name in _OWN_TABLES)


def _hashed_bytes(statement: str) -> int:
    """The server keeps two bytes for a token, and for a name also its length and its text. Keywords are upper case."""
    return sum(2 if not name or name.isupper() else 4 + len(name) for name in _TOKEN.findall(statement))
