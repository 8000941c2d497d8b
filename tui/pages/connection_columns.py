"""The columns of the list of connections. It sorts and filters by any of them."""

import re
from collections.abc import Callable, Mapping
from operator import eq, ge, gt, le, lt
from typing import Any, NamedTuple

from ...model.pasting import one_line
from ...model.sessions import Session
from ...model.text import duration


class Known(NamedTuple):
    """What the process list does not say."""

    wait: Callable[[Session], str]
    transaction_s: Mapping[int, int]


class Column(NamedTuple):
    value: Callable[[Session, Known], Any]
    """Text, or for a number -1 where there is none."""
    narrow: int
    """Its width on a narrow screen, where 0 shows it only while the list is sorted by it."""
    wide: int
    number: Callable[[float], str] | None = None

    def text(self, session: Session, known: Known) -> str:
        value = self.value(session, known)
        return one_line(value[:_LONGEST_READ]) if self.number is None else "" if value < 0 else self.number(value)


COLUMNS = {
    "id": Column(lambda s, _: s.id, 7, 9, str),
    "user": Column(lambda s, _: s.user, 8, 12),
    "host": Column(lambda s, _: s.host, 0, 16),
    "schema": Column(lambda s, _: s.db or "", 0, 10),
    "time": Column(lambda s, _: s.time_s, 7, 7, duration),
    "trx": Column(lambda s, known: known.transaction_s.get(s.id, -1), 0, 7, duration),
    "state": Column(lambda s, _: s.state.removeprefix("Waiting for ") or s.command, 15, 19),
    "wait": Column(lambda s, known: known.wait(s), 0, 13),
    "query": Column(lambda s, _: s.query or "", 400, 400),
}
_LONGEST_READ = 4096
_COMPARISON = re.compile(r"([<>]=?|=?)(\d{1,18})")
_OPERATORS = {"": eq, "=": eq, "<": lt, ">": gt, "<=": le, ">=": ge}


def filtered(sessions: list[Session], text: str, known: Known) -> list[Session]:
    """By words that must all fit: `user:shop`, `time:>5`, or part of any text."""
    for word in text.lower().split():
        name, _, wanted = word.partition(":")
        column = COLUMNS.get("schema" if name == "db" else name) if ":" in word else None
        if column is None:
            sessions = [s for s in sessions if word in f"{s.id} {s.user}@{s.host} {s.db} {s.state} {s.query}".lower()]
        elif column.number is None:
            sessions = [s for s in sessions if wanted in column.value(s, known).lower()]
        elif parts := _COMPARISON.fullmatch(wanted):
            fits, bound = _OPERATORS[parts[1]], int(parts[2])
            sessions = [s for s in sessions if (value := column.value(s, known)) >= 0 and fits(value, bound)]
        elif wanted.strip("<>="):
            sessions = []
    return sessions
