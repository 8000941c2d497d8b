"""Setting up dbtop's own session, so that no global variable or init_connect changes what it sees."""

import re
from collections.abc import Mapping

from ...model.capabilities import capabilities_of
from ...model.grants import PROCESS, SESSION_VARIABLES
from .channel import Channel, whole

_NO_LIMIT, _A_YEAR_S = 2**64 - 1, 31_536_000
# These decide whether the others can be listed. The mode is 0, since one of MariaDB's modes makes '' mean NULL.
_FIRST = (
    f"SET NAMES utf8mb4, SESSION sql_mode = 0, autocommit = 1, sql_select_limit = {_NO_LIMIT}, "
    f"max_join_size = {_NO_LIMIT}, time_zone = 'SYSTEM', long_query_time = {_A_YEAR_S} "
    "/*M!100101 , max_statement_time = 0, slow_query_log = OFF */"
)
# No query examines so many, and so none is logged for want of an index.
_LEAST_LOGGED_ROWS = 2**32 - 1
_WHERE_PRESENT = {
    "wait_timeout": "28800",
    "net_write_timeout": "600",
    "max_execution_time": "0",
    "max_session_mem_used": str(2**63 - 1),
    "sql_safe_updates": "OFF",
    "query_cache_type": "OFF",
    # A temporary table on disk would hang with the storage.
    "big_tables": "OFF",
    "sql_buffer_result": "OFF",
    "tmp_table_size": str(16 << 20),
    "max_heap_table_size": str(16 << 20),
    # A cluster's node would wait for the others, or refuse to answer while it is cut off from them.
    "wsrep_sync_wait": "0",
    "wsrep_dirty_reads": "ON",
    "group_replication_consistency": "EVENTUAL",
}
_ADDRESS = re.compile(r"[\d.]+|[\da-f]*:[\da-f:]*")
_GLOBAL_GRANT = re.compile(r"GRANT ([A-Z_, ]+) ON \*\.\* TO ")


def set_up_session(channel: Channel) -> None:
    """A proxy may refuse a variable, which must not cost the others."""
    if channel.try_ask(_FIRST) is None:
        channel.try_ask("SET NAMES utf8mb4")
    _learn_identity(channel)
    names = ", ".join(map(repr, _WHERE_PRESENT))
    for name, value in channel.try_ask(f"SHOW SESSION VARIABLES WHERE Variable_name IN ({names})") or ():
        wanted = _WHERE_PRESENT.get((name or "").lower())
        if wanted and wanted != value:
            channel.try_ask(f"SET SESSION {name} = {wanted}")


def _learn_identity(channel: Channel) -> None:
    """A proxy may greet with an id of its own. The greeting has only the lower 32 bits of the server's."""
    ((account, number, login),) = channel.ask("SELECT CURRENT_USER(), CONNECTION_ID(), USER()")
    channel.seen_from = (login or "").rpartition("@")[2]
    user, _, host = (account or "").rpartition("@")
    channel.account = "@".join("'" + part.replace("'", "''") + "'" for part in (user, host))
    channel.is_proxied, channel.id = whole(number) % 2**32 != channel.id, whole(number)


def is_forwarded(channel: Channel, settings: Mapping[str, str]) -> bool:
    """Whether the two ends of a TCP connection disagree about it."""
    if (ends := channel.ends) is None:
        return channel.is_proxied
    ports = [settings.get(name) for name in ("port", "admin_port", "extra_port")]
    is_address = _ADDRESS.fullmatch(channel.seen_from) is not None  # The server may know us by a name.
    is_from_elsewhere = is_address and channel.seen_from != ends[0].removeprefix("::ffff:")
    return channel.is_proxied or is_from_elsewhere or (ports[0] is not None and str(ends[1]) not in ports)


def keep_out_of_slow_log(channel: Channel, settings: Mapping[str, str]) -> None:
    """MySQL logs queries without an index whatever their time, and from 8.0.27 opting out takes a privilege."""
    is_on = settings.get("log_queries_not_using_indexes") == settings.get("slow_query_log") == "ON"
    if is_on and not capabilities_of(settings).is_mariadb and not channel.has_opted_out:
        statement = f"SET SESSION min_examined_row_limit = {_LEAST_LOGGED_ROWS}"
        channel.has_opted_out = channel.try_ask(statement, SESSION_VARIABLES) is not None
    channel.scans_are_logged = is_on and not capabilities_of(settings).is_mariadb and not channel.has_opted_out


def sees_other_sessions(channel: Channel) -> bool:
    """Without PROCESS the server silently lists only the account's own."""
    rows = channel.try_ask("SHOW GRANTS")
    if not rows:
        return True  # Under --skip-grant-tables there are no grants to show.
    grants = (_GLOBAL_GRANT.match(row[0] or "") for row in rows)
    sees_others = any(grant and re.search("PROCESS|ALL PRIV", grant[1]) for grant in grants)
    if not sees_others:
        channel.lacks(PROCESS)
    return sees_others
