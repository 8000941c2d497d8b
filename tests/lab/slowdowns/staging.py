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
from ..needs import GUEST_TEMPLATE, until
from ..networks import CLIENT, SERVER, Afar, two_hosts
from ..servers import Server, run_sql
from ..shop.schema import USERS
from ..shop.traffic import open_shop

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
    """The first finding's, or a pattern for it."""
    object: str | None = None
    needs_past: bool = False
    """A dbtop that starts during it has nothing to tell it from the usual by."""
    has_passing_holders: bool = False
    """Its clients are so slow that any of them may be found holding a lock."""
    is_arguable: bool = False
    calm_s: int = 8
    lasts_s: float = 8
    is_cold_an_insight: bool = False
    """A dbtop that starts during it need only name the statement, in its first finding or insight."""
    insight: str | None = None
    """A pattern for the cause of the first finding or insight, where a late dbtop needs no more, or nobody is hurt."""
    together: tuple = ()
    """Causes that must all be found."""


SLOWDOWNS = {}


def slowdown(cause, general="", **more):
    def register(stage):
        SLOWDOWNS[stage.__name__] = Slowdown(stage, cause, general, **more)
        return stage

    return register


class Lab:
    def __init__(self, flavour, undo, scale=1.0):
        self.scale, self.shop = scale, None
        self.flavour, self.keep, self.later = flavour, undo.enter_context, undo.callback
        self.server = self.source = self.watched = None
        self.culprit = self.other_root = None
        """The connection at the root, and that of an unrelated wait."""

    def disk(self, megabytes=1500, **more):
        return self.keep(LoopDisk(megabytes, **more))

    def serve(self, *options, has_shop=not GUEST_TEMPLATE, **more):
        """With the shop as its background, except on an emulated machine."""
        options = ("--innodb-lock-wait-timeout=600", *options)
        server = self.adopt(self.keep(Server(self.flavour, *options, has_shop=has_shop, **more)))
        if has_shop:
            self.open_shop(server)
        return server

    def open_shop(self, server, through=None):
        self.shop = self.keep(open_shop(server, self.scale, through))

    def serve_afar(self, *options):
        """The shop's clients are on another host. Returns both hosts, and what connects more clients from there."""
        near, far = self.keep(two_hosts())
        options = (f"--bind-address={SERVER}", "--skip-name-resolve", *options)
        server = self.adopt(self.keep(Server(self.flavour, *options, has_shop=True, port=3306, wrapper=near.wrapper)))
        for user in (*USERS, "app"):
            server.sql(f"CREATE USER {user}@'{CLIENT}'", f"GRANT ALL ON *.* TO {user}@'{CLIENT}'")
        self.open_shop(server, through := Afar(far, server.port))
        return near, far, through

    def shop_clients(self, *arguments):
        self.watched = self.shop.clients(*arguments)
        return self.watched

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
def staged(name, flavour, scale=1.0):
    """Yields the lab, in which all is calm, and a function that begins the trouble. `scale` is the shop's."""
    with contextlib.ExitStack() as undo:
        lab = Lab(flavour, undo, scale)
        steps = SLOWDOWNS[name].stage(lab)
        next(steps)
        yield lab, lambda: next(steps)
