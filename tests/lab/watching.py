"""Running dbtop beside a stall, and noting when it says what."""

import contextlib
import json
import subprocess
import threading
import time
from dataclasses import dataclass

from .needs import until
from .programs import DBTOP, running
from .stalls import SCENARIOS, staged


class Watcher:
    """Collects `dbtop --format json`, each record with the time at which it arrived."""

    def __init__(self, process):
        self.process, self.records, self.began = process, [], time.monotonic()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with contextlib.suppress(ValueError):
            for line in self.process.stdout:
                self.records.append(json.loads(line) | {"arrived": time.monotonic()})

    def first(self, condition, what, after=None, timeout=20):
        after = time.monotonic() if after is None else after
        try:
            return until(
                lambda: next((r for r in self.records if r["arrived"] > after and condition(r)), None), what, timeout
            )
        except AssertionError as error:
            seen = [(r["server"]["state"], causes(r)) for r in self.records if r["arrived"] > after]
            raise AssertionError(f"{error}; saw {seen}; last {self.records[-1:]}") from None


@contextlib.contextmanager
def watching(*arguments, **more):
    with running(DBTOP, *arguments, "--format", "json", **{"stderr": subprocess.DEVNULL} | more) as process:
        yield Watcher(process)


def causes(record):
    return [finding["cause"] for finding in record["findings"]]


@dataclass
class Outcome:
    finding: dict
    culprit: int | None
    warm_s: float
    """From the stall's start to the finding, for a dbtop that was already running."""
    cold_s: float
    """From dbtop's start to the finding, in the middle of the stall."""
    clear_s: float
    leading: list
    """The first cause of every record, from the finding until the stall was ended."""


def observe(name, flavour, variation="recipe", flags=None, lasting_s=3):
    cause = SCENARIOS[name].cause

    def names_it(record):
        return causes(record)[:1] == [cause]

    with staged(name, flavour, variation) as (stage, stall):
        arguments = flags(stage.server) if flags else stage.server.flags
        with watching(*arguments) as warm:
            until(lambda: len(warm.records) >= 3, "dbtop's first records")
            with stall:
                began = time.monotonic()
                found = warm.first(names_it, cause, began)
                with watching(*arguments) as cold:
                    found_cold = cold.first(names_it, f"{cause} from a cold start")
                    time.sleep(max(0, found["arrived"] + lasting_s - time.monotonic()))
                during = [record for record in warm.records if record["arrived"] >= found["arrived"]]
            ended = time.monotonic()
            cleared = warm.first(
                lambda record: not {cause, "unknown"} & {*causes(record)}, "the finding to clear", ended, timeout=40
            )
    return Outcome(
        next(record for record in reversed(during) if names_it(record))["findings"][0],
        stage.culprit,
        found["arrived"] - began,
        found_cold["arrived"] - cold.began,
        cleared["arrived"] - ended,
        [(causes(record) or [None])[0] for record in during],
    )


def observe_healthy(name, flavour, seconds):
    """Every record, from before the load starts until its end."""
    with staged(name, flavour) as (stage, load), watching(*stage.server.flags) as watcher:
        until(lambda: watcher.records, "dbtop's first record")
        with load:
            time.sleep(seconds)
        return watcher.records
