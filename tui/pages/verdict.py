"""What is wrong: the banner above every page, and the page with all the evidence."""

from ...export import fields
from ...model.diagnosis.finding import Finding
from ...model.text import counted, duration
from ..lines import Line, heading, wrapped
from ..scene import Scene


def banner(scene: Scene, most: int) -> list[Line]:
    tick, width = scene.tick, scene.width
    if not tick.findings:
        return _all_clear(scene, most)
    finding, *others = tick.findings
    badge = f" {'EASING' if finding.is_fading else 'STALLED'} {duration(round(finding.duration_s))} "
    lead = len(badge) + 1
    lines = wrapped(finding.summary, width, "strong", (" " * lead, ""), min(most, 3))
    lines[0][:1] = [(badge, "alarm"), (" ", "")]
    advice = wrapped(finding.advice, width, "", ("next ".rjust(lead), "accent"), max(1, min(3, most - len(lines))))
    also = [[("also ".rjust(lead), "warning"), (other.summary, "")] for other in others[:2]]
    room = most - len(lines) - len(advice) - len(also)
    for text in finding.evidence:
        rows = wrapped(text, width, "dim", (" " * lead, ""), min(2, room)) if room > 0 else []
        lines, room = lines + rows, room - len(rows)
    return [*lines, *advice, *also][:most]


def _all_clear(scene: Scene, most: int) -> list[Line]:
    tick = scene.tick
    if tick.link.state == "ok":
        badge, text = (" OK ", "calm"), tick.link.message or "No stall found."
    elif tick.link.message:
        badge, text = (" NO SQL ", "warning selected"), tick.link.message
    else:
        badge, text = (" CAPTURE ", "bar"), "Read from another tool's capture."
    lines = wrapped(text, scene.width, "", (" " * (len(badge[0]) + 1), ""), min(most, 2))
    lines[0][:1] = [badge, (" ", "")]
    return lines


def notes_of(scene: Scene) -> list[str]:
    sweep = scene.view.tally and scene.view.tally.last
    return list(dict.fromkeys((*scene.view.notes, *scene.tick.notes, *(sweep.notes if sweep else ()))))


def draw(scene: Scene) -> list[Line]:
    width, findings = scene.width, scene.tick.findings
    lines = [heading("Findings", width, "5", "likeliest root cause first" if len(findings) > 1 else "")]
    for finding in findings:
        lines += _finding(finding, width)
    if not findings:
        lines += [*_all_clear(scene, 2), []]
    if notes := notes_of(scene):
        lines += [
            heading("Notes", width),
            *(row for note in notes for row in wrapped(note, width, "", ("· ", "dim"))),
            [],
        ]
    if marks := scene.view.marks:
        lines.append(heading("Marks", width, remark=counted(len(marks), "mark")))
        for mark in marks:
            lines += wrapped(f"{mark.author}: {mark.note}", width, "", (f"{fields.clock(mark.time)}  ", "accent"))
    return lines


def _finding(finding: Finding, width: int) -> list[Line]:
    return [
        [(f" {finding.cause} ", "alarm"), (f" {fields.finding_extent(finding)}", "dim")],
        *wrapped(finding.summary, width, "strong"),
        *(row for text in finding.evidence for row in wrapped(text, width, "", ("  · ", "dim"))),
        *wrapped(finding.advice, width, "", ("  next ", "accent")),
        *([[("  y ", "accent"), (f"copies {finding.kill_statement}", "dim")]] if finding.kill_statement else []),
        [],
    ]
