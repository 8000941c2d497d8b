"""Two samples side by side, such as before and during a stall."""

from collections.abc import Hashable, Sequence

from ...export.fields import clock
from ...feed.queries import Stacks
from ...model.stacks.groups import Group, GroupFilter, Tally
from ...model.text import number
from ..context import RenderContext
from ..lines import Line, on, wrapped
from ..ranges import base_range
from . import stacks


def _base(context: RenderContext) -> Tally | None:
    """The sample that was kept, or else the profile of the base range."""
    if context.ui.reference or (base := base_range(context)) is None:
        return context.ui.reference
    answer = context.ask(Stacks(*base, context.focus.only, is_base=True))
    return answer.value if answer and answer.value.watched_s else None


def _changes(context: RenderContext) -> list[tuple[Group, float, float]]:
    """Threads a sample in each group, before and now, the largest change first."""
    groups: dict[Hashable, Group] = {}
    sides: list[dict[Hashable, float]] = []
    tallies = [tally for tally in (_base(context), context.tally) if tally]
    shows_idle = all(tally.sweeps for tally in tallies)  # The profile has no idle threads.
    for tally in tallies:
        rows = tally.rows(GroupFilter(context.focus.stacks_filter, shows_idle))[0]
        groups |= {row.group.key: row.group for row in rows}
        sides.append({row.group.key: tally.threads(row.samples) for row in rows})
    changes = [(group, sides[0].get(key, 0.0), sides[-1].get(key, 0.0)) for key, group in groups.items()]
    return sorted((c for c in changes if c[1] != c[2]), key=lambda c: (-abs(c[2] - c[1]), c[1] - c[2], c[0].frames))


def keys(context: RenderContext) -> Sequence[Hashable]:
    return [group.key for group, _, _ in _changes(context)]


def draw(context: RenderContext) -> list[Line]:
    width, reference, tally = context.width, _base(context), context.tally
    lines = [stacks.title(context, width, "Comparison"), *stacks.preamble(context, width)]
    if not (reference and tally):
        return lines + wrapped("Press b to keep a sample as the base, then take or move to another.", width, "dim")
    changes = _changes(context)
    names = [group.key for group, _, _ in changes]
    lines.append([(f"{clock(reference.time)} {clock(tally.time)}  change  threads a sample", "dim")])
    for index in context.window(names, context.height - len(lines)):
        group, before, now = changes[index]
        change = f"{'+' if now > before else '-'}{_count(abs(now - before))}"
        line: Line = [
            (f"{_count(before):>8} {_count(now):>8}", ""),
            (f"{change:>8}  ", "bad" if now > before else "ok"),
        ]
        line += stacks.row_line("", group)[1:]
        lines.append(on(line, "selected", width) if index == context.position(names) else line)
    return lines if changes else [*lines, [("The two samples are alike.", "dim")]]


def _count(threads: float) -> str:
    return str(int(threads)) if threads.is_integer() else number(threads)
