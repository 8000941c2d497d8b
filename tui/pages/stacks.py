"""Stack samples as pt-pmp lists them, each group labelled by its wait."""

from collections import Counter
from collections.abc import Hashable, Sequence

from ...export import fields
from ...feed.queries import Stacks
from ...model.locks.roster import quoted
from ...model.sessions import Session
from ...model.stacks.groups import Group, GroupFilter, Tally
from ...model.stacks.names import UNREAD, basename
from ...model.stacks.sweep import STOPPING_DUMPERS
from ...model.text import counted, duration
from ..chart import colour_role
from ..context import RenderContext
from ..lines import Line, Sql, cell, heading, on, wrapped
from ..ranges import range_text
from ..targets import row
from .focus_lines import NO_SAMPLES, filter_line, progress

_NOT_READ = "(no stack was read)"
_NONE_IN_RANGE = "No stack was read in this range. { doubles it."


def title(context: RenderContext, width: int, name: str = "Stacks") -> Line:
    tally, parts = context.tally, []
    if context.view.sampling:
        parts.append(context.view.sampling)
    if context.focus.stacks_filter:
        parts.append(f"/{context.focus.stacks_filter}")
    if tally and (sweep := tally.last):
        if sweep.pid != context.tick.process.pid:
            parts.append(f"{basename(sweep.executable or 'process')} {sweep.pid}")
        if (age_s := context.tick.time - (sweep.time or 0)) >= 3:
            parts.append(f"{duration(age_s)} old")
        parts.append(counted(len(sweep.threads), "thread") + (f" × {tally.sweeps}" if tally.sweeps > 1 else ""))
        parts.append(f"stopped by {sweep.dumper}" if sweep.dumper in STOPPING_DUMPERS else "none stopped")
        parts.append(duration(sweep.sweep_s))
    elif context.focus.has_range_stacks:
        parts.append(f"{progress(context)}load over {range_text(*context.covered)}{_basis(context, tally)}")
    elif tally:
        parts.append(f"load over the last {duration(round(tally.watched_s))}, none stopped")
    return heading(name, width, "3", ", ".join(parts), opens="stacks")


def _basis(context: RenderContext, tally: Tally | None) -> str:
    start, end = context.covered
    is_part = tally and end - start > 600 and tally.watched_s < 0.9 * (end - start)
    return f", from {duration(round(tally.watched_s))} of it" if tally and is_part else ""


def preamble(context: RenderContext, width: int) -> list[Line]:
    """What they are narrowed to, and what to show in place of a sample if there is none."""
    if context.focus.has_range_stacks:
        why = wrapped(_NONE_IN_RANGE if context.tally else NO_SAMPLES, width, "dim")
        return filter_line(context) + ([] if context.stack_rows[0] or context.done < 1 else why)
    if context.tally:
        return []
    reading = context.tick.process.reading
    if not context.ui.is_live:
        return [[("No stacks were sampled up to here.", "dim")]]
    if reading and reading.note:
        return wrapped(f"{reading.note} Press p to sample another process.", width, "dim", most=3)
    return [[("Press ", "dim"), ("s", "accent"), (" for a sample. It stops no thread.", "dim")]]


def row_line(amount: str, group: Group) -> Line:
    role = colour_role(group.wait)
    head, _, rest = (fields.group_path(group).removesuffix(UNREAD).removesuffix(" < ") or _NOT_READ).partition(" < ")
    return [
        (f"{amount:>5}  ", "strong"),
        (cell(group.wait, 13) + " ", role),
        (head, ""),
        (rest and f" < {rest}", "dim"),
    ]


def idle_line(idle: int) -> list[Line]:
    return [[(f"{idle:>5}  {'idle':14}threads (i shows them)", "dim")]] if idle else []


def summary(context: RenderContext, width: int, height: int) -> list[Line]:
    rows, idle = context.stack_rows
    rows = [each for each in rows if each.group.path != (UNREAD,) or each.group.files]
    is_tight = height <= 4 and len(rows) >= height
    idle, folded = (0, f"; {idle} idle" * bool(idle)) if is_tight else (idle, "")
    room = height - 1 - bool(idle)
    lines = [
        row(row_line(context.shown(count), group), "moving.show", "stacks", group.key)
        for count, group in rows[: max(1, room)]
    ]
    if len(rows) > room > 1:
        rest: Counter[str] = Counter()
        for count, group in rows[room - 1 :]:
            rest[group.wait] += count
        by_wait = ", ".join(f"{context.shown(count)} {wait}" for wait, count in rest.most_common())
        lines[-1] = [(f"{context.shown(rest.total()):>5}  in other stacks: {by_wait}{folded}", "dim")]
    body = [*preamble(context, width), *lines, *idle_line(idle)]
    return [title(context, width), *(body or [[(f"{'':7}No stack was caught at work. s takes them all.", "dim")]])]


def of_range(context: RenderContext, most: int, *more: tuple[str, str | None]) -> list[Line]:
    """The largest of the range and filter, and of `more` conditions."""
    answer = context.ask(Stacks(*context.period, tuple(dict((*context.focus.only, *more)).items())))
    remark = "of the selected row" * bool(more) + _basis(context, answer.value if answer else None)
    lines = [heading("Stacks", context.width, "3", remark.removeprefix(", "), opens="stacks")]
    for count, group in answer.value.rows(GroupFilter())[0][:most] if answer else ():
        amount = answer.value.shown(count) if answer else ""
        lines.append(row(row_line(amount, group), "drilling.stacks_of", more, group.key))
    return lines


def keys(context: RenderContext) -> Sequence[Hashable]:
    return [group.key for _, group in context.stack_rows[0]]


def selected_group(context: RenderContext) -> Group | None:
    rows = context.stack_rows[0]
    return rows[context.position(keys(context))].group if rows else None


def draw(context: RenderContext) -> list[Line]:
    width, (rows, idle), group = context.width, context.stack_rows, selected_group(context)
    detail = detail_lines(context, group)[: max(context.height // 2, context.height - len(rows) - 3)] if group else []
    lines = [title(context, width), *preamble(context, width)]
    for index in context.window(keys(context), context.height - len(detail) - len(lines) - bool(idle)):
        line = row_line(context.shown(rows[index].samples), rows[index].group)
        line = on(line, "selected", width) if rows[index].group is group else line
        lines.append(row(line, "drilling.pick", rows[index].group.key))
    if context.tally and not rows and context.focus.stacks_filter:
        lines.append([("No stack fits the filter. Esc clears it.", "dim")])
    return [*lines, *idle_line(idle), *detail]


def detail_lines(context: RenderContext, group: Group) -> list[Line]:
    width, kernel, files = context.width, group.kernel, group.files
    names = dict.fromkeys(filter(None, (member.name for member in group.members.copy())))
    lines = [heading(group.wait, width, remark=", ".join(list(names)[:4]))]
    if kernel.state:
        facts = (
            f"state {kernel.state}",
            kernel.syscall,
            len(files) == 1 and kernel.path,
            kernel.wchan and f"in {kernel.wchan}",
        )
        lines += wrapped(", ".join(fact for fact in facts if fact), width, "", ("kernel  ", "accent"), 2)
    for path, count in files.most_common(3) if len(files) > 1 else ():
        lines.append([("file    ", "accent"), (f"{context.shown(count)} × {path}", "")])
    for amount, query in _statements(context, group):
        line = [("query   ", "accent"), (f"{amount} × ", ""), (Sql(query), "")]
        lines.append(row(line, "drilling.drill", "statement", query) if group.statements else line)
    lines += wrapped(" < ".join(group.frames), width, "", ("stack   ", "accent"))
    return lines + wrapped(" < ".join(kernel.kernel_stack), width, "dim", ("below   ", "accent"))


def _statements(context: RenderContext, group: Group) -> list[tuple[str, str]]:
    if statements := Counter(group.statements.copy()):
        return [(context.shown(count), statement) for statement, count in statements.most_common(2)]
    # Without samples, only a statement that has run since before the dump can be its own.
    listing, tally = context.tick.sessions, context.tally
    sessions = [s for s in listing.sessions if s.tid in group.tids and s.query] if listing else []
    queries = Counter(quoted(session) for session in sessions if tally and is_dumped_in(context, tally, session))
    return [(str(count), query) for query, count in queries.most_common(2)]


def is_dumped_in(context: RenderContext, tally: Tally, session: Session) -> bool:
    """Whether the server's threads were dumped during a connection's present statement, or present rest."""
    tick, listing = context.tick, context.tick.sessions
    if not (listing and tally.last and tally.last.pid == tick.process.pid and session.time_s):
        return False
    return tally.time >= tick.time - (tick.at - listing.at) - session.time_s
