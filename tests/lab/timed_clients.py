"""Clients that time their own statements, as the oracle for the profile."""

import contextlib
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import pymysql

from .disks import LoopDisk, throttled
from .programs import records
from .servers import TABLE_ROWS, Server, run_sql


@dataclass(frozen=True)
class Client:
    sql: str
    """`{n}` becomes a random row's id."""
    statement: str
    """What the profile should call it."""
    wait: str
    period_s: float = 0.0
    count: int = 1


SCAN = Client("SELECT BENCHMARK(100000, MD5({n}))", "SELECT BENCHMARK(?, MD5(?))", "CPU", period_s=0.1)
SLEEPER = Client("do sleep(0.05)", "DO SLEEP(?)", "sleep", period_s=0.1)
LOCKER = Client(
    "SELECT v FROM hot WHERE id = 1 FOR UPDATE", "SELECT v FROM hot WHERE id = ? FOR UPDATE", "row lock", 0.05, 2
)
WRITER = Client("UPDATE log SET v = v + 1", "UPDATE log SET v = v + ?", "log flush")
READER = Client("SELECT c FROM sbtest2 WHERE id = {n}", "SELECT c FROM sbtest2 WHERE id = ?", "disk read", count=2)
BRIEF = Client("SELECT BENCHMARK(900, SHA1({n}))", "SELECT BENCHMARK(?, sha1(?))", "CPU")
MIXED = (SCAN, SLEEPER, LOCKER, WRITER, READER, BRIEF)


def brief_client(server):
    """It takes about 0.2 ms, and MySQL hashes more slowly."""
    return BRIEF if server.is_mariadb else replace(BRIEF, sql=BRIEF.sql.replace("900", "200"))


class Timings:
    def __init__(self):
        self.calls = []

    def loads(self, start, end):
        loads = Counter()
        for statement, began, ended in list(self.calls):
            loads[statement] += max(0, min(ended, end) - max(began, start)) / (end - start)
        return loads

    def latency_ms(self, statement):
        times = [ended - began for its, began, ended in self.calls if its == statement]
        return 1000 * sum(times) / len(times)


@contextlib.contextmanager
def timed(server, clients):
    timings, stop = Timings(), threading.Event()

    def work(client):
        with contextlib.suppress(pymysql.Error), server.connect(database="sbtest") as connection:
            while not stop.wait(-time.time() % client.period_s if client.period_s else 0):
                sql, began = client.sql.format(n=random.randrange(TABLE_ROWS)), time.time()
                connection.query(sql)
                timings.calls.append((client.statement, began, time.time()))

    threads = [threading.Thread(target=work, args=(c,), daemon=True) for c in clients for _ in range(c.count)]
    for thread in threads:
        thread.start()
    try:
        yield timings
    finally:
        stop.set()
        for thread in threads:
            thread.join(10)


@contextlib.contextmanager
def mixed_load(flavour):
    """Each of `MIXED` waits for one thing: a slow disk, a cold pool, and a row that is mostly locked."""
    with (
        LoopDisk(1000) as disk,
        Server(flavour, datadir=disk.mount / "data") as server,
    ):
        holder = server.session(
            "CREATE TABLE hot (id INT PRIMARY KEY, v INT)",
            "INSERT INTO hot VALUES (1, 1)",
            "CREATE TABLE log (id INT PRIMARY KEY, v INT)",
            "INSERT INTO log VALUES (1, 1)",
        )
        stop = threading.Event()

        def hold():
            while not stop.wait(0.07):
                run_sql(holder, "BEGIN", "SELECT id FROM hot FOR UPDATE")
                time.sleep(0.33)
                run_sql(holder, "ROLLBACK")

        holding = threading.Thread(target=hold, daemon=True)
        holding.start()
        try:
            with throttled(server.pid, disk, 50), timed(server, [*MIXED[:-1], brief_client(server)]) as timings:
                yield server, timings
        finally:
            stop.set()
            holding.join()


def profiles_of(*flag_lists, seconds=20):
    """One run of `dbtop profile` for each, all at once."""
    with ThreadPoolExecutor(len(flag_lists)) as pool:
        return list(pool.map(lambda flags: records("profile", *flags, "--seconds", seconds)[0], flag_lists))


def worst_error(profile, timings):
    """In any statement's load, as a share of the whole load."""
    timed, seen = timings.loads(profile["from"], profile["to"]), Counter()
    for row in profile["rows"]:
        seen[row["statement"]] += row["load"]
    return max(abs(seen[statement] - timed[statement]) for statement in timed.keys() | seen.keys()) / timed.total()
