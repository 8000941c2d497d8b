"""A statement in a narrow place. What gives way first tells least, so that its tables and its condition show."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache

from ..masking import pieces

LEFT_OUT = "…"

_LONGEST_READ, _SHORT_LIST, _SHORTEST_LIST = 16384, 32, 10
_TOKEN = re.compile(r"""\s*(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|(?:`[^`]*`|[\w$]+)(?:\.(?!\.))?|\S)""", re.DOTALL)
_PLAIN_NAME = re.compile(r"`([^\W\d][\w$]*)`")
_TABLE_FOLLOWS = ("FROM", "JOIN", "INTO", "UPDATE", "TABLE", "CALL")
_AFTER_A_JOIN = ("JOIN", "LEFT", "RIGHT", "CROSS", "STRAIGHT_JOIN", "WHERE", "GROUP", "ORDER", "LIMIT", "SET", "UNION")


def abridged(sql: str, width: int) -> str:
    """The fullest form that fits, or else the shortest, which the caller has to cut."""
    if len(sql) <= width:
        return sql
    forms = _forms(sql[:_LONGEST_READ])
    return next((form for form in forms if len(form) <= width), forms[-1])


def abridged_and_cut(sql: str, width: int) -> str:
    text = abridged(sql, width)
    return text if len(text) <= width else f"{text[: max(0, width - 3)]}..."


@lru_cache(maxsize=256)
def _forms(sql: str) -> tuple[str, ...]:
    uncommented = "".join(" " if kind == "comment" else _PLAIN_NAME.sub(r"\1", text) for kind, text in pieces(sql))
    tokens = _TOKEN.findall(" ".join(uncommented.split()) or sql)
    return tuple("".join(form).strip() for form in _shorter_and_shorter(tokens))


def _shorter_and_shorter(tokens: list[str]) -> Iterator[list[str]]:
    yield tokens
    qualifiers = {tokens[place].strip() for place in _qualifiers(tokens)}
    if len(qualifiers) == 1 and _word(tokens[0]) == "SELECT" and "FROM" not in map(_word, tokens):
        # The text was cut within its columns, whose qualifier is all that tells of its table.
        yield [tokens[0], f" {qualifiers.pop()}{LEFT_OUT} ..."]
        return
    if len(qualifiers) == 1:
        yield (tokens := _unqualified(tokens))
    yield (tokens := _without_lists(tokens, _SHORT_LIST))
    yield (tokens := _without_lists(tokens, _SHORTEST_LIST))
    yield (tokens := [token for token in tokens if _word(token) not in ("INNER", "OUTER", "AS", "ASC")])
    yield (tokens := _elided(tokens, ("ON",), _AFTER_A_JOIN, _SHORTEST_LIST, may_end=True))
    yield _unqualified(tokens)


def _word(token: str) -> str:
    return token.lstrip().upper()


def _qualifiers(tokens: list[str]) -> set[int]:
    """The places of those before columns. A table keeps its schema."""
    return {
        place
        for place, token in enumerate(tokens)
        if token.endswith(".") and not _word(token)[0].isdigit() and _word(token) != "."
        if _word(tokens[place - 1]) not in _TABLE_FOLLOWS
    }


def _unqualified(tokens: list[str]) -> list[str]:
    places = _qualifiers(tokens)
    return [" " * token.startswith(" ") if place in places else token for place, token in enumerate(tokens)]


def _without_lists(tokens: list[str], longest: int) -> list[str]:
    tokens = _elided(tokens, ("SELECT",), ("FROM",), longest)
    if _word(tokens[0]) in ("INSERT", "REPLACE"):
        words = list(map(_word, tokens))
        first = words.index("(") if "(" in words else len(words)
        tokens = [*tokens[:first], *_elided(tokens[first:], ("(",), (")",), longest, most=1)]
    if _word(tokens[0]) in ("INSERT", "REPLACE", "UPDATE"):
        tokens = _elided(tokens, ("SET", "VALUES", "VALUE"), ("WHERE", "ON", "ORDER", "LIMIT"), longest, may_end=True)
    return _without_values(tokens, longest)


def _without_values(tokens: list[str], longest: int) -> list[str]:
    """Those of each IN."""
    words = [*map(_word, tokens), "", ""]
    for place in reversed([n for n, word in enumerate(words) if word == "IN" and words[n + 1] == "("]):
        if words[place + 2] != "SELECT":
            tokens = [*tokens[: place + 1], *_elided(tokens[place + 1 :], ("(",), (")",), longest, most=1)]
    return tokens


def _elided(
    tokens: list[str],
    openers: Collection[str],
    closers: Collection[str],
    longest: int,
    *,
    may_end: bool = False,
    most: int = _LONGEST_READ,
) -> list[str]:
    """Leaves out what lies between an opener and its closer, `most` times. If it `may_end`, it needs no closer."""
    kept, place = [], 0
    while place < len(tokens):
        kept.append(opener := tokens[place])
        place += 1
        if most and _word(opener) in openers:
            most, end = most - 1, _end_of_part(tokens, place, closers)
            is_closed = may_end or (end < len(tokens) and _word(tokens[end]) in closers)
            if is_closed and sum(map(len, tokens[place:end])) > longest:
                kept.append(LEFT_OUT if _word(opener) == "(" else f" {LEFT_OUT}")
                place = end
    return kept


def _end_of_part(tokens: list[str], start: int, closers: Collection[str]) -> int:
    depth = 0
    for place in range(start, len(tokens)):
        word = _word(tokens[place])
        if not depth and (word in closers or word == ")"):
            return place
        depth += (word == "(") - (word == ")")
    return len(tokens)
