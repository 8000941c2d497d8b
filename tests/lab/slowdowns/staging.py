"""How a slowdown is declared. Its function yields twice: once all is calm, and once the trouble has begun."""

import contextlib
import threading
import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass

from ..builds import MAIN_FLAVOURS
from ..clients import ROWS, USUAL, Clients
from ..disks import LoopDisk
from ..needs import until
from ..servers import Server, run_sql

MYSQL, MARIADB = ("mysql-8.4",), ("mariadb",)


@dataclass(frozen=True)
class Slowdown:
    stage: Callable
    cause: str | None
    """A pattern for that of the first finding. None for a healthy load."""
    general: str | None
    """A pattern for the summary of the first finding, with every cause switched off. None if only its cause sees it."""
    flavours: tuple = tuple(MAIN_FLAVOURS)
    says: str = ""
    """A pattern for the first finding's summary, evidence and advice."""
    statement: str | None = None
    object: str | None = None
    needs_past: bool = False
    """A dbtop that starts during it has nothing to tell it from the usual by."""
    is_arguable: bool = False
    lasts_s: float = 8


SLOWDOWNS = {}


def slowdown(cause, general="", **more):
    def register(stage):
        SLOWDOWNS[stage.__name__] = Slowdown(stage, cause, general, **more)
        return stage

    return register


class Lab:
    def __init__(self, flavour, undo):
        self.flavour, self.keep, self.later = flavour, undo.enter_context, undo.callback
        self.server = self.source = self.watched = None
        self.culprit = self.other_root = None
        """The connection at the root, and that of an unrelated wait."""

    def disk(self, megabytes=1500, **more):
        return self.keep(LoopDisk(megabytes, **more))

    def serve(self, *options, **more):
        return self.adopt(self.keep(Server(self.flavour, "--innodb-lock-wait-timeout=600", *options, **more)))

    def adopt(self, server):
        self.server = server
        server.sql("CREATE USER app@localhost", "GRANT ALL ON sbtest.* TO app@localhost")
        self.table("t")
        return server

    def table(self, name, rows=ROWS, engine="InnoDB"):
        self.server.session(
            f"CREATE TABLE {name} (id INT PRIMARY KEY, k INT, v INT, pad CHAR(120), KEY (k)) ENGINE={engine}",
            f"INSERT INTO {name} SELECT id, id, 0, c FROM sbtest1 WHERE id <= {rows}",
        ).close()

    def times_for(self, seconds, *statements):
        """How many times as much work as these takes that long. A fixed amount would not hurt on a faster CPU."""
        with contextlib.closing(self.server.session()) as connection:
            return seconds / min(timeit.repeat(lambda: run_sql(connection, *statements), repeat=3, number=1))

    def clients(self, steps=USUAL, count=8, rate=20, server=None, **more):
        """The last to be made are those whose timings tell of the slowdown."""
        self.watched = Clients(server or self.server, steps, count, rate, **more)
        self.later(self.watched.stop)
        return self.watched

    @property
    def roots(self):
        return [self.culprit, *filter(None, [self.other_root])]

    def await_stall(self):
        until(lambda: time.time() - self.watched.turns[-1][1] > 0.5, "the clients to stall", 60)

    def holder(self, *statements):
        connection = self.server.session(*statements)
        self.culprit = connection.thread_id()
        return connection

    def repeat(self, action, pause_s):
        stop = threading.Event()

        def run():
            while not stop.is_set():
                action()
                stop.wait(pause_s)

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        self.later(thread.join, 10)
        self.later(stop.set)


@contextlib.contextmanager
def staged(name, flavour):
    """Yields the lab, in which all is calm, and a function that begins the trouble."""
    with contextlib.ExitStack() as undo:
        lab = Lab(flavour, undo)
        steps = SLOWDOWNS[name].stage(lab)
        next(steps)
        yield lab, lambda: next(steps)
