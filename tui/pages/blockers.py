"""The blocking tree: who holds up whom, root first, with what each holder last did."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from ...feed.queries import Computed
from ...model.config import Config
from ...model.diagnosis.blocking_tree import Branch, blocking_tree
from ...model.diagnosis.facts import Facts
from ...model.diagnosis.wait_graph import Node
from ...model.profile.statements import normalised
from ...model.sessions import Session
from ...model.text import counted, duration
from ...model.tick import Tick
from ..context import RenderContext
from ..lines import Line, cell, heading, on, wrapped
from ..targets import row
from .connections import kill_statement

_CROWD = 300
_MOST_APART, _MOST_KINDS, _DEEPEST, _TOLD_APART = 3, 200, 8, 200


class Row(NamedTuple):
    """A holder, a waiter, or several that wait in the same statement."""

    key: Hashable
    depth: int
    connections: tuple[int, ...]
    size: int = 0
    flag: str = ""


def _tree(context: RenderContext) -> tuple[Facts, list[Row]]:
    """That of a crowd comes a moment later."""
    tick = context.tick
    if tick.sessions is None or len(tick.sessions.sessions) <= _CROWD:
        return _built(tick)
    answer = context.ask(Computed("the blocking tree", tick.at, partial(_built, tick)))
    is_near = answer and abs(answer.value[0].tick.at - tick.at) <= 3 * (tick.interval_s or 1)
    return answer.value if answer and is_near else (Facts(tick, Config()), [])


def _built(tick: Tick) -> tuple[Facts, list[Row]]:
    facts = Facts(tick, Config())
    return facts, _rows(facts)


def _rows(facts: Facts) -> list[Row]:
    rows: list[Row] = []
    pending: list[tuple[Branch, int] | list[Row]] = [(root, 0) for root in reversed(blocking_tree(facts))]
    while pending:
        if isinstance(entry := pending.pop(), list):
            rows += entry
            continue
        (node, behind, size), depth = entry
        rows.append(Row(node, depth, (node,) if isinstance(node, int) else (), size, "" if depth else "ROOT"))
        pending.append(_leaves(facts, (branch.node for branch in behind if not branch.size), depth + 1))
        pending += [(branch, depth + 1) for branch in reversed(behind) if branch.size]
    placed = {number for each in rows for number in each.connections}
    unplaced = [s.id for s in facts.active if s.id not in placed and facts.lock_wanted_by(s.id)]
    candidates = dict.fromkeys(n for f in facts.tick.findings for n in (f.blocker, *f.candidates) if n)
    blockers = {finding.blocker for finding in facts.tick.findings}
    rows += [Row(n, 0, (n,), 0, "ROOT" if n in blockers else "maybe") for n in candidates if n not in placed]
    unplaced = [number for number in unplaced if number not in candidates]
    return rows + ([Row("unknown", 0, (), len(unplaced)), *_leaves(facts, unplaced, 1)] if unplaced else [])


def _leaves(facts: Facts, nodes: Iterable[Node], depth: int) -> list[Row]:
    alike: defaultdict[Hashable, list[Node]] = defaultdict(list)
    kinds: dict[str | None, str] = {}
    for node in nodes:
        session = facts.roster.sessions.get(node) if isinstance(node, int) else None
        query = session.query if session else None
        if query not in kinds and len(kinds) < _MOST_KINDS:  # Past that many texts, their start must do.
            kinds[query] = normalised((query or "")[:_TOLD_APART])
        alike[session and (session.user, session.state, (query or "")[:16]), kinds.get(query)].append(node)
    rows: list[Row] = []
    for members in sorted(alike.values(), key=len, reverse=True):
        for part in [members] if len(members) > _MOST_APART else [[node] for node in members]:
            rows.append(Row(part[0], depth, tuple(node for node in part if isinstance(node, int))))
    return rows


def keys(context: RenderContext) -> Sequence[Hashable]:
    return [each.key for each in _tree(context)[1]]


def selected_row(context: RenderContext) -> Row | None:
    """None also if the chosen one has gone, so that nothing is ever done to another in its place."""
    wanted = context.ui.selected.get("blockers")
    return next((each for each in _tree(context)[1] if wanted in (None, each.key)), None)


def selected_session(context: RenderContext) -> Session | None:
    each = selected_row(context)
    return _tree(context)[0].roster.sessions.get(each.connections[0]) if each and each.connections else None


def draw(context: RenderContext) -> list[Line]:
    width, (facts, rows), chosen = context.width, _tree(context), selected_row(context)
    stale_s = context.tick.stale_s(facts.listing.at) if facts.listing and rows else None
    waiting = sum(len(each.connections) for each in rows if each.depth)
    if not rows:
        return [heading("Blockers", width, "7"), *wrapped(_why_none(context), width, "dim")]
    lines = [heading("Blockers", width, "7", f"{f'{duration(stale_s)} old, ' if stale_s else ''}{waiting} waiting")]
    position = context.position([each.key for each in rows])
    start, blocks = position, [_block(context, facts, rows[position], is_chosen=chosen is not None)]
    while start and sum(map(len, blocks)) + len(above := _block(context, facts, rows[start - 1])) < context.height:
        start, blocks = start - 1, [above, *blocks]
    blocks += [_block(context, facts, each) for each in rows[position + 1 : position + context.height]]
    return [*lines, *(line for block in blocks for line in block)][: context.height]


def _why_none(context: RenderContext) -> str:
    link = context.tick.link
    if context.done < 1:
        return "Working out who waits for whom."
    if link.state != "ok":
        return f"Who holds a lock takes SQL. {link.message or 'This source has none.'}"
    if not link.sees_others:
        return "This login may not see other connections. That takes the PROCESS privilege."
    return "No connection was seen waiting for another. 8 lists earlier pile-ups."


def _block(context: RenderContext, facts: Facts, each: Row, *, is_chosen: bool = False) -> list[Line]:
    width, indent = context.width, " " * (6 + 2 * min(each.depth, _DEEPEST))
    lead: Line = [(cell(each.flag, len(indent) - 2), "bad" if each.flag == "ROOT" else "warning")]
    line = [*lead, ("└ " if each.depth else "  ", "dim"), *_summary(facts, each)]
    lines = [on(line, "selected", width) if is_chosen else line]
    for label, text in _details(context, facts, each) if each.size or each.flag else ():
        lines += wrapped(text, width, "", (f"{indent}{label:9}", "accent"), 2)
    return [row(line, "drilling.pick", each.key) for line in lines]


def _summary(facts: Facts, each: Row) -> Line:
    holds = [(f"holds up {each.size}  ", "bad")] if each.size else []
    sessions = [s for number in each.connections if (s := facts.roster.sessions.get(number))]
    if each.key == "unknown":
        return [(f"{counted(each.size, 'connection')}, whose holder the server has not named", "warning")]
    if not sessions:
        name = facts.thread_waits.name(each.key) or (f"connection {each.key}" if each.key else "no connection")
        return [(f"{name}  ", "strong"), *holds, (facts.thread_waits.doing(each.key) or "not in the process list", "")]
    first = max(sessions, key=lambda session: session.time_s)
    wait = facts.lock_wanted_by(first.id) or facts.thread_waits.holds_up(first.id, 0)
    doing = "idle" if first.command == "Sleep" else wait or first.state or first.command
    return [
        (f"{len(sessions)} × " if len(sessions) > 1 else f"{first.id} ", "strong"),
        (f"{first.user}{'' if len(sessions) > 1 else f'@{first.host}'}  ", "dim"),
        *holds,
        (f"{doing} {duration(first.time_s)}  ", "warning" if wait else ""),
        ("" if each.size or each.flag else " ".join((first.query or "")[:400].split()), ""),
    ]


def _details(context: RenderContext, facts: Facts, each: Row) -> list[tuple[str, str]]:
    if not each.connections:
        return (
            [("why", facts.roster.listing.withheld)] if each.key == "unknown" and facts.roster.listing.withheld else []
        )
    roster, number = facts.roster, each.connections[0]
    session, transaction, holder = (
        roster.sessions.get(number),
        roster.transactions.get(number),
        roster.holders.get(number),
    )
    details = [("runs", session.query)] if session and session.query else []
    if transaction:
        age, locked = duration(round(transaction.age_s + roster.listing.transactions_age_s)), transaction.rows_locked
        details.append(("has", f"a transaction {age} old, with {counted(locked, 'row')} locked"))
    if holder and holder.statements:
        details += [("before" if n else "last ran", text) for n, text in enumerate(reversed(holder.statements))]
    else:
        looks = reversed(context.tick.load.looks)
        seen = (r.work.statement for look in looks for r in look.rows if r.connection == number and r.work.statement)
        last = next((text for text in seen if not (session and text == normalised(session.query or ""))), None)
        has_source = facts.activity.setting("performance_schema") == "ON"
        details.append(("last ran", last or f"not {'read' if has_source else 'known without performance_schema'}"))
    if holder and holder.program:
        details.append(("client", holder.program + (f", pid {holder.client_pid}" if holder.client_pid else "")))
    if session and (kill := kill_statement(context, session)):
        details.append(("y copies", kill))
    return details
