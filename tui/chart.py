"""Load as a stacked chart. A wait has the colour of its class, or where there is no colour a pattern."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate

from ..model import waits
from ..model.text import number, round_top
from ..themes.glyphs import CORES, PATTERNS, RISING
from .lines import Line, Span, cell
from .ranges import SCALE_WIDTH
from .targets import link

Loads = Mapping[str, float]
"""By wait."""

OTHERS = "others"
_LABEL_COLUMNS = 26
_SHADES = "█▓▒░"
_CORES_IN_VIEW, _MOST_NAMED, _NEGLIGIBLE = 8, 5, 0.01


def colour_role(wait: str) -> str:
    return "dim" if wait == waits.IDLE else f"wait_{waits.colour_of(wait) + 1}"


class Legend:
    """Waits of one class are told apart by the shade of their colour."""

    def __init__(self, weights: Loads, most: int, *, has_colour: bool) -> None:
        """It has room to list the `most` heaviest."""
        ranked = [wait for wait, weight in Counter(weights).most_common() if weight >= _NEGLIGIBLE]
        named = ranked[:_MOST_NAMED]
        self._slots: dict[str, int] = {}
        for wait in named:
            if (slot := waits.colour_of(wait)) < _MOST_NAMED and slot not in self._slots.values():
                self._slots[wait] = slot
        free = [slot for slot in (5, 4, 3, 2, 1) if slot not in self._slots.values()]
        self._slots |= dict(zip([wait for wait in named if wait not in self._slots], free, strict=False))
        self._slots[OTHERS], self._listed = len(PATTERNS) - 1, [*named, *[OTHERS] * (named != ranked)][:most]
        self.names = sorted(self._slots, key=self._slots.__getitem__)
        """From the bottom up."""
        self._glyphs, taken = {}, Counter[int]()
        for wait in (*named, OTHERS):
            shade = _SHADES[min(taken[waits.colour_of(wait)], len(_SHADES) - 1)]
            self._glyphs[wait] = shade if has_colour else PATTERNS[self._slots[wait]]
            taken[waits.colour_of(wait)] += 1
        self._swatches = list(map(self.swatch, self.names))

    def swatch(self, wait: str) -> Span:
        name = wait if wait in self._glyphs else OTHERS
        return self._glyphs[name], colour_role(name)

    def layers(self, loads: Loads) -> list[float]:
        others = sum(load for wait, load in loads.items() if wait not in self._slots)
        return [others if name == OTHERS else loads.get(name, 0.0) for name in self.names]

    def cells(self, loads: Loads, unit: float, count: int) -> list[Span]:
        """Up to `count`, for `unit` each. A cell shows the wait that has most of it."""
        layers = self.layers(loads)
        tops, cells = list(accumulate(layers)), []
        for low in (unit * n for n in range(count) if tops and unit * n < tops[-1]):
            if tops[layer := bisect_right(tops, low)] < low + unit / 2:
                parts = [min(top, low + unit) - max(top - load, low) for top, load in zip(tops, layers, strict=True)]
                layer = parts.index(max(parts))
            cells.append(self._swatches[layer])
        return cells

    def lines(self, loads: Loads | None, width: int) -> list[Line]:
        """From the top down. A click drills down to the wait."""
        lines = []
        for name, load in zip(self.names, self.layers(loads or {}), strict=True):
            if name in self._listed:
                figure = number(None if loads is None else load)
                line = [(" ", ""), self.swatch(name), (f" {cell(name, width - 9)}", ""), (f"{figure:>6}", "strong")]
                lines.append(line if name == OTHERS else link(line, "drilling.drill", "wait", name))
        return lines[::-1]


def weights(columns: Iterable[Loads | None], present: Loads | None) -> Loads:
    """How much each wait deserves its own pattern: by its share of the chart, and by that of the present."""
    total = defaultdict[str, float](float)
    for loads in filter(None, columns):
        for wait, load in loads.items():
            total[wait] += load
    whole, now = sum(total.values()) or 1, sum((present or {}).values()) or 1
    return {wait: total[wait] / whole + (present or {}).get(wait, 0) / now for wait in (*total, *(present or ()))}


def stacked(columns: Sequence[Loads | None], legend: Legend, height: int, cores: int | None) -> list[tuple[Line, Line]]:
    """For each row from the top, its scale and its cells. An unknown column is a gap."""
    totals = [None if loads is None else sum(loads.values()) for loads in columns]
    top = round_top(totals, 0.1, (1, 1.5, 2, 3, 4, 6, 8, 10))
    if cores and top < cores <= _CORES_IN_VIEW * max(top, 1):  # Further up, it would flatten all the rest.
        top = cores
    unit = top / height
    cores_row = max(0, min(height - 1, round(cores / unit) - 1)) if cores and cores <= top else None
    drawn = [_column(loads, total, legend, unit, height) for loads, total in zip(columns, totals, strict=True)]
    rows = []
    for y in reversed(range(height)):
        behind = _cores_line(len(columns), cores, y == cores_row, cores_row is None and y == height - 1)
        if any(y < len(column) for column in drawn[:_LABEL_COLUMNS]):  # Half a label would read as something else.
            behind = [(CORES if y == cores_row else " ", "dim")] * len(columns)
        cells = [column[y] if y < len(column) else back for column, back in zip(drawn, behind, strict=True)]
        label = f"{top:g}" if y == height - 1 else str(cores) if y == cores_row else "0" if y == 0 else ""
        scale: Line = [
            (label[: SCALE_WIDTH - 1].rjust(SCALE_WIDTH - 1), "dim"),
            ("┤" if y == cores_row else "│", "rule"),
        ]
        rows.append((scale, cells))
    return rows


def _column(loads: Loads | None, total: float | None, legend: Legend, unit: float, height: int) -> list[Span]:
    if loads is None or total is None:
        return []
    cells = legend.cells(loads, unit, height) or [(RISING[1], "rule")]
    if (eighths := round(8 * (total / unit - len(cells) + 1))) <= 4 or cells[-1][0] == PATTERNS[0]:
        cells[-1] = RISING[max(1, min(8, eighths))], cells[-1][1]
    return cells


def _cores_line(width: int, cores: int | None, is_here: bool, is_above: bool) -> list[Span]:
    label = (
        f" {cores} core{'s' * (cores != 1)}{', off the scale' * is_above} " if cores and (is_here or is_above) else ""
    )
    return [(char, "dim") for char in f"{CORES * is_here}{label}".ljust(width, CORES if is_here else " ")[:width]]
