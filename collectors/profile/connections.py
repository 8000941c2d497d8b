"""Samples of the process list, each row joined to its thread as that is at the same moment."""

import time
from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from ...model.profile.samples import ActivitySample, SessionSample, ThreadState
from ...model.profile.statements import normalised
from ...model.profile.waits import is_talking, wait_of_state
from ..mysql.active import Active, ActiveReader
from ..mysql.channel import Channel
from ..source import Context, Read, Source
from ..stacks.glances import SOCKET_CALLS, Glance
from ..tuning.examples import Example
from .brief import BriefStatements

_MOST_THREADS = 32
_LONG_ANSWER_S = 0.1
_BLOCKING_GAP_S = 1.5  # Between lists that can hold up other sessions.
_KEEPING_ROW_S = 15e-6  # What the model and the recording later spend on it.


class _Looker:
    def __init__(self, context: Context) -> None:
        self._context, self._reader = context, ActiveReader(context)
        self._brief, self._scale = BriefStatements(), 1.0

    def samples(self) -> Iterator[ActivitySample]:
        context = self._context
        while context.pace.rate and not self._is_closed_after(context.pace.gap_s(context.plan)):
            with context.sql.borrowed() as channel:
                if channel and context.sql.sees_others:
                    yield self._look(channel)

    def _is_closed_after(self, gap_s: float) -> bool:
        """Meanwhile, calls that are being timed are listed again."""
        context, look_at = self._context, time.monotonic() + gap_s
        while (due_at := context.stopwatch.due_at()) < look_at:
            context.closed.wait(due_at - time.monotonic())
            with context.sql.borrowed() as channel:
                if channel and not context.closed.is_set():
                    began = self._spent_s()
                    self._list_again(channel, context.stopwatch.followed)
                    context.stopwatch.budget.spend(self._spent_s() - began)
                    continue
            break
        return context.closed.wait(look_at - time.monotonic())

    def _list_again(self, channel: Channel, connections: list[int]) -> dict[int, str]:
        with channel.lock:
            asked_at, texts = time.monotonic(), self._reader.texts_now(channel, connections)
        self._context.stopwatch.listed(texts, connections, asked_at)
        return texts

    def _look(self, channel: Channel) -> ActivitySample:
        context, began = self._context, self._spent_s()
        watched = self._brief.watch() if self._scale == 1 and not self._reader.may_block else {}
        asked = Glance(dict.fromkeys(watched.values(), 0), wants_stacks=False)
        before = context.sampler.glance(asked) if watched else None
        asked_at = time.monotonic()
        listed, self._scale = self._reader.read(channel, watched)
        context.pace.least_gap_s = _BLOCKING_GAP_S if self._reader.may_block else 0.0
        waited_s = time.monotonic() - asked_at
        texts = {each.row.identity: each.text for each in listed if each.text}
        young = (each.row for each in listed if each.text and each.is_young and not self._reader.may_block)
        statements = {row.identity: row.work.statement for row in young if row.work.statement}
        context.stopwatch.sampled(texts, statements, asked_at)
        now, rows = time.time(), self._joined(channel, listed)
        rows = self._reader.completed(channel, rows)
        for row, active in islice(zip(rows, listed, strict=True), _MOST_THREADS):
            if active.text and row.work.statement:
                context.examples.note(row.work.statement, Example(active.text, row.work.schema, active.is_cut))
        if before and self._scale == 1:
            rows = self._brief.corrected(rows, before, self._reader.connected)
            rows += self._brief.made_up(rows, context.sampler.runnable_s(self._brief.frequent), time.monotonic())
        cost_s = max(0.0, self._spent_s() - began) + _KEEPING_ROW_S * len(rows)
        weight = context.pace.weigh(cost_s, len(rows) * self._scale, by_sql=True)
        sample = ActivitySample(
            round(now, 3), weight, tuple(rows), self._scale, round(waited_s, 3) * (waited_s >= _LONG_ANSWER_S)
        )
        context.stopwatch.note_load(sample)
        self._time_repeats(channel, texts, statements)
        return sample

    def _time_repeats(self, channel: Channel, texts: dict[int, str], statements: dict[int, str]) -> None:
        """The read makes a temporary table on disk, and would hang with the storage."""
        context, stopwatch = self._context, self._context.stopwatch
        may_read = context.sql.capabilities.is_mariadb and context.plan.call_ages and not context.plan.storage_suspect
        if may_read and stopwatch.budget.allows() and (repeating := stopwatch.repeating(statements)):
            with channel.lock, stopwatch.budget.charged():
                ages_s = context.sql.processes.ages_s({connection: texts[connection] for connection in repeating})
            stopwatch.aged(((statements[connection], age_s) for connection, age_s in ages_s.items()), time.monotonic())

    def _spent_s(self) -> float:
        return time.thread_time() + self._reader.server_s + self._context.sampler.glanced_s

    def _joined(self, channel: Channel, listed: list[Active]) -> list[SessionSample]:
        """The threads are read between two lists. One that has gone on to another statement tells nothing."""
        if not listed:
            self._brief.learn(())
            return []
        may_confirm = not self._reader.may_block
        asked = [each for each in listed if each.row.tid and (may_confirm or not each.is_young)][:_MOST_THREADS]
        later: dict[int, str] = {}

        def confirm() -> None:
            if young := [active.row.identity for active in asked if active.is_young]:
                later.update(self._list_again(channel, young))

        kinds = {a.row.tid or 0: hash((a.row.work.statement, a.row.work.state)) for a in asked}
        glimpses = self._context.sampler.glance(Glance(kinds), confirm) if kinds else None
        threads = {row.tid: row.thread for row in glimpses or ()}
        young = (active for active in asked if active.is_young and glimpses)
        self._brief.learn((active.row, later.get(active.row.identity) != active.text) for active in young)
        return [_with_thread(active, threads.get(active.row.tid), later) for active in listed]


def _with_thread(active: Active, thread: ThreadState | None, later: dict[int, str]) -> SessionSample:
    row = active.row
    if thread and active.is_young:
        kernel = thread.kernel
        text = later.get(row.identity)
        is_its = (normalised(text) if text else None) == row.work.statement
        if not is_its:
            row = replace(row, stray=thread.stack if kernel.state == "R" else None)
            thread = ThreadState(kernel)
            # If it is idle again, any wait but for a CPU or a disk came after the statement.
            is_its = row.connection not in later and kernel.state in ("R", "D")
        elif kernel.state == "R" and wait_of_state(row.work.state):
            thread = ThreadState(kernel)  # It has woken, and its stack is of what came next.
        if not is_its or (kernel.syscall in SOCKET_CALLS and kernel.state != "D" and not is_talking(row.work.state)):
            return replace(row, was_brief=True)
    return replace(row, thread=thread) if thread else row


def _start(context: Context) -> Read:
    return _Looker(context).samples


SOURCE = Source("the profile", _start, is_awaited=False)
