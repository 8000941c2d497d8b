"""What is wrong: the banner above every page, and the page with all the evidence."""

from ...export import fields
from ...export.text import innodb_lines
from ...model.diagnosis import wording
from ...model.diagnosis.finding import STALLED, Finding, Tier
from ...model.events import latest_lines
from ...model.sql.abridging import abridged
from ...model.text import counted, duration, number
from ...model.tick import Tick
from ..context import RenderContext
from ..lines import Line, Span, heading, wrapped
from ..sql_lines import sql_lines

_RECENT_DEADLOCKS_S = 600
_GOES_ON_S = 5.0  # One that a gap cut off never gets its end.
_RECENT_HICCUPS_S, _MOST_LOG_LINES, _MOST_LOGGED_WARNINGS = 120, 20, 6


def not_the_present(context: RenderContext) -> list[Line]:
    """The line above the verdict of a screen that is paused, or that follows a recording which has stopped."""
    if (present := context.view.present) is None:
        return []
    badge, role = " PAUSED ", "warning selected"
    text = f"This is {fields.clock(context.tick.time)}, not the present. L returns to that."
    if present.silent_s:
        badge, text = (
            " NO DATA ",
            f"Nothing was recorded for {duration(round(present.silent_s))}. Is the recorder running?",
        )
    elif (incident := present.incident) and (incident.is_over or present.time - incident.end > _GOES_ON_S):
        text = f"There was a stall meanwhile: {incident.title} at {fields.clock(incident.start)}. L returns to now."
    elif incident:
        badge, role = " STALL NOW ", "alarm"
        text = f"Paused; L shows it. Since {fields.clock(incident.start)}: {incident.text}"
    return [[(badge, role), (f" {text}", "strong")]]


def banner(context: RenderContext, most: int) -> list[Line]:
    tick, width = context.tick, context.width
    if not tick.findings:
        return _all_clear(context, most)
    finding, *others = tick.findings
    badge = (
        f" {'EASING' if finding.is_fading else (finding.severity or '').upper()} {duration(round(finding.duration_s))} "
    )
    lead = len(badge) + 1
    lines = wrapped(finding.summary, width, "strong", (" " * lead, ""), min(most, 3))
    lines[0][:1] = [(badge, _badge_role(finding)), (" ", "")]
    # Advice about a statement is of no use without that statement, which the evidence begins with.
    reserved = int(bool(finding.statement and finding.evidence) and not finding.may_kill and most - len(lines) > 1)
    room = most - len(lines) - reserved
    advice = _guidance(finding, width, lead, max(1, room))
    also = [[("Also ".rjust(lead), "warning"), (other.summary, "")] for other in others[:2]]
    room = max(reserved, most - len(lines) - len(advice) - len(also))
    for text in finding.evidence:
        rows = _evidence(context, finding, text, (" " * lead, ""), min(2, room)) if room > 0 else []
        lines, room = lines + rows, room - len(rows)
    return [*lines, *advice, *also][:most]


def _evidence(context: RenderContext, finding: Finding, text: str, indent: Span, most: int) -> list[Line]:
    """Its statement is abridged further, so that the tables and the condition show."""
    quoted, width = wording.statement(finding.statement or ""), context.width
    if (at := text.find(quoted)) >= 0:
        room = most * (width - len(indent[0]) - 2) - at - 2
        whole = wording.statement(context.tick.inspections.text_of(finding.statement or ""))[1:-1]
        text = text.replace(quoted, f'"{abridged(whole, max(room // 2, room - len(text) + at + len(quoted)))}"')
    return wrapped(text, width, "dim", indent, most)


def _guidance(finding: Finding, width: int, lead: int, room: int) -> list[Line]:
    """Where there is no room for all, the fix says more than the advice, and the reason more than either."""

    def label(word: str) -> Span:
        return f"{word} ".rjust(lead), "accent"

    if not (finding.reason and room > 1):
        return wrapped(finding.advice, width, "", label("Fix"), min(3, room))
    why = wrapped(finding.reason, width, "", label("Why"), min(2, room - 1))
    fix = sql_lines(finding.fix, width, "", label("Fix"), min(2, room - len(why))) if finding.fix else []
    room -= len(why) + len(fix)
    advice = wrapped(finding.advice, width, "", label("" if fix else "Fix"), min(3, room)) if room > 0 else []
    return [*why, *fix, *advice]


def _badge_role(finding: Finding) -> str:
    return "bar" if finding.tier == Tier.INSIGHT else "alarm" if finding.severity == STALLED else "warning selected"


def _served(tick: Tick) -> tuple[tuple[str, str], str]:
    """It says OK only if it has looked, and nothing looks wrong."""
    if tick.is_suspect or tick.activity.qps is None or tick.stale_s(tick.status_at):
        return (
            " LOOKING ",
            "bar",
        ), "Clients may be suffering." if tick.is_suspect else "Waiting for the server's figures."
    recent = [hiccup for hiccup in tick.hiccups.recent if tick.time - hiccup.end <= _RECENT_HICCUPS_S]
    deadlocks = [each for each in tick.deadlocks if each.count and tick.time - each.time <= _RECENT_DEADLOCKS_S]
    remarks = [
        tick.link.message or ("No stall: clients are served." if tick.activity.qps >= 1 else "No stall found."),
        *(warning.summary for warning in tick.warnings[:1]),
        *(f"{counted(len(recent), 'hiccup')}; the last {fields.hiccup_text(last)}." for last in recent[-1:]),
        *(f"A deadlock at {fields.clock(each.time)} (D)." for each in deadlocks[-1:]),
        *([f"{fields.replica_text(tick.replica).capitalize()}."] if tick.replica else ()),
    ]
    return (" OK ", "warning selected" if tick.warnings else "calm"), " ".join(remarks)


def _all_clear(context: RenderContext, most: int, *, with_insight: bool = True) -> list[Line]:
    tick = context.tick
    if tick.link.is_saved:
        badge, text = (" CAPTURE ", "bar"), "No cause shows in what other tools saved, which does not prove it healthy."
    elif tick.link.state == "ok":
        badge, text = _served(tick)
        badge = (" WAS OK ", "bar") if context.view.present and badge[0] == " OK " else badge
    else:
        badge, text = (" NO SQL ", "warning selected"), tick.link.message or "This source has none."
    lines = wrapped(text, context.width, "", (" " * (len(badge[0]) + 1), ""), min(most, 2))
    lines[0][:1] = [badge, (" ", "")]
    if with_insight and tick.warnings and tick.link.state == "ok":
        label = ("Fix ".rjust(len(badge[0]) + 1), "accent")
        return [*lines, *wrapped(tick.warnings[0].advice, context.width, "", label, 2)][:most]
    for insight in tick.insights[:1] if with_insight and tick.link.state == "ok" else ():
        indent = (" " * (len(badge[0]) + 1), "")
        lead = "Tune first: " * bool(insight.statement and not insight.candidates)
        lines += wrapped(lead + insight.summary, context.width, "strong", indent, 2)
        lines += (row for text in insight.evidence[:1] for row in _evidence(context, insight, text, indent, 1))
        if insight.fix and most - len(lines) > 1:
            lines += _guidance(insight, context.width, len(indent[0]), min(3, most - len(lines)))
    return lines[:most]


def notes_of(context: RenderContext) -> list[str]:
    sweep = context.tally and context.tally.last
    return list(dict.fromkeys((*context.view.notes, *context.tick.notes, *(sweep.notes if sweep else ()))))


def draw(context: RenderContext) -> list[Line]:
    width, findings = context.width, context.tick.findings
    lines = [heading("Findings", width, "5", "likeliest root cause first" if len(findings) > 1 else "")]
    for finding in findings:
        lines += _finding(context, finding)
    if not findings:
        lines += [*_all_clear(context, 2, with_insight=False), []]
    if warnings := context.tick.warnings:
        lines += [heading("Warnings", width), *(row for warning in warnings for row in _finding(context, warning))]
    if insights := context.tick.insights:
        lines += [heading("Insights", width), *(row for insight in insights for row in _finding(context, insight))]
    if told := list(innodb_lines(context.tick)):
        lines += [heading("InnoDB's status", width), *(row for text in told for row in wrapped(text, width)), []]
    if (replica := context.tick.replica) and replica.channel.message:
        lines += [heading("Replica's last error", width), *wrapped(replica.channel.message, width), []]
    if logged := context.tick.events.lines:
        lines.append(heading("Error log", width))
        for line in latest_lines(logged, _MOST_LOGGED_WARNINGS)[-_MOST_LOG_LINES:]:
            lines += wrapped(line.text, width, "", (f"{fields.clock(line.time)}  ", "accent"), 2)
        lines.append([])
    if notes := notes_of(context):
        lines += [
            heading("Notes", width),
            *(row for note in notes for row in wrapped(note, width, "", ("· ", "dim"))),
            [],
        ]
    return lines


def _finding(context: RenderContext, finding: Finding) -> list[Line]:
    width, kill = context.width, context.offered(finding.kill_statement)
    extent = f"load {number(finding.load)}" if finding.tier == Tier.INSIGHT else fields.finding_extent(finding)
    return [
        [(f" {finding.title} ", _badge_role(finding)), (f" {extent}", "dim")],
        *wrapped(finding.summary, width, "strong"),
        *(row for text in finding.evidence for row in wrapped(text, width, "", ("  · ", "dim"))),
        *wrapped(finding.reason or "", width, "", ("  Why  ", "accent")),
        *wrapped(finding.advice, width, "", ("  Fix  ", "accent")),
        *sql_lines(finding.fix or "", width, "", ("  SQL  ", "accent")),
        *([[("  y ", "accent"), (f"copies {kill}", "dim")]] if kill else []),
        [],
    ]
