"""Status counters and variables, which answer in every stall that was staged."""

import difflib
import time
from typing import NamedTuple

from ...importers.innodb_status import INNODB_STATUS, parse_log_section
from ...model.activity import DISK_TABLES
from ...model.capabilities import DIGEST_LENGTHS
from ...model.diagnosis.causes.catalogue import COUNTERS, VARIABLES
from ...model.grants import PROCESS
from ...model.profile.calls import ROWS_READ, ROWS_RETURNED
from ...model.redo.probe import LSN_COUNTERS, counted_position, needs_innodb_status
from ...model.sample import LogReading, LogSection, StatusReading
from ...model.text import duration
from ...model.tuning import fixes
from ...model.tuning.definitions import SCHEMA_CHANGES
from .channel import Channel
from .costs import AFFORDABLE_S, CROWD_COUNTERS, ConnectionCounts, Costs, crowd_of
from .own_session import keep_out_of_slow_log

_LSNS = [name for pair in LSN_COUNTERS for name in pair]
_COUNTERS = [
    *"""uptime questions threads_running threads_connected innodb_row_lock_current_waits innodb_row_lock_time
    innodb_row_lock_waits innodb_checkpoint_max_age innodb_redo_log_capacity_resized innodb_redo_log_resize_status
    innodb_redo_log_enabled com_begin com_kill com_xa_prepare com_lock_tables com_backup
    innodb_buffer_pool_pages_dirty bytes_received slaves_connected prepared_stmt_count com_call_procedure""".split(),  # noqa: SIM905
    *_LSNS,
    *ROWS_READ,
    *ROWS_RETURNED,
    *SCHEMA_CHANGES,
    *COUNTERS,
]
_VARIABLES = [
    *"""version version_comment hostname aurora_version max_connections event_scheduler performance_schema
    admin_port extra_port datadir tmpdir log_bin log_bin_basename innodb_log_group_home_dir innodb_log_file_size
    innodb_log_files_in_group innodb_log_spin_cpu_abs_lwm innodb_page_size innodb_thread_concurrency
    innodb_status_output_locks innodb_deadlock_detect thread_handling port relay_log_basename
    slow_query_log log_queries_not_using_indexes innodb_stats_on_metadata""".split(),  # noqa: SIM905
    *DIGEST_LENGTHS,
    *fixes.VARIABLES,
    *VARIABLES,
]
_VARIABLES_VALID_S = 10.0
_SLOW_STATUS_FACTOR, _LONGEST_BACKOFF_S = 50, 60.0


def _query(kind: str, names: list[str]) -> str:
    return (
        f"SHOW GLOBAL {kind} WHERE Variable_name IN ({', '.join(repr(name) for name in names if name.isidentifier())})"
    )


VARIABLES_QUERY, COUNTERS_QUERY = _query("VARIABLES", _VARIABLES), _query("STATUS", _COUNTERS)
_OWN_DISK_TABLES = f"SHOW SESSION STATUS WHERE Variable_name = '{DISK_TABLES}'"
_LSNS_QUERY = _query("STATUS", _LSNS)
# MySQL has these only in a table. They go by MariaDB's names.
_METRICS = {"lock_deadlocks": "innodb_deadlocks", "trx_rseg_history_len": "innodb_history_list_length"}
_METRICS_QUERY = f"SELECT NAME, COUNT FROM information_schema.INNODB_METRICS WHERE NAME IN {tuple(_METRICS)}"


class StatusOptions(NamedTuple):
    innodb_status_every_s: float
    extra_counters: list[str]


class StatusReader:
    def __init__(self, channel: Channel, options: StatusOptions, innodb_status_due: float) -> None:
        self._channel, self._innodb_status_every_s = channel, options.innodb_status_every_s
        self._counters_query = _query("STATUS", _COUNTERS + options.extra_counters)
        self._unchecked = list(options.extra_counters)
        self._variables: dict[str, str] = {}
        self._variables_due, self.innodb_status_due = 0.0, innodb_status_due
        self._ages: list[int] = []
        self._last: dict[str, int] = {}
        self._newly_running = self._own_disk_tables = 0

    def read(self, *, may_use_temporary_table: bool) -> StatusReading:
        with self._channel.lock:
            began = time.monotonic()
            values = _pairs(self._channel, self._counters_query)
            at, asked, selects = time.monotonic(), self._channel.asked, self._channel.selects
            if values.get(DISK_TABLES, "0") != str(self._last.get(DISK_TABLES, 0)):
                self._own_disk_tables = _numbers(_pairs(self._channel, _OWN_DISK_TABLES)).get(DISK_TABLES, 0)
            lacks_metrics = "innodb_history_list_length" not in values and bool(self._variables)
            if may_use_temporary_table and lacks_metrics and self._channel.may_scan(_METRICS_QUERY):
                rows = self._channel.try_ask(_METRICS_QUERY, PROCESS) or ()
                values |= {_METRICS[name or ""]: count or "" for name, count in rows}
        counters = _numbers(values)
        while self._unchecked:
            if (name := self._unchecked.pop()) not in counters:
                self._suggest_counter(name)
        # The stall line moves when the log is resized, and a full server may just have been given more slots.
        has_changed = counters.get("innodb_checkpoint_max_age") != self._last.get("innodb_checkpoint_max_age")
        is_full = StatusReading(at, counters, self._variables).is_full
        if at >= self._variables_due or has_changed or is_full:
            self._variables, self._variables_due = _pairs(self._channel, VARIABLES_QUERY), at + _VARIABLES_VALID_S
            keep_out_of_slow_log(self._channel, self._variables)
        settings = self._variables | {name: value for name, value in values.items() if name not in counters}
        running = counters.get("threads_running", 0)
        self._newly_running = max(0, running - self._last.get("threads_running", running))
        ages, self._ages, self._last = tuple(self._ages), [], counters
        return StatusReading(at, counters, settings, None, ages, asked, at - began, selects, self._own_disk_tables)

    def read_innodb_status(self, reading: StatusReading) -> LogReading | None:
        """That statement takes latches, so it is sent only where nothing else has the LSNs, and rarely."""
        if not needs_innodb_status(reading) or reading.at < self.innodb_status_due:
            return None
        self._channel.notes.pop("redo", None)
        crowd = crowd_of(reading.counters)._replace(arriving=self._newly_running)
        if Costs(reading.settings).innodb_status_s(crowd) > AFFORDABLE_S:
            self._channel.notes["redo"] = (
                "Redo is not read for now: with so many connections and lock waits, InnoDB's status could stop "
                f"every transaction for over {duration(AFFORDABLE_S)}."
            )
            return None
        log = self._log_section()
        return LogReading(time.monotonic(), reading.counters, reading.settings, log) if log else None

    def note_age(self) -> None:
        """A small log's age swings within a tick, and one look a tick would miss most of its peaks."""
        if position := counted_position(_numbers(_pairs(self._channel, _LSNS_QUERY))):
            self._ages.append(max(0, position.lsn - position.checkpoint_lsn))

    def _log_section(self) -> LogSection | None:
        began = time.monotonic()
        rows = self._channel.try_ask(INNODB_STATUS, PROCESS)
        took_s = time.monotonic() - began
        backoff_s = min(_SLOW_STATUS_FACTOR * took_s, took_s + _LONGEST_BACKOFF_S)
        pause_s = max(self._innodb_status_every_s * 0.98, backoff_s)
        self.innodb_status_due = began + pause_s
        return parse_log_section(rows[0][2] or "") if rows else None

    def _suggest_counter(self, unknown: str) -> None:
        for name in difflib.get_close_matches(unknown, read_all_status(self._channel)[0], n=1):
            self._channel.notes[unknown] = f"The status variable nearest to {unknown} is {name}."


def read_all_status(channel: Channel) -> tuple[dict[str, int], dict[str, str]]:
    """The whole numbers, and the others."""
    values = _pairs(channel, "SHOW GLOBAL STATUS")
    return _numbers(values), {name: value for name, value in values.items() if value and not value.isdecimal()}


def read_counters(channel: Channel, *names: str) -> dict[str, int]:
    return _numbers(_pairs(channel, _query("STATUS", list(names))))


def crowd_now(channel: Channel) -> ConnectionCounts:
    """Any statement that runs may be waiting by the time of the next query.

    The tick's counters do not serve: a queue that has formed since can make a lock query take minutes.
    """
    crowd = crowd_of(read_counters(channel, *CROWD_COUNTERS))
    return crowd._replace(arriving=crowd.running)


def _pairs(channel: Channel, query: str) -> dict[str, str]:
    return {name.lower(): value or "" for name, value in channel.ask(query) if name}


def _numbers(values: dict[str, str]) -> dict[str, int]:
    return {name: int(value) for name, value in values.items() if value.isdecimal()}
