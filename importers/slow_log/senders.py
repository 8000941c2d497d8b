"""What an entry of a slow log is a call of, and who sent it."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ...model.profile.aggregate import OTHERS
from ...model.profile.samples import CLIENT, SessionInfo
from ...model.profile.statements import LONGEST_READ, normalised
from ...model.sql.tags import Tags, tags_of
from .entries import COMMAND

DAMAGED = -1
_MOST_GROUPS, _MOST_REMEMBERED_BYTES = 30_000, 8 << 20
# What differs between the calls of a statement. One character class at the start makes the search far quicker.
_VARYING = re.compile(
    r"""['"\d/#-](?:(?<=\d)(?<![\w$`!]\d)\d*\b
    |(?<=')[^'\\\0]*(?:\\[^\0][^'\\\0]*)*' | (?<=")[^"\\\0]*(?:\\[^\0][^"\\\0]*)*"
    |(?<=/)\*(?![!M])[^\0]*?\*/ | (?<=\#)(?!\ administrator)[^\n\0]*(?=\n) | (?<=-)-\ [^\n\0]*(?=\n))""",
    re.VERBOSE,
)
_SENDER = re.compile(r"\s*([^\[]*?)\s*\[([^\]]*)\] @ *([^\[\s]*) *\[?(.*)")


class Group(NamedTuple):
    work: SessionInfo
    tags: Tags = ()


class Groups:
    """Numbers the statements, each with its sender. Past a limit, new ones count as one."""

    def __init__(self, tags: Collection[str]) -> None:
        self._tags = tags
        self.groups: list[Group] = []
        self._numbers: dict[Group, int] = {}
        self._by_key: dict[tuple[object, ...], int] = {}
        self._statements: dict[str, str | None] = {}
        self._remembered = 0
        self.has_overflowed = False

    def numbers(self, texts: Sequence[str], senders: Sequence[str | None], schemas: Sequence[str | None]) -> list[int]:
        """`DAMAGED` for an entry whose statement lacks its end."""
        if self._remembered > _MOST_REMEMBERED_BYTES:
            self._by_key, self._statements, self._remembered = {}, {}, 0
        short = (
            texts if max(map(len, texts)) <= LONGEST_READ else [t[:LONGEST_READ] + t[LONGEST_READ:][-9:] for t in texts]
        )
        whole = "\0".join(short)
        if whole.count("\0") >= len(texts):
            whole = "\0".join(text.replace("\0", " ") for text in short)
        outlines = _VARYING.sub("?", whole).split("\0")
        tags = list(map(self._tags_of, texts)) if self._tags and "/*" in whole else [()] * len(texts)
        keys = list(zip(outlines, senders, schemas, tags, strict=True))
        numbers = list(map(self._by_key.get, keys))
        if None in numbers:
            for key, text in zip(keys, texts, strict=True):
                if key not in self._by_key:
                    self._by_key[key] = self._number(text, *key)
            return list(map(self._by_key.__getitem__, keys))
        return numbers  # type: ignore[return-value]

    def _tags_of(self, text: str) -> Tags:
        return tuple(tag for tag in tags_of(text) if tag[0] in self._tags)

    def _number(self, text: str, outline: str, sender: str | None, schema: str | None, tags: Tags) -> int:
        self._remembered += len(outline) + 300
        if outline not in self._statements:
            sql = sql_of(text)
            self._statements[outline] = sql and (sql[2:40] if sql.startswith(COMMAND) else normalised(sql) or "/* */")
        if not (statement := self._statements[outline]):
            return DAMAGED
        found = _SENDER.match(sender or "")
        user, host = (found[2] or found[1], found[3] or found[4]) if found else (None, None)
        group = Group(SessionInfo(CLIENT, statement, None, user or None, host or None, schema or None), tags)
        if group not in self._numbers and len(self.groups) >= _MOST_GROUPS:
            group, self.has_overflowed = Group(SessionInfo(CLIENT, OTHERS)), True
        if group not in self._numbers:
            self._numbers[group] = len(self.groups)
            self.groups.append(group)
        return self._numbers[group]


def sql_of(text: str) -> str | None:
    """The server ends each with a semicolon. What follows the last one is no part of the log."""
    sql, semicolon, rest = text.rpartition(";")
    is_whole = semicolon and not rest.partition("\n")[0].strip() and "\nSET timestamp=" not in sql
    return sql.strip() or ";" if is_whole else None
