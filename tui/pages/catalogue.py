"""Every page."""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from ..context import RenderContext
from ..lines import Line
from . import (
    blockers,
    box,
    clients,
    comparison,
    connections,
    disks,
    events,
    flame,
    functions,
    help,
    load,
    overview,
    redo,
    replication,
    stacks,
    statement,
    verdict,
    vitals,
)  # fmt: skip


class Page(NamedTuple):
    draw: Callable[[RenderContext], list[Line]]
    hints: dict[str, str]
    """For the footer, by key, the most wanted first."""
    keys: Callable[[RenderContext], Sequence[Hashable]] | None = None
    """Its rows, if one can be selected. Other pages scroll."""
    lists_connections: bool = False
    probes: tuple[str, ...] = ()
    """The flags of the Plan that it needs."""


def _hints(text: str) -> dict[str, str]:
    return dict(hint.split(" ", 1) for hint in text.split(", "))


PAGES = {
    "overview": Page(
        overview.draw,
        _hints(
            "7 blockers, 8 events, c compare, 9 vitals, @ time, A clients, B box, N replication, "
            "4 connections, 5 evidence, space pause, s sample, m mark, w save, f flame"
        ),
    ),
    "load": Page(
        load.draw,
        _hints(
            "escape back, enter drill, tab by, O sort, c compare, / find, u since start, f flame, { wider, "
            "} narrower, z zoom, Z out, a select all, b base, 3 stacks, m mark, @ time"
        ),
        load.keys,
    ),
    "statement": Page(
        statement.draw,
        _hints("escape back, y copy, x plan, j more, f flame, c compare, tab split, { wider, z zoom, m mark"),
        None,
        True,
    ),
    "blockers": Page(
        blockers.draw, _hints("escape back, enter connections, y copy, 5 evidence, m mark"), blockers.keys, True
    ),
    "events": Page(events.draw, _hints("escape back, enter go there, / filter, @ time, m mark"), events.keys),
    "vitals": Page(vitals.draw, _hints("escape back, space pause, @ time")),
    "clients": Page(
        clients.draw, _hints("escape back, 4 connections, space pause"), probes=("idle_transactions", "network")
    ),
    "box": Page(
        box.draw, _hints("escape back, j more, 9 vitals, space pause"), probes=("memory", "neighbours", "threads")
    ),
    "replication": Page(
        replication.draw, _hints("escape back, y dbtop for that host, j next, 5 evidence"), replication.keys
    ),
    "disks": Page(disks.draw, _hints("escape back, j device, enter tail and files, i idle, space pause"), disks.keys),
    "redo": Page(redo.draw, _hints("escape back, space pause")),
    "stacks": Page(
        stacks.draw,
        _hints(
            "escape back, s sample, r profile, / filter, f flame, t top, c compare, e export, y copy, i idle, S 10 s, "
            "p process, d dumper"
        ),
        stacks.keys,
        True,
    ),
    "functions": Page(
        functions.draw, _hints("escape back, 3 list, enter its stacks, / filter, i idle, s sample"), functions.keys
    ),
    "flame": Page(flame.draw, _hints("escape out, enter zoom, / filter, 3 list, e export, i idle")),
    "comparison": Page(
        comparison.draw, _hints("escape back, b keep as base, s sample, 3 list, / filter"), comparison.keys
    ),
    "connections": Page(
        connections.draw,
        _hints("escape back, tab sort, / filter, i idle, y copy, 7 tree, enter its stack, R reverse, s sample"),
        connections.keys,
        True,
    ),
    "findings": Page(verdict.draw, _hints("escape back, y copy, 7 blockers, 6 load, 3 stacks, m mark")),
    "help": Page(help.draw, _hints("escape back, j down, k up")),
}
STACK_PAGES = ("stacks", "functions", "flame", "comparison")
RANGE_PAGES = ("load", "statement")
