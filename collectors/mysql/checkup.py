"""Trying the login and each privilege for real, for `dbtop doctor`."""

from collections.abc import Iterator
from contextlib import closing

from ...model.errors import DbtopError
from ...model.plan import Plan
from ...model.redo.headroom import RedoState, advance_redo
from ...model.sample import LogReading, StatusReading
from ...model.sessions import SessionsReading
from ...model.text import size
from ..checkup import FAILED, LIMITED, OK, Result
from .locator import Locator
from .poller import SqlPoller
from .status import StatusOptions


def check_sql(locator: Locator, *, storage_suspect: bool) -> Iterator[Result]:
    with closing(SqlPoller(locator, StatusOptions(5.0, []))) as poller:
        plan = Plan(row_locks=True, metadata_locks=True, storage_suspect=storage_suspect, storage_hangs=storage_suspect)
        readings = {type(reading): reading for reading in poller.poll(plan)}
        link = poller.link()
    status, listing = readings.get(LogReading) or readings.get(StatusReading), readings.get(SessionsReading)
    if not isinstance(status, StatusReading):
        raise DbtopError(link.message or "The server did not answer.")
    yield Result(OK, "login", f"{status.settings.get('version')} answers")
    grants = [note for note in link.notes if "GRANT" in note]
    yield from (Result(FAILED, "grants", note) for note in grants)
    if not grants:
        yield Result(OK, "grants", "no query was denied")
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
