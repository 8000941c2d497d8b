"""Stack samples as pt-pmp lists them, each group labelled by its wait."""

from collections import Counter
from collections.abc import Hashable, Sequence

from ...export import fields
from ...model.diagnosis.roster import quoted
from ...model.profile.waits import WORKING
from ...model.sessions import Session
from ...model.stacks import signatures as waits
from ...model.stacks.groups import Group, Tally
from ...model.stacks.names import basename
from ...model.stacks.sweep import STOPPING_DUMPERS
from ...model.text import counted, duration
from ..lines import Line, cell, heading, on, wrapped
from ..scene import Scene

_WAIT_ROLES = {waits.IDLE: "dim", waits.CPU: "ok", waits.SLEEP: "dim", waits.OTHER: "", WORKING: "ok"}


def title(scene: Scene, width: int, name: str = "Stacks") -> Line:
    tally, parts = scene.view.tally, []
    if scene.view.sampling:
        parts.append(scene.view.sampling)
    if scene.ui.stacks_filter:
        parts.append(f"/{scene.ui.stacks_filter}")
    if tally and (sweep := tally.last):
        if sweep.pid != scene.tick.process.pid:
            parts.append(f"{basename(sweep.executable or 'process')} {sweep.pid}")
        if (age_s := scene.tick.time - (sweep.time or 0)) >= 3:
            parts.append(f"{duration(age_s)} old")
        parts.append(counted(len(sweep.threads), "thread") + (f" × {tally.sweeps}" if tally.sweeps > 1 else ""))
        parts.append(f"stopped by {sweep.dumper}" if sweep.dumper in STOPPING_DUMPERS else "none stopped")
        parts.append(duration(sweep.sweep_s))
    elif tally:
        parts.append(f"load over the last {duration(round(tally.watched_s))}, none stopped")
    return heading(name, width, "3", ", ".join(parts))


def absence(scene: Scene, width: int) -> list[Line]:
    """What to show in place of a sample, if there is none."""
    if scene.view.tally:
        return []
    reading = scene.tick.process.reading
    if not scene.ui.is_live:
        return [[("No stacks were sampled up to here.", "dim")]]
    if reading and reading.note:
        return wrapped(f"{reading.note} Press p to sample another process.", width, "dim", most=3)
    return [[("Press ", "dim"), ("s", "accent"), (" for a sample. It stops no thread.", "dim")]]


def wait_role(wait: str) -> str:
    return _WAIT_ROLES.get(wait, "warning")


def row_line(amount: str, group: Group) -> Line:
    role = wait_role(group.wait)
    head, _, rest = fields.group_path(group).partition(" < ")
    return [(f"{amount:>5}  ", "strong"), (cell(group.wait, 14), role), (head, ""), (rest and f" < {rest}", "dim")]


def idle_line(idle: int) -> list[Line]:
    return [[(f"{idle:>5}  {'idle':14}i shows them", "dim")]] if idle else []


def summary(scene: Scene, width: int, height: int) -> list[Line]:
    rows, idle = scene.stack_rows
    room = height - 1 - bool(idle)
    lines = [row_line(scene.shown(row.samples), row.group) for row in rows[: max(1, room)]]
    if len(rows) > room > 1:
        rest: Counter[str] = Counter()
        for row in rows[room - 1 :]:
            rest[row.group.wait] += row.samples
        by_wait = ", ".join(f"{scene.shown(count)} {wait}" for wait, count in rest.most_common())
        lines[-1] = [(f"{scene.shown(rest.total()):>5}  in other stacks: {by_wait}", "dim")]
    return [title(scene, width), *absence(scene, width), *lines, *idle_line(idle)]


def keys(scene: Scene) -> Sequence[Hashable]:
    return [row.group.key for row in scene.stack_rows[0]]


def selected_group(scene: Scene) -> Group | None:
    rows = scene.stack_rows[0]
    return rows[scene.position(keys(scene))].group if rows else None


def draw(scene: Scene) -> list[Line]:
    width, (rows, idle), group = scene.width, scene.stack_rows, selected_group(scene)
    detail = detail_lines(scene, group)[: max(scene.height // 2, scene.height - len(rows) - 3)] if group else []
    lines = [title(scene, width), *absence(scene, width)]
    for index in scene.window(keys(scene), scene.height - len(detail) - 1 - bool(idle)):
        line = row_line(scene.shown(rows[index].samples), rows[index].group)
        lines.append(on(line, "selected", width) if rows[index].group is group else line)
    if scene.view.tally and not rows and scene.ui.stacks_filter:
        lines.append([("No stack fits the filter. Esc clears it.", "dim")])
    return [*lines, *idle_line(idle), *detail]


def detail_lines(scene: Scene, group: Group) -> list[Line]:
    width, kernel, files = scene.width, group.kernel, group.files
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
        lines.append([("file    ", "accent"), (f"{scene.shown(count)} × {path}", "")])
    for amount, query in _statements(scene, group):
        lines.append([("query   ", "accent"), (f"{amount} × {query}", ""), ("  Enter lists them", "dim")])
    lines += wrapped(" < ".join(group.frames), width, "", ("stack   ", "accent"))
    return lines + wrapped(" < ".join(kernel.kernel_stack), width, "dim", ("below   ", "accent"))


def _statements(scene: Scene, group: Group) -> list[tuple[str, str]]:
    if statements := Counter(group.statements.copy()):
        return [(scene.shown(count), statement) for statement, count in statements.most_common(2)]
    # Without looks, only a statement that has run since before the dump can be its own.
    listing, tally = scene.tick.sessions, scene.view.tally
    sessions = [s for s in listing.sessions if s.tid in group.tids and s.query] if listing else []
    queries = Counter(quoted(session) for session in sessions if tally and is_dumped_in(scene, tally, session))
    return [(str(count), query) for query, count in queries.most_common(2)]


def is_dumped_in(scene: Scene, tally: Tally, session: Session) -> bool:
    """Whether the server's threads were dumped during a connection's present statement, or present rest."""
    tick, listing = scene.tick, scene.tick.sessions
    if not (listing and tally.last and tally.last.pid == tick.process.pid and session.time_s):
        return False
    return tally.time >= tick.time - (tick.at - listing.at) - session.time_s
