"""Connections, blockers first, each joined to its thread's stack."""

from collections.abc import Hashable, Sequence

from ...export import fields
from ...model.diagnosis.roster import Roster
from ...model.profile.statements import normalised
from ...model.sessions import Session
from ...model.stacks.groups import Group, Tally
from ...model.text import counted, duration, printable
from ..lines import Line, cell, heading, on, wrapped
from ..scene import Scene
from .stacks import is_dumped_in


def _flags(scene: Scene) -> dict[int, str]:
    findings = scene.tick.findings
    candidates = {session: "maybe" for finding in findings for session in finding.candidates}
    return candidates | {finding.blocker: "BLOCKS" for finding in findings if finding.blocker is not None}


def _groups(scene: Scene, sessions: Sequence[Session]) -> dict[int, Group]:
    """By connection. Only what was seen during its present statement counts."""
    tally, looks, groups = scene.view.tally, scene.tick.load.looks, {}
    dumped = tally.by_tid() if tally else {}
    looked = Tally.of_profile(looks, since=looks[-1].time).by_tid() if scene.tick.load.now and sessions else {}
    for session in sessions:
        if tally and session.tid in dumped and is_dumped_in(scene, tally, session):
            groups[session.id] = dumped[session.tid]
        elif session.query and session.tid in looked and normalised(session.query) in looked[session.tid].statements:
            groups[session.id] = looked[session.tid]
    return groups


def listed(scene: Scene, *, is_filtered: bool = True) -> list[Session]:
    listing, flags, ui = scene.tick.sessions, _flags(scene), scene.ui
    if listing is None:
        return []
    in_transaction = {transaction.session for transaction in listing.transactions or ()}
    if is_filtered and ui.only_tids is not None:
        sessions = [session for session in listing.sessions if session.tid in ui.only_tids]
    elif is_filtered and (ui.shows_idle or ui.sessions_filter):
        sessions = list(listing.sessions)
    else:
        sessions = [s for s in listing.sessions if s.is_active or s.id in flags or s.id in in_transaction]
    for word in ui.sessions_filter.lower().split() if is_filtered else ():
        sessions = [s for s in sessions if word in f"{s.id} {s.user}@{s.host} {s.db} {s.state} {s.query}".lower()]
    return sorted(sessions, key=lambda s: (flags.get(s.id, "z"), not s.is_active, -s.time_s, s.id))


def keys(scene: Scene) -> Sequence[Hashable]:
    return [session.id for session in listed(scene)]


def selected_session(scene: Scene) -> Session | None:
    return _selected(scene, listed(scene))


def _selected(scene: Scene, sessions: list[Session]) -> Session | None:
    """None also if the chosen one has gone, so that nothing is ever done to another in its place."""
    wanted = scene.ui.selected.get("connections")
    return next((session for session in sessions if wanted in (None, session.id)), None)


def kill_statement(scene: Scene, session: Session) -> str | None:
    """Only where a finding advises it."""
    return next(filter(None, (finding.kill_statement_for(session.id) for finding in scene.tick.findings)), None)


def text_to_copy(scene: Scene) -> tuple[str, str] | None:
    """Also what to call it."""
    session, listing = selected_session(scene), scene.tick.sessions
    if session is None or listing is None:
        return None
    if kill := kill_statement(scene, session):
        return kill, kill
    if session.query:
        return printable(session.query), "the statement"
    return printable(Roster(listing).describe(session.id)), "the description"


def selected_group(scene: Scene) -> Group | None:
    session = selected_session(scene)
    return _groups(scene, [session]).get(session.id) if session else None


def _title(scene: Scene, shown: int, width: int) -> Line:
    tick, parts = scene.tick, []
    if scene.ui.page == "connections":
        parts += ["of one stack"] if scene.ui.only_tids is not None else []
        parts += [f"/{scene.ui.sessions_filter}"] if scene.ui.sessions_filter else []
    if tick.sessions and shown and (stale_s := tick.stale_s(tick.sessions.at)):
        parts.append(f"{duration(stale_s)} old")
    if (connected := tick.activity.counter("threads_connected")) is not None:
        parts.append(f"{shown} shown, {connected} connected of {tick.activity.max_connections}")
    return heading("Connections", width, "4", ", ".join(parts))


def _why_none(scene: Scene) -> str:
    link, ui = scene.tick.link, scene.ui
    if link.state != "ok":
        return link.message or "This source has no connections."
    if not link.sees_others:
        return "This login may not see other connections. That takes the PROCESS privilege."
    if ui.page == "connections" and (ui.sessions_filter or ui.only_tids is not None):
        return "No connection fits. Esc shows them all."
    return "No statement was caught running." if scene.tick.activity.running else "No statement is running."


def _table(scene: Scene, sessions: Sequence[Session], width: int) -> list[Line]:
    if not sessions:
        return wrapped(_why_none(scene), width, "dim")
    flags, groups = _flags(scene), _groups(scene, sessions) if width >= 110 else {}
    who_width, state_width, wait_width = (12, 17, 0) if width < 110 else (24, 32, 14 if groups else 0)
    titles = f"{'id':>14} {cell('user', who_width)} {'time':>7} {cell('state', state_width)} "
    lines: list[Line] = [[(f"{titles}{cell('wait', wait_width)}query", "dim")]]
    for session in sessions:
        group, flag = groups.get(session.id), flags.get(session.id, "")
        state = session.state.removeprefix("Waiting for " if width < 110 else "") or session.command
        lines.append(
            [
                (f"{flag:7}", "bad" if flag == "BLOCKS" else "warning"),
                (f"{session.id:>7} ", "strong"),
                (cell(f"{session.user}@{session.host}", who_width), "dim"),
                (f" {duration(session.time_s):>7} ", ""),
                (cell(state, state_width) + " ", "" if session.is_active else "dim"),
                (cell(group.wait if group else "", wait_width), "warning"),
                (" ".join((session.query or "")[:400].split()), ""),
            ]
        )
    return lines


def summary(scene: Scene, width: int, height: int) -> list[Line]:
    is_outdated = scene.tick.activity.running == 0 and not scene.tick.findings
    sessions = [] if is_outdated else listed(scene, is_filtered=False)
    return [_title(scene, len(sessions), width), *_table(scene, sessions[: max(1, height - 2)], width)]


def draw(scene: Scene) -> list[Line]:
    width, sessions = scene.width, listed(scene)
    chosen = _selected(scene, sessions)
    detail = _detail(scene, chosen)[: scene.height // 2] if chosen else []
    window = scene.window([session.id for session in sessions], scene.height - len(detail) - 2)
    lines = _table(scene, sessions[window.start : window.stop], width)
    if chosen:
        place = 1 + sessions.index(chosen) - window.start
        lines[place] = on(lines[place], "selected", width)
    return [_title(scene, len(sessions), width), *lines, *detail]


def _detail(scene: Scene, session: Session) -> list[Line]:
    width, listing, group = scene.width, scene.tick.sessions, _groups(scene, [session]).get(session.id)
    assert listing
    copied = kill_statement(scene, session) or ("its statement" if session.query else "this description")
    lines = [heading(f"Connection {session.id}", width, remark=f"y copies {copied}")]
    lines += wrapped(Roster(listing).describe(session.id, with_query=False), width)
    for transaction in listing.transactions or ():
        if transaction.session == session.id and transaction.rows_locked:
            lines.append([("locks   ", "accent"), (counted(transaction.rows_locked, "row"), "")])
    lines += wrapped(session.state, width, "", ("state   ", "accent"), 1)
    lines += wrapped(session.query or "", width, "", ("query   ", "accent"), 4)
    stack = (
        fields.group_path(group) if group else "Press s for a sample." if session.tid else "Its thread is not known."
    )
    sweep = scene.view.tally.last if group and scene.view.tally else None
    if sweep and (age_s := scene.tick.time - (sweep.time or 0)) >= 0.5:
        stack = f"({duration(age_s)} earlier) {stack}"
    return lines + wrapped(stack, width, "" if group else "dim", ("stack   ", "accent"), 3)
