"""Brief stalls of known length, and the hiccups that dbtop makes of them."""

import contextlib
import os
import random
import signal
import time

from .needs import until
from .servers import run_sql
from .slowdowns.staging import Lab
from .watching import watching

KINDS = ("fsfreeze", "LOCK TABLES", "SIGSTOP")


@contextlib.contextmanager
def _locked(connection):
    run_sql(connection, "LOCK TABLES t WRITE")
    yield
    run_sql(connection, "UNLOCK TABLES")


@contextlib.contextmanager
def _stopped(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def _served(flavour, undo):
    """A server with its clients, and each way to freeze it."""
    lab = Lab(flavour, undo)
    disk = lab.disk()
    server = lab.serve(datadir=disk.mount / "data")
    os.sync()
    locker = server.session()
    lab.clients()
    return server, dict(zip(KINDS, (disk.frozen, lambda: _locked(locker), lambda: _stopped(server.pid)), strict=True))


def first_freezes(flavour, length_s, watchers):
    """For each kind, how many dbtops that had seen only calm saw one freeze."""
    seen = {}
    with contextlib.ExitStack() as undo:
        server, freeze = _served(flavour, undo)
        for kind in KINDS:
            with contextlib.ExitStack() as running:
                runs = []
                for _ in range(watchers):
                    runs.append(run := running.enter_context(watching(*server.flags)))
                    run.first(bool, "a record")
                time.sleep(13)
                began = time.time()
                with freeze[kind]():
                    time.sleep(length_s)
                time.sleep(2.5)
            hiccups = ([hiccup for record in run.records for hiccup in record["hiccups"]] for run in runs)
            seen[kind] = sum(any(abs(hiccup["time"] - began) < 0.5 for hiccup in each) for each in hiccups)
    return seen


def freezes(flavour, kind, count, period_s=5.0):
    """Each one's length with the hiccup that was seen of it, if any. Also the hiccups that none explains."""
    chance, staged = random.Random(1), []
    with contextlib.ExitStack() as undo:
        server, freeze = _served(flavour, undo)
        with watching(*server.flags) as watcher:
            until(lambda: len(watcher.records) >= 3, "dbtop's first records")
            first = time.time()
            for number in range(count):
                began = time.time()
                with freeze[kind]():
                    time.sleep(chance.uniform(0.3, 0.8))
                staged.append((began, time.time() - began))
                time.sleep(max(0, first + (number + 1) * period_s - time.time()))
    hiccups = [hiccup for record in watcher.records for hiccup in record["hiccups"]]
    pairs = [(length, next((h for h in hiccups if abs(h["time"] - began) < 0.5), None)) for began, length in staged]
    return pairs, [hiccup for hiccup in hiccups if not any(hiccup is seen for _, seen in pairs)]
