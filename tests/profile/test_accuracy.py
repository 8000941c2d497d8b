"""The profile against what the clients timed. benchmarks/looks.py has the errors."""

import time
from collections import Counter
from pathlib import Path

import pytest

from dbtop.system.procfs import read_short
from lab.builds import MAIN_FLAVOURS
from lab.matrix import MYSQL_FIRST
from lab.programs import records
from lab.servers import Server
from lab.timed_clients import BRIEF, MIXED, brief_client, mixed_load, profiles_of, timed, worst_error

WITH_THREADS, SQL_ALONE, THREADS_ALONE = range(3)


@pytest.fixture(scope="module", params=MYSQL_FIRST)
def seen(request):
    with mixed_load(request.param) as (server, timings):
        no_login = ["--no-defaults", "-S", server.socket, "-u", "nobody_here", "-pwrong"]
        profiles = profiles_of(server.flags, [*server.flags, "--stacks", "off"], no_login)
        *_, tick = records(*server.flags, "--count", 3)
    return profiles, timings, server, tick


def waits_of(profile, statement):
    return Counter({row["wait"]: row["load"] for row in profile["rows"] if row["statement"] == statement})


def test_each_statements_load_is_within_5_percent_of_the_whole(seen):
    profiles, timings, *_ = seen
    assert worst_error(profiles[WITH_THREADS], timings) <= 0.05, profiles[WITH_THREADS]


@pytest.mark.parametrize("client", MIXED, ids=lambda client: client.statement)
def test_from_sql_alone_only_a_brief_statement_is_undercounted(seen, client):
    profile = seen[0][SQL_ALONE]
    loads, load = seen[1].loads(profile["from"], profile["to"]), waits_of(profile, client.statement).total()
    if client is BRIEF:
        assert 0.25 * loads[client.statement] < load < loads[client.statement] + 0.05 * loads.total()
    else:
        assert load == pytest.approx(loads[client.statement], abs=0.05 * loads.total())


@pytest.mark.parametrize("client", MIXED, ids=lambda client: client.statement)
def test_waits_are_told_apart(seen, client):
    waits = waits_of(seen[0][WITH_THREADS], client.statement)
    assert waits[client.wait] > 0.75 * waits.total(), waits


def test_threads_alone_give_the_load_and_its_waits(seen):
    profile, timings = seen[0][THREADS_ALONE], seen[1]
    loads, waits = timings.loads(profile["from"], profile["to"]), waits_of(profile, None)
    assert profile["load"] == pytest.approx(loads.total(), rel=0.1)
    for wait in {client.wait for client in MIXED}:
        wanted = sum(loads[client.statement] for client in MIXED if client.wait == wait)
        assert waits[wait] == pytest.approx(wanted, abs=0.15 * loads.total()), (wait, waits)


def test_calls_and_latency_are_the_servers_or_else_marked_estimates(seen):
    profiles, timings, server, _ = seen
    row = next(row for row in profiles[WITH_THREADS]["rows"] if row["wait"] == "sleep")
    factor = 2 if server.is_mariadb else 1.15
    assert row["estimated"] == server.is_mariadb
    assert 1 / factor <= row["calls_per_s"] / 10 <= factor
    assert 1 / factor <= row["latency_ms"] / timings.latency_ms(row["statement"]) <= factor


def test_a_ticks_waits_sum_to_its_load(seen):
    load = seen[3]["load"]
    assert 5 < load["now"] < 10
    assert sum(load["waits"].values()) == pytest.approx(load["now"], abs=0.01)


@pytest.mark.matrix
@pytest.mark.parametrize("flavour", MAIN_FLAVOURS)
def test_a_lone_brief_statement_gets_its_threads_time(flavour):
    """The kernel's count leaves out the thread's waking and stolen time, and the client's takes in its own driver."""
    with Server(flavour) as server, timed(server, [brief_client(server)]) as timings:
        began, before = time.monotonic(), runnable_s(server.pid)
        (profile,) = profiles_of(server.flags, seconds=10)
        share = max(s - before.get(tid, 0) for tid, s in runnable_s(server.pid).items()) / (time.monotonic() - began)
    assert share - 0.17 < profile["load"] < timings.loads(profile["from"], profile["to"]).total()


def runnable_s(pid):
    files = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return {file.parent.name: sum(map(int, read_short(str(file)).split()[:2])) / 1e9 for file in files}
