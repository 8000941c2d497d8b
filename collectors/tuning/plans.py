"""Fetching a plan. EXPLAIN can run a stored function, take its locks and hold up an ALTER.

So it goes over a second connection, which is read-only, is given half a second, and is then closed.
"""

import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from ...model.errors import DbtopError
from ...model.tuning.inspections import PlanStep, QueryPlan
from ..mysql.channel import Channel, error_code, whole
from ..mysql.connecting import connect
from ..mysql.driver import pymysql
from ..source import Context

_TIMEOUT_S, _KILLED_AFTER_S, _SPARE_SLOTS = 0.5, 0.7, 2
_GUARDS = (
    "SET NAMES utf8mb4, SESSION lock_wait_timeout = 1, innodb_lock_wait_timeout = 1, autocommit = 1, "
    "long_query_time = 3600, {}",
    "SET SESSION TRANSACTION READ ONLY",
)
_IDENTITY = "SELECT @@hostname, @@port, @@server_id, @@datadir"
_DENIED = "the login lacks a privilege that the statement takes, such as SELECT on its tables"
_TOO_LONG = f"EXPLAIN did not end within {_TIMEOUT_S:g} s, as it runs a subquery or waits for a lock"
_ERRORS = {
    **dict.fromkeys((1044, 1045, 1142, 1143, 1227, 1345, 1370), _DENIED),
    **dict.fromkeys((1205, 1317, 1927, 1969, 2013, 3024), _TOO_LONG),
    1792: "it calls a function that writes, which the read-only connection refused",
    1146: "one of its tables is temporary, or is gone",
    1054: "it uses a name that only its own session has, such as a variable of a stored program",
}
# What follows these words is a condition, which may hold a literal.
_CONDITION = re.compile(r"(?:pushed condition|index condition) \(.*|['\"].*", re.DOTALL)


class NoPlan(DbtopError):
    """Its text is a clause that says why."""


class Explainer:
    def __init__(self, main: Channel, own: Channel, *, is_mariadb: bool) -> None:
        self._main, self._own, self._is_mariadb = main, own, is_mariadb
        self._explain = "EXPLAIN" if is_mariadb else "EXPLAIN FORMAT=TRADITIONAL"

    def of_connection(self, connection: int, is_still_running: Callable[[], bool]) -> QueryPlan | None:
        """None where that does not work: MySQL wants every privilege for it, and lacks it for prepared statements."""
        query = "SHOW EXPLAIN FOR" if self._is_mariadb else f"{self._explain} FOR CONNECTION"
        with suppress(NoPlan):
            steps = self._steps(f"{query} {connection}")
            return QueryPlan(round(time.time(), 3), steps, is_running=True) if steps and is_still_running() else None
        return None

    def of_text(self, select: str, schema: str | None) -> QueryPlan:
        if schema:
            self._steps(f"USE `{schema.replace('`', '``')}`")
        return QueryPlan(round(time.time(), 3), self._steps(f"{self._explain} {select}"))

    def _steps(self, query: str) -> tuple[PlanStep, ...]:
        # MySQL's timeout does not reach into every stored function.
        backstop = threading.Timer(_KILLED_AFTER_S, self._kill)
        backstop.daemon = True
        backstop.start()
        try:
            records = self._own.records(query)
        except pymysql.MySQLError as error:
            code = error_code(error)  # The message may quote a literal.
            raise NoPlan(_ERRORS.get(code, f"the server answered EXPLAIN with error {code}")) from None
        finally:
            backstop.cancel()
        return tuple(
            PlanStep(
                row.get("select_type") or "",
                row.get("table"),
                row.get("type"),
                row.get("key"),
                whole(row["rows"].partition(" ")[0]) if row.get("rows") and row["rows"] else None,
                _CONDITION.sub("", row.get("Extra") or "").strip(),
            )
            for row in records
        )

    def _kill(self) -> None:
        with suppress(pymysql.MySQLError):
            self._main.try_ask(f"KILL {self._own.id}")


@contextmanager
def explainer(context: Context, main: Channel) -> Iterator[Explainer]:
    status, is_mariadb = context.sql.status, context.sql.capabilities.is_mariadb
    if status is None or (status.free_slots is not None and status.free_slots < _SPARE_SLOTS):
        raise NoPlan("it takes a second connection, and the server has none to spare")
    if main.is_proxied or not context.sql.capabilities.is_known:
        raise NoPlan("through a proxy, or on a server of unknown kind, dbtop cannot make sure that EXPLAIN is harmless")
    try:
        own = Channel(connect(context.locator), {})
    except (pymysql.MySQLError, DbtopError):
        raise NoPlan("the server refused a second connection") from None
    with closing(own):
        timeout = (
            f"max_statement_time = {_TIMEOUT_S}" if is_mariadb else f"max_execution_time = {1000 * _TIMEOUT_S:.0f}"
        )
        try:
            for guard in _GUARDS:
                own.ask(guard.format(timeout))
            is_same = own.ask(_IDENTITY) == main.ask(_IDENTITY)
        except pymysql.MySQLError:
            raise NoPlan("the second connection could not be made read-only") from None
        if not is_same:
            raise NoPlan("the second connection reached another server")
        yield Explainer(main, own, is_mariadb=is_mariadb)
