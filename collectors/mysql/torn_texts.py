"""Telling statements that performance_schema has garbled.

It notes a statement's length, and copies the text a moment later. A procedure may have gone on to its next statement
by then, and the copy is the new text at the old one's length: cut short, or with the old one's end behind it.
"""

from collections import Counter

from msgspec.structs import replace

from ...model.masking import is_inside_out
from ...model.profile.statements import normalised
from ...model.sessions import LISTED_LENGTH, Session

_BRIEFEST = ("COMMIT", "START TRANSACTION", "ROLLBACK", "commit", "start transaction", "rollback")
"""These are so brief that they may be seen torn before they are seen whole."""
_MOST_KNOWN, _TRUSTED_AFTER = 1000, 5
_RARER = 3


class TornTexts:
    """A procedure's statements are listed as they are written, so their texts recur exactly."""

    def __init__(self) -> None:
        self._forget()

    def cleaned(self, session: Session) -> Session:
        """Without its statement, if that is torn."""
        return replace(session, query=None) if session.query and self.is_torn(session.query) else session

    def is_torn(self, text: str) -> bool:
        """Also learns from the text."""
        if len(text.encode()) >= LISTED_LENGTH - 10:
            return False
        statement = normalised(text)
        if len(self._seen) > _MOST_KNOWN:
            self._forget()
        self._seen[statement] += 1
        if is_inside_out(text) or (self._passed[statement] < _TRUSTED_AFTER and self._is_spliced(text, statement)):
            return True
        self._passed[statement] += 1
        if self._fixed.setdefault(statement, text) != text:
            self._fixed[statement] = None
        elif self._fixed[statement]:
            self._by_length.setdefault(len(text.encode()), set()).add(statement)
        return False

    def _is_spliced(self, text: str, statement: str) -> bool:
        """Whether it is one known statement at the length of another, which is seen far more often."""
        rivals, seen = self._by_length.get(len(text.encode()), set()) - {statement}, self._seen[statement] - 2
        olds = [old for each in rivals if (old := self._fixed[each]) and _RARER * seen <= self._seen[each]]
        olds += [old for old in _BRIEFEST if len(old) == len(text) and normalised(old) != statement]
        if not olds or self._fixed.get(statement, text) is None:
            return False
        news = [new for new in (*_BRIEFEST, *self._fixed.values()) if new and new != text]
        tails = tuple(text[len(new) :] for new in news if text.startswith(new))
        return any(new.startswith(text) for new in news) or any(old.endswith(tails) for old in olds)

    def _forget(self) -> None:
        self._seen, self._passed = Counter[str](), Counter[str]()
        self._fixed: dict[str, str | None] = {}
        """The one text of each statement, or None for a statement whose literals vary."""
        self._by_length: dict[int, set[str]] = {}
