"""Looks into the statements that lead, and those that the user has opened."""

import math
import time
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from ...model.capabilities import DIGEST_LENGTHS
from ...model.plan import Subject
from ...model.profile.explain import as_select, explainable
from ...model.profile.statements import may_be_several, normalised
from ...model.profile.waits import wait_of_state
from ...model.sql.tags import tags_of
from ...model.sql.templates import Template, template_of
from ...model.tuning.definitions import Table
from ...model.tuning.inspections import RETOLD_S, Inspection, QueryPlan
from ...model.waits import METADATA_LOCKS, USER_LOCK
from ..budget import Budget
from ..mysql.active import Active, ActiveReader
from ..mysql.channel import Channel
from ..source import CALM_S, Context, Source
from .definitions import Definitions, Name, names_in
from .examples import Example
from .plans import Explainer, NoPlan, explainer
from .whole_texts import whole_calls

_MOST_CASES, _LOOKED_AT_S, _FEW_CALLS, _REPLANNED_S = 40, 30.0, 4, 60.0
_WHOLE_TRIES, _WHOLE_LOOKS, _WHOLE_A_TICK, _ALIKE = 8, 16, 3, 20
_RUNNING_TRIES, _GAP_S, _AWAITED_S = 12, 0.03, 10.0
_CUT = (
    "The server cuts its text short, and no call was caught whole. "
    f"Raise performance_schema_max_sql_text_length, {' and '.join(DIGEST_LENGTHS)}, which takes a restart."
)
_HANGS = "The storage may hang, so dbtop opens no table for now."


@dataclass
class _Case:
    statement: str
    schema: str | None
    template: Template
    example: Example | None = None
    tables: list[Name] = field(default_factory=list)
    wholes: list[Example] = field(default_factory=list)
    """Calls that were caught apart, as the samples cut them."""
    tries: int = 0
    calls: int = 0
    suspected_at: float = -math.inf
    is_suspected: bool = False
    looked_at: float = -math.inf
    plan: QueryPlan | None = None
    planned_at: float = -math.inf
    planned_with: tuple[str, Example] | None = None
    """A template's text and its call. Other values could give another plan, although nothing has changed."""
    no_plan: str | None = None
    told: Hashable = None
    told_at: float = -math.inf

    @property
    def is_cut(self) -> bool:
        return self.example.is_cut if self.example else may_be_several(self.statement)


class _Inspector:
    def __init__(self, context: Context) -> None:
        self._context, self._definitions, self._reader = context, Definitions(context), ActiveReader(context)
        self._cases: dict[Subject, _Case] = {}
        self._budget = Budget(0.002, burst_s=0.5, longest_pause_s=60)
        self._awaited_at = -math.inf

    def read(self) -> Iterator[Table | Inspection]:
        context, plan = self._context, self._context.plan
        cases = [self._case(subject) for subject in plan.inspected]
        with context.sql.borrowed() as channel:
            if channel is None:
                return
            if not plan.storage_suspect and self._budget.allows():
                self._catch_whole(channel, [case for case in cases if case.is_cut and case.tries < _WHOLE_TRIES])
                with self._budget.charged():
                    tables = list(self._tables(channel, cases))
                yield from tables
            asked = dict(plan.explained)
            if due := [case for case in cases if self._is_plan_due(case, asked.get(case.statement))]:
                self._plan(channel, due)
            for case in cases:
                yield from self._if_news(case, channel.account)

    def _case(self, subject: Subject) -> _Case:
        now, statement = time.monotonic(), subject[0]
        known = self._cases.pop(subject, None)
        case = self._cases[subject] = known or _Case(*subject, template_of([statement]))
        if len(self._cases) > _MOST_CASES:
            del self._cases[next(iter(self._cases))]
        was_suspected, case.is_suspected = case.is_suspected, statement in self._context.plan.suspected
        case.suspected_at = now if case.is_suspected and not was_suspected else case.suspected_at
        is_new = case.calls < _FEW_CALLS or now - case.suspected_at < _LOOKED_AT_S
        if is_new or now - case.looked_at >= _LOOKED_AT_S:
            self._look_at_calls(case)
        return case

    def _look_at_calls(self, case: _Case) -> None:
        seen = self._context.examples.of(case.statement, case.schema)
        calls = [call for call in seen if not call.is_cut] or case.wholes or seen
        if case.looked_at == -math.inf or (calls and (len(calls), calls[-1]) != (case.calls, case.example)):
            case.template = template_of([call.text for call in calls] or [case.statement])
            alike = (call for call in reversed(calls) if template_of([call.text]).text == case.template.text)
            case.example, case.calls = next(alike, None), len(calls)
            case.tables = names_in(case.template.text, case.schema or (case.example and case.example.schema))
        case.looked_at = time.monotonic()

    def _catch_whole(self, channel: Channel, cases: Sequence[_Case]) -> None:
        if not cases or self._context.plan.sparingly or self._are_locks_awaited(channel):
            return
        statements, lists = [case.statement for case in cases], 0
        for _ in range(1 if self._reader.may_block else _WHOLE_LOOKS):
            with self._budget.charged():
                if self._reader.may_block or self._runs_any(channel, statements):
                    found, lists = list(whole_calls(self._context, channel, statements)), lists + 1
                    for case in cases:
                        case.wholes += [call for statement, call in found if statement == case.statement][:_FEW_CALLS]
            if lists == _WHOLE_A_TICK or not self._budget.allows():
                break
            time.sleep(_GAP_S)
        for case in cases:
            case.tries += 1
            self._look_at_calls(case)

    def _runs_any(self, channel: Channel, statements: Sequence[str]) -> bool:
        """By the list that holds up nobody, which has their beginnings."""
        active, _ = self._reader.read(channel, ())
        beginnings = {(each.row.work.statement or "")[:_ALIKE] for each in active if each.is_cut}
        return any(statement[:_ALIKE] in beginnings for statement in statements)

    def _tables(self, channel: Channel, cases: Sequence[_Case]) -> Iterator[Table]:
        due = [name for case in cases for name in self._definitions.due(case.tables, since=case.suspected_at)]
        if due and channel.may_scan(__name__):
            yield from self._definitions.read(channel, due, are_locks_awaited=self._are_locks_awaited(channel))

    def _are_locks_awaited(self, channel: Channel) -> bool:
        """By a list of this moment. Of a crowd, that is only a sample, which may miss the one waiter."""
        if self._reader.may_block and time.monotonic() - self._awaited_at < _AWAITED_S:
            return True
        active, scale = self._reader.read(channel, ())
        waits = {wait_of_state(each.row.work.state) for each in active} - {USER_LOCK}
        are_awaited = scale > 1 or not waits.isdisjoint(METADATA_LOCKS)
        self._awaited_at = time.monotonic() if are_awaited else -math.inf
        return are_awaited

    def _is_plan_due(self, case: _Case, asked_at: float | None) -> bool:
        is_sought = case.is_cut and case.tries < _WHOLE_TRIES
        if asked_at is not None and asked_at > case.planned_at:
            return not is_sought or time.monotonic() - asked_at > _WHOLE_TRIES
        if is_sought or not self._context.options.explains:
            return False
        return case.planned_at < max(case.suspected_at, self._definitions.changed_at, time.monotonic() - _REPLANNED_S)

    def _plan(self, channel: Channel, cases: Sequence[_Case]) -> None:
        for case in cases:
            case.planned_at, case.no_plan = time.monotonic(), None
            try:
                if self._context.plan.storage_hangs:
                    raise NoPlan("the storage may hang")
                if not case.is_cut and as_select(case.template.text) is None:
                    raise NoPlan("it looks for no rows itself, or has a form that dbtop does not explain")
                with explainer(self._context, channel) as asking:
                    case.plan = self._plan_of(case, channel, asking)
            except NoPlan as why:
                case.no_plan = f"There is no {'new ' * bool(case.plan)}plan: {why}."

    def _plan_of(self, case: _Case, channel: Channel, asking: Explainer) -> QueryPlan:
        if case.example and not case.is_cut and (case.planned_with or ("",))[0] != case.template.text:
            case.planned_with = case.template.text, case.example
        call = case.planned_with[1] if case.planned_with else None
        select = explainable(call.text) if call else None
        for _ in range(1 if select or self._reader.may_block else _RUNNING_TRIES):
            for active in self._running(channel, case)[:1]:
                if plan := asking.of_connection(active.row.identity, partial(self._still_runs, channel, active)):
                    return plan
            time.sleep(0 if select else _GAP_S)
        if not (call and select):
            why = "its values are bound apart or hold odd characters"
            raise NoPlan(f"{why if call else 'no call was caught whole'}, and no running call gave one")
        if self._are_locks_awaited(channel):
            raise NoPlan("a metadata lock or a flush is waited for, and EXPLAIN would queue behind that")
        return asking.of_text(select, call.schema or case.schema)

    def _running(self, channel: Channel, case: _Case) -> list[Active]:
        """A text that was cut may be another statement's."""
        active, _ = self._reader.read(channel, ())
        return [each for each in active if each.row.work.statement == case.statement and not each.is_cut]

    def _still_runs(self, channel: Channel, active: Active) -> bool:
        return self._reader.texts_now(channel, [active.row.identity]).get(active.row.identity) == active.text

    def _if_news(self, case: _Case, account: str) -> Iterator[Inspection]:
        hangs = self._context.plan.storage_suspect and not self._definitions.has_tried(case.tables)
        is_given_up = case.is_cut and case.tries >= _WHOLE_TRIES
        if not (hangs or self._definitions.has_tried(case.tables)):
            return
        found = (*[_CUT] * is_given_up, *[_HANGS] * hangs, *self._definitions.lacking(case.tables, account))
        lacking = tuple(dict.fromkeys(filter(None, (*found, case.no_plan))))
        values = [(v.kind, v.is_scattered, len(str(v.items)), len(str(v.rows))) for v in case.template.values]
        news = case.template.text, tuple(values), case.example is None, lacking, case.planned_at
        if news == case.told and time.monotonic() - case.told_at < RETOLD_S:
            return
        case.told, case.told_at = news, time.monotonic()
        own, text = normalised(case.template.text), case.example.text if case.example else None
        others = Counter(normalised(call.text) for call in case.wholes)
        yield Inspection(
            round(time.time(), 3),
            case.statement,
            case.schema or (case.example.schema if case.example else None),
            case.template,
            text,
            tags_of(text or ""),
            case.is_cut,
            tuple(other for other, _ in others.most_common(_FEW_CALLS) if other != own),
            case.plan,
            lacking,
            is_plan_answered=case.planned_at > -math.inf,
        )


SOURCE = Source(
    "the leading statements' tables",
    lambda context: _Inspector(context).read,
    is_wanted=lambda plan: bool(plan.inspected),
    calm_every_s=CALM_S,
)
