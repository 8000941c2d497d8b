"""Trying the login and each privilege for real, for `dbtop doctor`."""

from collections.abc import Iterator, Mapping
from contextlib import closing

from ...model.errors import DbtopError
from ...model.grants import PERFORMANCE_SCHEMA, SESSION_VARIABLES, XA_RECOVER, grant_note
from ...model.plan import Plan
from ...model.redo.headroom import RedoState, advance_redo
from ...model.sample import LogReading, StatusReading
from ...model.sessions import SessionsReading
from ...model.text import size
from ...model.versions import has_performance_schema
from ..checkup import FAILED, LIMITED, OK, Result
from .channel import Channel
from .holders import read_xids
from .locator import Locator
from .poller import SqlPoller
from .replication import read_replica_status
from .status import StatusOptions

_TABLES = ("events_statements_summary_by_digest", "events_statements_history", "file_summary_by_instance")
_PROXIED = "A proxy gives connections ids of its own, so dbtop offers no KILL. Connect to the server itself."
_BLOCKING_LIST = "SHOW PROCESSLIST can hold up disconnects, so dbtop sends it only about once a second."


def _try_the_other_sources(channel: Channel, settings: Mapping[str, str], *, storage_suspect: bool) -> None:
    if not storage_suspect:
        read_replica_status(channel, settings)
    read_xids(channel, settings)
    for table in _TABLES if has_performance_schema(settings) else ():
        channel.try_ask(f"SELECT 1 FROM performance_schema.{table} LIMIT 0", PERFORMANCE_SCHEMA)


def check_sql(locator: Locator, *, storage_suspect: bool) -> Iterator[Result]:
    with closing(SqlPoller(locator, StatusOptions(5.0, []))) as poller:
        plan = Plan(row_locks=True, metadata_locks=True, storage_suspect=storage_suspect, storage_hangs=storage_suspect)
        readings = {type(reading): reading for reading in poller.poll(plan)}
        with poller.borrowed() as channel:
            if channel:
                _try_the_other_sources(channel, poller.settings, storage_suspect=storage_suspect)
        link = poller.link()
    status, listing = readings.get(LogReading) or readings.get(StatusReading), readings.get(SessionsReading)
    if not isinstance(status, StatusReading):
        raise DbtopError(link.message or "The server did not answer.")
    yield Result(OK, "login", f"{status.settings.get('version')} answers")
    for privilege in link.lacking:
        status_word = LIMITED if privilege in (XA_RECOVER, SESSION_VARIABLES) else FAILED
        yield Result(status_word, "grants", grant_note(privilege, link.account))
    if not link.lacking:
        yield Result(OK, "grants", "no query was denied")
    if link.is_proxied:
        yield Result(LIMITED, "proxy", _PROXIED)
    if poller.processes.may_block:
        has_schema = has_performance_schema(status.settings)
        remedy = (
            link.missing_grant(PERFORMANCE_SCHEMA) if has_schema else "Start the server with performance_schema=ON."
        )
        yield Result(LIMITED, "process list", f"{_BLOCKING_LIST} {remedy}")
    memory = advance_redo(RedoState(), status, None)
    if memory.redo:
        yield Result(OK, "redo", f"writers stall at {size(memory.redo.stall_at)} of {size(memory.redo.capacity)}")
    else:
        yield Result(
            LIMITED, "redo", memory.note or "InnoDB's status could not be read. It takes the PROCESS privilege."
        )
    if isinstance(listing, SessionsReading) and listing.metadata_locks is not None:
        yield Result(OK, "lock holders", "the server names the holders of metadata and global locks")
    else:
        remedy = "Turn on performance_schema and its instrument wait/lock/metadata/sql/mdl."
        yield Result(LIMITED, "lock holders", f"For metadata and global locks there will be only candidates. {remedy}")
