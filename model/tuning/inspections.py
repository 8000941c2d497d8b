"""What dbtop has found out about the statements that lead: a real call, the tables' definitions, and any plan."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from msgspec import Struct
from msgspec.structs import replace

from ..profile.statements import normalised, tables_of
from ..sql.abridging import abridged_and_cut
from ..sql.tags import Tags, kept_tags
from ..sql.templates import Template
from ..streams import Observation
from .definitions import PLAN, SchemaChange, Table, changes_between

RETOLD_S = 600.0
"""What has not changed is told again this often, so that a part of a recording has it too."""
_MOST_TABLES, _MOST_STATEMENTS, _MOST_CHANGES, _CHANGES_KEPT_S = 40, 20, 50, 6 * 3600


class PlanStep(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """A row of EXPLAIN, without the columns that could hold a literal."""

    select_type: str
    table: str | None
    access: str | None
    index: str | None
    rows: int | None
    extra: str = ""


class QueryPlan(Struct, frozen=True, omit_defaults=True):
    time: float
    steps: tuple[PlanStep, ...]
    is_running: bool = False
    """It is that of a connection at work, and not of a text that was explained."""

    @property
    def outline(self) -> str:
        """The order of its tables, and how each is read. Empty if it reads none, as for a value that no row has."""
        steps = (step for step in self.steps if step.table)
        return ", ".join(f"{step.table} by {step.index or 'a scan'}" for step in steps)


class Inspection(Observation, frozen=True):
    stream: ClassVar[str] = "inspections"
    stale_s: ClassVar[float] = 3 * RETOLD_S
    most_queued: ClassVar[int] = 2 * _MOST_STATEMENTS

    time: float
    statement: str
    schema: str | None
    template: Template
    example: str | None = None
    """One call, with its literals."""
    tags: Tags = ()
    """Those of that call."""
    is_cut: bool = False
    """The end of its text could not be had."""
    others: tuple[str, ...] = ()
    """Other statements that were caught whole, and that the server lists as this one."""
    plan: QueryPlan | None = None
    lacking: tuple[str, ...] = ()
    """What could not be read and why, in a sentence each."""
    is_plan_answered: bool = False
    """A plan was asked for. If there is none, `lacking` says why."""

    @property
    def whole(self) -> str:
        """Its statement, with as much of the end as is known."""
        return self.statement if self.is_cut else normalised(self.template.text)

    def without_literals(self) -> "Inspection":
        return replace(self, example=None, tags=kept_tags(self.tags))


class Inspections(Struct, frozen=True, omit_defaults=True):
    statements: dict[str, Inspection] = {}
    tables: dict[str, Table] = {}
    """By their full names."""
    changes: tuple[SchemaChange, ...] = ()

    def text_of(self, statement: str) -> str:
        """The whole of a statement that the server lists in part, where that was caught."""
        found = self.statements.get(statement) if statement.endswith("...") else None
        return found.whole if found else statement

    def tables_for(self, statement: str, schema: str | None = None) -> list[Table]:
        found = self.statements.get(statement)
        schema = found.schema if found else schema
        names = [name.lower() for name in tables_of(self.text_of(statement), schema)]
        return [table for name in names for key, table in self.tables.items() if key.lower() == name]

    def changes_for(self, statement: str, schema: str | None = None) -> list[SchemaChange]:
        subjects = {statement, *(table.full_name for table in self.tables_for(statement, schema))}
        return [change for change in self.changes if change.subject in subjects]

    def updated(self, later: "Inspections") -> "Inspections":
        """For a whole range, in which nothing goes stale."""
        changes = tuple(dict.fromkeys((*self.changes, *later.changes)))
        return Inspections(self.statements | later.statements, self.tables | later.tables, changes)

    def without_literals(self) -> "Inspections":
        return replace(self, statements={name: each.without_literals() for name, each in self.statements.items()})


def advance_inspections(
    known: Inspections, time: float, inspections: Sequence[Inspection], tables: Sequence[Table]
) -> Inspections:
    if not (inspections or tables):
        return known
    statements, defined, changes = dict(known.statements), dict(known.tables), list(known.changes)
    for table in tables:
        if old := defined.pop(table.full_name, None):
            changes += changes_between(old, table)
        defined[table.full_name] = table
    for inspection in inspections:
        earlier = statements.pop(inspection.statement, None)
        changes += _plan_changes(earlier.plan if earlier else None, inspection)
        statements[inspection.statement] = inspection
    return Inspections(
        dict([item for item in statements.items() if time - item[1].time < Inspection.stale_s][-_MOST_STATEMENTS:]),
        dict([item for item in defined.items() if time - item[1].time < Table.stale_s][-_MOST_TABLES:]),
        tuple(change for change in changes[-_MOST_CHANGES:] if time - change.time < _CHANGES_KEPT_S),
    )


def _plan_changes(old: QueryPlan | None, inspection: Inspection) -> Iterable[SchemaChange]:
    was, now = (plan.outline if plan else "" for plan in (old, inspection.plan))
    if not (was and now) or was == now:
        return ()
    detail = f"reads {now}, and it read {was}"
    text = f'the plan of "{abridged_and_cut(inspection.whole, 80)}" {detail}'
    return [SchemaChange(inspection.time, inspection.statement, PLAN, text, detail=detail)]
