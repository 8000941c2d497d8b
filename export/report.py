"""An incident report in Markdown."""

import re
from collections.abc import Iterable, Iterator, Sequence

from ..model.incidents import Episode, Summary
from ..model.marks import Mark
from ..model.masking import masked
from ..model.redo.sizing import advice
from ..model.stacks.groups import Tally
from ..model.text import counted, duration, printable
from . import fields
from .text import disk_lines, stack_lines

_TOP_STACKS = 8
_DETAILED_EPISODES = 20
_DISK_COLUMNS = [
    fields.DISK_COLUMNS[n]
    for n in ("queue", "util", "reads", "writes", "read_await", "write_await", "saturation", "knee")
]
# An underscore inside a word is no markup, and cause names and paths are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~#!@$]|(?<!\w)_|_(?!\w)|:(?=//)")
_INCIDENTS = {"unanswered": "SQL does not answer.", "trigger": "The trigger fired."}


def report_lines(summary: Summary, marks: Sequence[Mark], *, keep_literals: bool) -> Iterator[str]:
    sections = (
        _heading(summary),
        _timeline(summary, marks),
        *(_episode(episode, keep_literals) for episode in _longest(summary.episodes)),
        _disks(summary),
        _redo(summary),
        _stacks("## Stacks outside incidents", summary.calm_tally),
    )
    return (f"{line}\n" for section in sections for line in section)


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text))


def _block(lines: Iterable[str]) -> Iterator[str]:
    content = [printable(line).rstrip() for line in lines]
    fence = "`" * max([3, *(len(run) + 1 for line in content for run in re.findall("`+", line))])
    yield from (fence, *content, fence, "")


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    yield from (f"| {' | '.join(map(_text, row))} |" for row in (head, ["---"] * len(head), *rows))
    yield ""


def _longest(episodes: list[Episode]) -> list[Episode]:
    return sorted(sorted(episodes, key=lambda e: e.start - e.end)[:_DETAILED_EPISODES], key=lambda e: e.start)


def _heading(summary: Summary) -> Iterator[str]:
    first, last = summary.first, summary.last
    assert first and last
    subject = ", ".join(filter(None, (last.host_name, fields.server_name(summary.latest_redo or last))))
    yield from (f"# dbtop report{f': {_text(subject)}' if subject else ''}", "")
    incidents = counted(len(summary.episodes) + summary.episodes_left_out, "incident")
    period = f"{fields.moment(first.time)} to {fields.clock(last.time, '%Y-%m-%d %H:%M:%S %Z')}"
    yield f"{period}: {counted(summary.ticks, 'tick')}, {incidents}."
    yield ""


def _timeline(summary: Summary, marks: Sequence[Mark]) -> Iterator[str]:
    events = [(mark.time, f"Mark by {mark.author}", mark.note) for mark in marks]
    events += [
        (start, "Gap", f"Nothing was recorded for {duration(round(end - start))}.") for start, end in summary.gaps
    ]
    for episode in summary.episodes:
        what = episode.finding.summary if episode.finding else _INCIDENTS.get(episode.incident, "")
        events.append((episode.start, episode.incident, what))
        if episode.is_over:
            events.append((episode.end, f"{episode.incident} ends", f"It lasted {_length(episode)}."))
    yield from ("## Timeline", "")
    if events:
        yield from _table(("Time", "Event", "Detail"), ((fields.moment(t), *rest) for t, *rest in sorted(events)))
    else:
        yield from ("No findings and no marks.", "")
    if summary.episodes_left_out:
        yield from (
            f"{summary.episodes_left_out} later incidents are left out. Narrow the report with --from and --to.",
            "",
        )


def _length(episode: Episode) -> str:
    return duration(round(episode.end - episode.start))


def _episode(episode: Episode, keep_literals: bool) -> Iterator[str]:
    tick = episode.worst
    yield from (f"## {_text(episode.incident)} at {fields.clock(episode.start)}, for {_length(episode)}", "")
    for finding in tick.findings:
        yield from (f"**{_text(finding.summary)}**", "")
        yield from (f"- {_text(line)}" for line in finding.evidence)
        yield from (f"- Next: {_text(finding.advice)}", "")
    listed = tick.sessions.sessions if tick.sessions and not tick.stale_s(tick.sessions.at) else ()
    if active := sorted((s for s in listed if s.is_active), key=lambda s: -s.time_s):
        yield from (f"The longest of {counted(len(active), 'running statement')} at {fields.clock(tick.time)}:", "")
        queries = [(s, s.query or "" if keep_literals else masked(s.query or "")) for s in active[:5]]
        yield from _block(f"{s.id:>8} {duration(s.time_s):>7}  {s.state}: {query[:200]}" for s, query in queries)
    if tick.disks or tick.redo:
        yield from (f"Disks and redo at {fields.clock(tick.time)}:", "")
        yield from _block([*disk_lines(tick), *([f"redo: {fields.redo_position(tick.redo)}"] if tick.redo else [])])
    yield from _stacks("### Top stacks", episode.tally)


def _stacks(heading: str, tally: Tally) -> Iterator[str]:
    if tally.sweeps:
        yield from (heading, "", f"Threads, summed over {counted(tally.sweeps, 'sample')}:", "")
        yield from _block(stack_lines(tally, _TOP_STACKS))


def _disks(summary: Summary) -> Iterator[str]:
    used = [peaks for peaks in summary.disks.values() if peaks.busiest.roles or peaks.worst_state != "idle"]
    if used:
        yield from ("## Disks", "", "Each device at its longest queue.", "")
        yield from _table(
            ("device", "roles", *(column.title for column in _DISK_COLUMNS), "worst state"),
            (
                (
                    peaks.busiest.label or peaks.busiest.name,
                    ", ".join(peaks.busiest.roles),
                    *(column.text(peaks.busiest) for column in _DISK_COLUMNS),
                    f"{peaks.worst_state} ({counted(peaks.ticks_in[peaks.worst_state], 'tick')})",
                )
                for peaks in used
            ),
        )


def _redo(summary: Summary) -> Iterator[str]:
    tightest, latest = summary.tightest_redo, summary.latest_redo
    if tightest and tightest.redo and latest and latest.redo:
        lines = [f"Fullest at {fields.moment(tightest.time)}: {fields.redo_position(tightest.redo)}."]
        lines += advice(latest.redo.sizing, latest.redo.cycle_s) if latest.redo.sizing else []
        yield from ("## Redo", "", *(f"- {_text(line)}" for line in lines), "")
