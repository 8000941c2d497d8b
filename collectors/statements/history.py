"""Estimates from each connection's last few statements, which performance_schema keeps whatever its summary holds."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...model.grants import PERFORMANCE_SCHEMA
from ...model.profile.calls import Calls
from ...model.profile.statements import normalised
from ..mysql.channel import Channel, whole
from ..mysql.packets import Row
from .digest_texts import TEXT, DigestTexts, whole_statement
from .gains import COUNTS, calls_of
from .senders import Sender

_TABLE = "performance_schema.events_statements_history"
_EVENTS = (
    "SELECT THREAD_ID, TIMER_END, CURRENT_SCHEMA, DIGEST, "
    "IF(EVENT_NAME = 'statement/sp/stmt', CONCAT(OBJECT_SCHEMA, '.', OBJECT_NAME), NULL), "
    f"IF(LEFT(DIGEST, 10) IN ({{known}}), NULL, {TEXT}), "
    "IF(LEFT(DIGEST, 10) IN ({known}), NULL, LEFT(SQL_TEXT, 1024)), "
    f"1, TIMER_WAIT, {COUNTS} FROM {_TABLE} WHERE THREAD_ID IN ({{threads}}) LIMIT 1000"
)
_MOST_KNOWN = 100
_TIMER_RANGE = 2**64


class RecentCall(NamedTuple):
    statement: str
    schema: str | None
    digest: str | None
    procedure: str | None
    """The stored program that it ran in. No summary by digest counts such a call."""
    user: str
    calls: Calls
    """It and the calls that it stands for."""


class History:
    def __init__(self, texts: DigestTexts) -> None:
        self._texts = texts
        self._recent: list[str] = []

    def calls(self, channel: Channel, senders: Sequence[Sender], own: int, seconds: float) -> Iterator[RecentCall]:
        """Of the last `seconds`. The last statement of dbtop's `own` thread tells the server's time."""
        texts, threads = self._texts, ",".join(str(thread) for thread in (own, *(each.thread for each in senders)))
        named = (digest for digest in self._recent if digest in texts.statements and digest not in texts.shared)
        query = _EVENTS.format(known=",".join(repr(digest[:10]) for digest in ("", *named)), threads=threads)
        events: dict[int, list[Row]] = {}
        for row in channel.try_ask(query, PERFORMANCE_SCHEMA, _TABLE) or ():
            events.setdefault(whole(row[0]), []).append(row)
        digests = (row[3] for rows in events.values() for row in rows if row[3] and row[3].isalnum())
        self._recent = list(dict.fromkeys((*digests, *self._recent)))[:_MOST_KNOWN]
        if not (now := max((whole(row[1]) for row in events.get(own, ())), default=0)):
            return
        for sender in senders:
            aged = [(_age_s(now, whole(row[1])), row) for row in events.get(sender.thread, ())]
            # Where all that is kept is recent, the time since the oldest one ended stands for the rest.
            span_s = min(seconds, max((age_s for age_s, _ in aged), default=0.0))
            for _, row in (each for each in aged if 0 <= each[0] < span_s):
                if statement := self._statement(row):
                    calls = calls_of(row[7:]).with_lone_call().scaled(sender.weight * seconds / span_s)
                    yield RecentCall(statement, row[2], row[3], row[4], sender.user, calls)

    def _statement(self, row: Row) -> str | None:
        digest, procedure, text, example = row[3:7]
        if procedure:
            return normalised(example) if example else None
        if digest and text and digest not in self._texts.statements:
            self._texts.learn(digest, text, example)
        return (digest in self._texts.shared and whole_statement(example)) or self._texts.statements.get(digest or "")


def _age_s(now: int, ended: int) -> float:
    """The server's timer wraps every 213 days."""
    return ((now - ended + _TIMER_RANGE // 2) % _TIMER_RANGE - _TIMER_RANGE // 2) / 1e12
