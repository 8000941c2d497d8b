"""Telling statements that performance_schema has garbled.

It notes a statement's length, and copies the text a moment later. A procedure may have gone on to its next statement
by then, and the copy is the new text at the old one's length: cut short, or with the old one's end behind it.
"""

from collections import Counter

from ...model.masking import is_balanced
from ...model.profile.statements import normalised
from ...model.sessions import LISTED_LENGTH

_BRIEFEST = ("COMMIT", "START TRANSACTION", "ROLLBACK", "commit", "start transaction", "rollback")
"""These are so brief that they may be seen torn before they are seen whole."""
_MOST_KNOWN = 2000
_RARER = 3


class TornTexts:
    """A procedure's statements are listed as they are written, so their texts recur exactly."""

    def __init__(self) -> None:
        self._forget()

    def is_torn(self, text: str) -> bool:
        """Also learns from the text."""
        if len(text.encode()) >= LISTED_LENGTH - 10:
            return False
        statement = normalised(text)
        if len(self._seen) > _MOST_KNOWN:
            self._forget()
        self._seen[statement] += 1
        # One that ends or resumes inside a string would also show that string's content as if it were SQL.
        if not is_balanced(text) or self._is_spliced(text, statement):
            return True
        if self._fixed.setdefault(statement, text) != text:
            self._fixed[statement] = None
        elif self._fixed[statement]:
            self._by_length.setdefault(len(text.encode()), set()).add(statement)
        return False

    def _is_spliced(self, text: str, statement: str) -> bool:
        if self._fixed.get(statement, text) is None:
            return False
        rivals = self._by_length.get(len(text.encode()), set()) - {statement}
        seen = self._seen[statement] - 1
        olds = [old for each in rivals if (old := self._fixed[each]) and _RARER * seen <= self._seen[each] + _RARER]
        olds += [old for old in _BRIEFEST if len(old) == len(text) and normalised(old) != statement]
        news = [*_BRIEFEST, *filter(None, self._fixed.values())] if olds else []
        return any(text == (new + old[len(new) :])[: len(old)] for new in news if new != text for old in olds)

    def _forget(self) -> None:
        self._seen = Counter[str]()
        self._fixed: dict[str, str | None] = {}
        """The one text of each statement, or None for a statement whose literals vary."""
        self._by_length: dict[int, set[str]] = {}
