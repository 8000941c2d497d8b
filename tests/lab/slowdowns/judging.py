"""Holding what dbtop says of a slowdown against what was staged."""

import json
import re
import shutil
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import astuple, replace

from dbtop.export.records import record_fields
from dbtop.model.config import Config
from dbtop.model.diagnosis.causes.catalogue import CAUSES
from dbtop.model.events import ErrorLogReading
from dbtop.model.profile.calls import Calls, DigestReading, Totals
from dbtop.model.settings import UserSettings
from dbtop.model.step import State
from dbtop.recording.files import FileReader

from ..needs import GUEST_TEMPLATE, until
from ..programs import running
from ..recordings import DATA, copy_of
from ..synthetic import ticks_of, with_more
from ..watching import Watcher, causes, watching
from .staging import SLOWDOWNS, staged

WITHIN_S = 5
ALL_OFF = Config(off=tuple(cause.name for cause in CAUSES))


def recorded(name, flavour):
    """Its samples, and what the lab knew."""
    path = DATA / f"slowdowns/{name}-{flavour}.dbtop"
    with tempfile.TemporaryDirectory() as folder, closing(FileReader(str(copy_of(path, Path(folder))))) as reader:
        return [sample for _, sample in reader.samples_from(0)], json.loads(path.with_suffix(".json").read_text())


def keep_truth(path, lab, calm, began):
    """Beside a recording that has just ended."""
    clients = lab.watched and [lab.watched.figures(*span) for span in ((calm - 5, calm), (began + 1, time.time()))]
    truth = {"calm": round(calm, 2), "began": round(began, 2), "roots": lab.roots, "clients": clients}
    path.chmod(0o644)
    path.with_suffix(".json").write_text(json.dumps(truth) + "\n")
    return clients


def _with_totals(before, samples):
    """A dbtop that starts later gets the server's totals as they are by then."""
    totals, told = {}, set()
    for sample in (*before, *samples):
        readings = []
        for reading in sample.all(DigestReading):
            totals |= reading.earlier
            new = reading.calls.keys() & totals.keys() - told if sample.time > before[-1].time else set()
            readings.append(replace(reading, earlier={statement: totals[statement] for statement in new}))
            told |= new
            for statement, (seconds, calls) in [(statement, astuple(each)) for statement, each in totals.items()]:
                totals[statement] = Totals(seconds + reading.seconds, calls + reading.calls.get(statement, Calls()))
        if sample.time > before[-1].time:
            yield with_more(sample, *readings)


def replayed(samples, *, start=0.0, config=None):
    """The records of a dbtop that began at `start`."""
    first, *rest = (sample for sample in samples if sample.time >= start)
    if start:  # It reads the log's tail.
        lines = [
            line
            for sample in samples[: -len(rest)]
            for reading in sample.all(ErrorLogReading)
            for line in reading.lines
        ]
        first = with_more(first, ErrorLogReading(tuple(lines)))
        rest = list(_with_totals(samples[: -len(rest)], rest))
    ticks = ticks_of([replace(first, priming=True), *rest], State(UserSettings(config=config or Config())))
    assert not [note for tick in ticks for note in tick.notes if "failed (" in note]
    return [record_fields(tick) for tick in ticks]


def _is(expected, found):
    return expected in (None, found) or (
        ("[?]" in expected or ".*" in expected) and re.fullmatch(expected, found or "")
    )


def mistakes(name, records, began, roots, *, has_causes=True, within_s=WITHIN_S, is_cold=False):
    """In words. `began` is when the slowdown did, or dbtop if that was later."""
    slowdown, findings = SLOWDOWNS[name], [finding for record in records for finding in record["findings"]]
    wrong = [f"{f['blocker']} is no root, in: {f['summary']}" for f in findings if f["blocker"] not in (None, *roots)]
    wrong, culprit = [] if slowdown.has_passing_holders else wrong, roots[0]
    if slowdown.is_arguable:
        return [
            f"{f['severity']}, {f['kill']}: {f['summary']}" for f in findings if f["severity"] != "slow" or f["kill"]
        ]
    if slowdown.cause is None and (findings or not slowdown.insight):
        return [f"a false alarm: {finding['summary']}" for finding in findings]
    due = max(record["time"] for record in records if record["time"] <= began + within_s)
    late = [(record["findings"] or [None])[0] for record in records if record["time"] >= due]
    firsts = [[*record["findings"], *record["insights"], {}][0] for record in records if record["time"] >= due]
    if slowdown.insight and (is_cold or slowdown.cause is None):
        wanted = slowdown.insight if has_causes else ".*"
        return wrong + [f"first is {first}" for first in firsts if not re.fullmatch(wanted, first.get("cause", ""))]
    if is_cold and slowdown.is_cold_an_insight:
        return wrong + [f"first is {first}" for first in firsts if not _is(slowdown.statement, first.get("statement"))]
    for record in (record for record in records if record["time"] >= due):
        wrong += [
            f"{cause} is not among {causes(record)}" for cause in slowdown.together if cause not in causes(record)
        ]
    cause = slowdown.cause if has_causes else "unknown"
    leading = [finding["cause"] if finding else "nothing" for finding in late]
    if not all(re.fullmatch(cause, each) for each in leading):
        return [*wrong, f"{cause} does not lead from {within_s} s on: {leading}"]
    last = late[-1]
    parts = last["summary"], *last["evidence"], last["reason"], last["advice"], last["fix"]
    text = " ".join(filter(None, parts)) if has_causes else last["summary"]
    if not re.search(slowdown.says if has_causes else slowdown.general, text):
        wrong.append(f"it misses the point: {text}")
    for key in ("statement", "object") if has_causes else ("statement",):
        if not _is(getattr(slowdown, key), last[key]):
            wrong.append(f"its {key} is {last[key]}")
    if has_causes and culprit and culprit != (last["blocker"] or next(iter(last["candidates"]), None)):
        wrong.append(f"it does not point at {culprit}: {text}")
    return wrong


class Outcome(NamedTuple):
    mistakes: list
    warm_s: float | None
    """From the slowdown's start to the right first finding."""
    cold_s: float | None
    """Likewise from the start of a dbtop, a second into the slowdown."""


def watched(name, flavour, within_s=WITHIN_S, keep_in=None, scale=1.0, calm_s=0):
    """Live. With `keep_in`, that folder gets a recording."""
    slowdown = SLOWDOWNS[name]
    with tempfile.TemporaryDirectory() as folder, staged(name, flavour, scale) as (lab, begin):
        path = Path(folder, f"{name}-{flavour}.dbtop")
        with watching(*lab.server.flags, *(["--record", path] if keep_in else [])) as warm:
            until(lambda: len(warm.records) >= max(calm_s, slowdown.calm_s), "dbtop's first records", 90)
            calm = time.time()
            begin()
            runs = [(warm, began := time.time())]
            time.sleep(1)
            with watching(*lab.server.flags) as cold:
                if GUEST_TEMPLATE:  # An emulated Python takes many seconds to start.
                    until(lambda: cold.records, "dbtop's first record", 90)
                runs += [] if slowdown.needs_past else [(cold, time.time())]
                time.sleep(max(within_s + 1, slowdown.lasts_s - 1))
            if keep_in:
                warm.process.terminate()
                warm.process.wait()
                keep_truth(Path(shutil.copy(path, keep_in)), lab, calm, began)
    wrong = [
        each
        for run, began in runs
        for each in mistakes(name, run.records, began, lab.roots, within_s=within_s, is_cold=run is cold)
    ]
    times = [_named_after(slowdown, run.records, began) for run, began in runs]
    return Outcome(wrong, *[*times, None][:2])


def names_a_regression(program, cwd):
    """Checks that this copy of dbtop finds the statement whose index was hidden, and that its fix mends it."""
    with (
        staged("hidden_index", "mysql-8.4") as (lab, begin),
        running(program, *lab.server.flags, "--format", "json", cwd=cwd) as process,
    ):
        watcher = Watcher(process)
        until(lambda: len(watcher.records) >= SLOWDOWNS["hidden_index"].calm_s, "dbtop's first records", 90)
        begin()
        finding = watcher.first(lambda record: causes(record) and record["findings"][0]["fix"], "a fix")["findings"][0]
        assert (finding["cause"], finding["statement"]) == ("full_scan", SLOWDOWNS["hidden_index"].statement)
        lab.server.sql(*filter(str.strip, finding["fix"].split(";")))
        watcher.first(lambda record: not record["findings"], "the finding to clear")


def _named_after(slowdown, records, began):
    right = (r for r in records if slowdown.cause and r["findings"] and re.fullmatch(slowdown.cause, causes(r)[0]))
    return next((max(0.0, record["time"] - began) for record in right), None)
