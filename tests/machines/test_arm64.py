"""MariaDB on arm64, with eu-stack as the oracle."""

import contextlib

import pytest

from lab.disks import frozen
from lab.machines.volumes import disk
from lab.needs import until
from lab.programs import addresses, agrees, eu_stack, functions, sweeps
from lab.slowdowns.staging import Lab
from lab.slowdowns.storage import serve_on
from lab.watching import causes, watching


@pytest.fixture(scope="module")
def served():
    with contextlib.ExitStack() as undo:
        lab = Lab("mariadb", undo)
        yield lab, serve_on(lab, disk("plain"))


@contextlib.contextmanager
def locked(lab):
    with contextlib.closing(lab.holder("BEGIN", "UPDATE t SET v = v + 1")):
        lab.await_stall()
        yield


def test_blocked_threads_equal_eu_stacks(served):
    lab, _ = served
    idle = [lab.server.session("SELECT 1") for _ in range(4)]
    with locked(lab):
        before, oracle, after = (read(lab.server.pid) for read in (sweeps, eu_stack, sweeps))
    later = {thread["tid"]: addresses(thread) for thread in after[0]["threads"]}
    still = [
        t for t in before[0]["threads"] if t["state"] != "R" and t["frames"] and addresses(t) == later.get(t["tid"])
    ]
    print(f"{sum(t['complete'] for t in still)} of {len(still)} are complete")
    assert len(still) >= len(idle) + 10
    assert [functions(thread) for thread in still if not agrees(thread, oracle[thread["tid"]])] == []
    assert len(cut := [functions(thread) for thread in still if not thread["complete"]]) <= 0.1 * len(still), cut


def test_a_row_lock_and_a_freeze_are_named(served):
    lab, mount = served
    with watching(*lab.server.flags) as watcher:
        until(lambda: watcher.records, "dbtop's first record", 120)
        with locked(lab):
            watcher.first(
                lambda r: [f["blocker"] for f in r["findings"][:1]] == [lab.culprit], "the holder", timeout=60
            )
        with frozen(mount):
            record = watcher.first(lambda r: causes(r)[:1] == ["fs_frozen"], "the freeze", timeout=60)
    assert record["findings"][0]["object"] == str(mount)
