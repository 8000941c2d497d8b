"""The widget that pages are drawn on. It repaints only the cells that changed, which keeps dbtop light over SSH."""

from dataclasses import dataclass
from os.path import commonprefix
from typing import NamedTuple

from rich.color import ColorSystem
from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from textual._compositor import CompositorUpdate
from textual.css.scalar import Scalar
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from ..themes.glyphs import to_ascii
from ..themes.loading import Theme
from .lines import Line, cell, fitted, is_plain, merged, text_of, width_of


class _Change(NamedTuple):
    x: int
    y: int
    spans: Line


@dataclass
class _Update(CompositorUpdate):
    sequences: str

    def render_segments(self, console: Console) -> str:
        return self.sequences


class Canvas(Widget):
    DEFAULT_CSS = "Canvas { width: 100%; height: 1fr; }"
    ALLOW_SELECT = False

    class Resized(Message):
        pass

    def __init__(self, theme: Theme, *, ascii_only: bool) -> None:
        super().__init__()
        self._ascii_only = ascii_only
        self._drawn: list[Line] = []
        self._rows: list[Line] = []
        self._strips: dict[int, Strip] = {}
        self._drawn_width = 0
        self._palette = theme
        self._mixed: dict[str, Style] = {}

    def use_theme(self, theme: Theme) -> None:
        self._palette, self._mixed, self._strips = theme, {}, {}
        self.refresh()

    def on_resize(self) -> None:
        self.post_message(self.Resized())
        # Textual would keep 10 MiB of sums about sizes that the terminal had once.
        for kept in (*vars(Region).values(), Strip.blank, Scalar.resolve, getattr(Segment, "_split_cells", Segment)):
            if hasattr(kept, "cache_clear"):
                kept.cache_clear()

    def show(self, lines: list[Line], width: int) -> None:
        if len(lines) != len(self._drawn) or width != self._drawn_width:
            self._rows, self._strips = [self._row(line, width) for line in lines], {}
            self.refresh()
        else:
            changed: list[_Change] = []
            for y, (old, new) in enumerate(zip(self._drawn, lines, strict=True)):
                if old != new and (row := self._row(new, width)) != self._rows[y]:
                    changed.append(_change(y, self._rows[y], row, width))
                    self._rows[y] = row
                    self._strips.pop(y, None)
            if changed:
                self._repaint(changed)
        self._drawn, self._drawn_width = lines, width

    def _repaint(self, changed: list[_Change]) -> None:
        """While nothing covers the canvas, this passes by the compositor, which costs more than the page's drawing."""
        app = self.app
        if len(app.screen_stack) > 1 or app._batch_count or self.screen._layout_required:
            self.refresh(*(Region(0, change.y, self._drawn_width, 1) for change in changed))
        else:
            app._display(self.screen, _Update("".join(map(self._sequences, changed))))  # type: ignore[arg-type]

    def _sequences(self, change: _Change) -> str:
        """What the terminal is sent. The canvas begins at its top left corner."""
        colours = self.app.console._color_system or ColorSystem.TRUECOLOR
        painted = (Strip.render_style(self._style(roles), text, colours) for text, roles in change.spans)
        return f"\x1b[{change.y + 1};{change.x + 1}H{''.join(painted)}"

    def _row(self, line: Line, width: int) -> Line:
        row = merged(span for span in fitted(line, width) if span[0])
        return [(cell(to_ascii(text), width_of(text)), role) for text, role in row] if self._ascii_only else row

    def render_line(self, y: int) -> Strip:
        if y not in self._strips:
            row = self._rows[y] if y < len(self._rows) else [(" " * self._drawn_width, "")]
            self._strips[y] = Strip([Segment(text, self._style(roles)) for text, roles in row], self._drawn_width)
        return self._strips[y]

    def render_lines(self, crop: Region) -> list[Strip]:
        """There are no borders or filters to apply, so this passes by the cache that would."""
        return [self.render_line(y).crop(crop.x, crop.right) for y in crop.line_range]

    def _style(self, roles: str) -> Style:
        if roles not in self._mixed:
            self._mixed[roles] = self._palette.mixed(roles)
        return self._mixed[roles]


def _change(y: int, old: Line, new: Line, width: int) -> _Change:
    """From the first cell that differs to the last. A row that may have wide or combining characters is taken whole."""
    if not is_plain(text_of(old) + text_of(new)):
        return _Change(0, y, new)
    first, after, spans, at = _same_cells(old, new, 1), width - _same_cells(old, new, -1), [], 0
    for text, role in new:
        if part := text[max(0, first - at) : max(0, after - at)]:
            spans.append((part, role))
        at += len(text)
    return _Change(first, y, spans)


def _same_cells(old: Line, new: Line, direction: int) -> int:
    """How many two rows share, from the left (1) or from the right (-1)."""
    same = 0
    for (old_text, old_role), (new_text, new_role) in zip(old[::direction], new[::direction], strict=False):
        if old_role != new_role:
            break
        if old_text != new_text:
            return same + len(commonprefix([old_text[::direction], new_text[::direction]]))  # noqa: RUF071
        same += len(old_text)
    return same
