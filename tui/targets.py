"""What a click does. A page marks that in its lines, so it holds wherever they end up on the screen."""

from collections.abc import Sequence
from typing import Any

from .lines import Line, Span, Target, width_of


class Axis(Target):
    """Cells that stand for times."""

    start: float
    step_s: float
    columns: int

    def period(self, offset: int) -> tuple[float, float]:
        start = self.start + self.step_s * max(0, min(self.columns - 1, offset))
        return start, start + self.step_s


END: Span = ("", Target.of())


def link(line: Line, *command: Any) -> Line:
    """A click on it runs a command."""
    return [("", Target.of(*command)), *line, END]


def row(line: Line, *command: Any) -> Line:
    """Likewise, up to the edge of its panel."""
    return [("", Target.of(*command)), *line]


def axis(line: Line, start: float, step_s: float, columns: int, command: str) -> Line:
    """A click or a drag runs the command with the start and end of what it covers."""
    target = Axis.of(command)
    target.start, target.step_s, target.columns = start, step_s, columns
    return [("", target), *line, END]


def target_at(lines: Sequence[Line], x: int, y: int) -> tuple[Target, int] | None:
    """Also the column at which it begins."""
    found, at = None, 0
    for text, role in lines[y] if 0 <= y < len(lines) else ():
        if at > x:
            break
        if isinstance(role, Target):
            found = (role, at) if role.command else None
        at += width_of(text)
    return found
