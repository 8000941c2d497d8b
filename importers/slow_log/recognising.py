"""Telling a slow log by its start, and what people take for one."""

import re

_ENTRY = re.compile(rb"# Query_time: +\d")
_BANNER = re.compile(rb"Time +Id +Command\s+Argument")
_GENERAL = re.compile(rb"\t *\d+ (?:Query|Connect|Quit|Init DB|Prepare|Execute)\t")
_GIVE_THE_LOG = "Give the slow log that it was made from."
_TURN_IT_ON = "Give a slow log: `SELECT @@slow_query_log_file` names it."
_LOOKALIKES = (
    (rb"\A\xfebin", f"is a binary log. {_TURN_IT_ON}"),
    (rb"(?m)^# at \d+\r?\n#\d{6} .* server id \d", f"is the output of mysqlbinlog. {_TURN_IT_ON}"),
    (_GENERAL.pattern, f"is a general query log, which has no statement's time or rows. {_TURN_IT_ON}"),
    (rb"(?m)^# (?:Overall: .* unique|Query \d+: .* ID 0x)", f"is a report of pt-query-digest. {_GIVE_THE_LOG}"),
    (rb"(?m)^Count: \d+ +Time=", f"is the output of mysqldumpslow. {_GIVE_THE_LOG}"),
    (rb"(?m)^-- (?:MySQL|MariaDB) dump ", f"is the output of mysqldump. {_TURN_IT_ON}"),
    (
        rb"(?i)\A\W*start_time\W+user_host\W+query_time",
        "is a copy of the table mysql.slow_log. Set log_output=FILE, and give that file.",
    ),
)
_LOOKED_AT = 1 << 14


def before_slow_log(start: bytes) -> str | None:
    """The text before its first entry. None for another kind of file."""
    found = _ENTRY.search(start.replace(b"\xc2\xa0", b" ").replace(b"\xa0", b" "))
    found = found or (None if _GENERAL.search(start) else _BANNER.search(start, 0, _LOOKED_AT))
    return start[: found.start()].decode(errors="replace") if found else None


def lookalike(start: bytes) -> str | None:
    """What it is, and what to give in its place."""
    return next((words for pattern, words in _LOOKALIKES if re.search(pattern, start[:_LOOKED_AT])), None)
