"""The end of a statement that performance_schema cuts short, from the process list that has all of it."""

from collections.abc import Collection, Iterator

from ...model.profile.statements import LONGEST_READ, is_beginning_of, normalised
from ..mysql.channel import Channel
from ..mysql.process_list import is_idle
from ..mysql.sessions import session_of
from ..source import Context
from .examples import Example

_CUT_AT = (1024, LONGEST_READ)  # With performance_schema_show_processlist, that list is cut like the others.
_OTHER_CELLS = 512


def whole_calls(context: Context, channel: Channel, statements: Collection[str]) -> Iterator[tuple[str, Example]]:
    """Those that are running now. On MySQL this list can hold up disconnects, so it is for a few tries only."""
    processes = context.sql.processes
    with channel.lock:
        packets = processes.shown(may_use_temporary_table=True)
        listed = (session_of(processes.row(packet)) for packet in packets if not is_idle(packet))
        sessions = [session for session in listed if session.query and not processes.is_short(session)]
    for session in sessions:
        text = session.query or ""
        length = len(text.encode())
        if not (_CUT_AT[0] - 3 <= length <= _CUT_AT[0] or length >= _CUT_AT[1] - _OTHER_CELLS):
            whole, example = normalised(text), Example(text, session.db, is_cut=False)
            yield from ((each, example) for each in statements if is_beginning_of(each, whole))
