"""The LOG section and the transactions of SHOW ENGINE INNODB STATUS."""

import re

from ..model.redo.limits import CLASSIC, MARIADB, MYSQL_8, RESIZABLE
from ..model.sample import LogSection
from ..model.sessions import ACTIVE, PREPARED, ROLLING_BACK, Transaction, WantedRow

INNODB_STATUS = "SHOW ENGINE INNODB STATUS"

_HEADING = re.compile(r"^[ \t>]*-{3,}[ \t]*\n[ \t>]*LOG[ \t]*\n[ \t>]*-{3,}[ \t]*$", re.MULTILINE)
_NEXT_HEADING = re.compile(r"^[ \t>]*-{4,}", re.MULTILINE)
# Old servers print an LSN as two 32-bit words.
_FIGURE = re.compile(r"^[ \t>|]*([A-Z][A-Za-z ]*[a-z])[ \t]+(\d{1,20})(?:[ \t]+(\d{1,10}))?[ \t|]*$", re.MULTILINE)
_TRANSACTION = re.compile(
    r"^---TRANSACTION \(?(?P<id>\w+(?: \d+)?)\)?, ACTIVE (?P<prepared>\(PREPARED\) )?(?P<age>\d{1,10}) sec.*\n"
    r"(?:mysql tables in use .*\n)?"
    r"(?P<doing>LOCK WAIT |ROLLING BACK |COMMITTING )?"
    r"(?:(?P<locks>\d{1,20}) lock struct\(s\), heap size \d+, (?P<rows>\d{1,20}) row lock\(s\))?"
    r"(?:, (?:holds [a-z ]+|undo log entries (?P<changes>\d{1,20})))*\n?"
    r"(?:(?:MySQL|MariaDB) thread id (?P<session>\d{1,20}),)?",
    re.MULTILINE,
)
_WAITED = re.compile(r"^------- TRX HAS BEEN WAITING (\d{1,20}) (SEC|us|ns) ", re.MULTILINE)
_WANTED = re.compile(
    r"^------- TRX HAS BEEN WAITING .*\n(?:RECORD LOCKS .*? index (?P<index>.{1,200}?) of|TABLE LOCK) "
    r"table (?P<table>`.{1,300}?`\.`.{1,300}?`)(?: /\*.*?\*/)? trx id (?P<mode>.*)",
    re.MULTILINE,
)
_MOST_WANTED = 200
_PER_SECOND = {"SEC": 1, "us": 10**6, "ns": 10**9}


def parse_transactions(status: str) -> tuple[tuple[Transaction, ...], bool]:
    """Also whether the list may lack some. A user's query in the text can add a false one, but hides none."""
    transactions = []
    for entry, end in _entries(status):
        waited_s = None
        if entry["doing"] == "LOCK WAIT ":
            waited = _WAITED.search(status, entry.end(), end)
            waited_s = int(waited[1]) // _PER_SECOND[waited[2]] if waited else 0
        state = ROLLING_BACK if entry["doing"] == "ROLLING BACK " else PREPARED if entry["prepared"] else ACTIVE
        session, age_s, rows, locks, changes = (
            int(entry[name] or 0) for name in ("session", "age", "rows", "locks", "changes")
        )
        transactions.append(Transaction(entry["id"], session, age_s, waited_s, rows, locks, state, changes))
    return tuple(transactions), "truncated..." in status or "LIST OF TRANSACTIONS" not in status


def parse_wanted_rows(status: str) -> tuple[WantedRow, ...]:
    found = ((entry, _WANTED.search(status, entry.end(), end)) for entry, end in _entries(status))
    return tuple(
        WantedRow(
            int(entry["session"]),
            wanted["table"].replace("`", ""),
            wanted["index"] and wanted["index"].strip("`"),
            "insert intention" in wanted["mode"],
            "AUTO-INC" in wanted["mode"],
        )
        for entry, wanted in found
        if wanted and entry["session"]
    )[:_MOST_WANTED]


def _entries(status: str) -> list[tuple[re.Match[str], int]]:
    """Each transaction's first lines, and where its text ends."""
    found = list(_TRANSACTION.finditer(status))
    return list(zip(found, [*(later.start() for later in found[1:]), len(status)], strict=False))


def parse_log_section(status: str) -> LogSection | None:
    """The text quotes users' queries, which can imitate a section. The real one comes after them all."""
    headings = list(_HEADING.finditer(status))
    section = _NEXT_HEADING.split(status[headings[-1].end() :], maxsplit=1)[0] if headings else status
    figures = {
        " ".join(name.split()): (int(first) << 32) + int(second) if second else int(first)
        for name, first, second in _FIGURE.findall(section)
    }
    if "Log sequence number" not in figures or "Last checkpoint at" not in figures:
        return None
    return LogSection(
        figures["Log sequence number"],
        figures["Last checkpoint at"],
        figures.get("Pages flushed up to"),
        figures.get("Max checkpoint age"),
        figures.get("Log capacity used") or figures.get("Log capacity"),
        _family(section, figures),
    )


def _family(section: str, figures: dict[str, int]) -> str:
    if "Log capacity" in figures or "Log minimum file id" in section:
        return RESIZABLE
    if "Log buffer assigned up to" in figures or "Modified age no less than" in figures:
        return MYSQL_8
    is_bare = "Pages flushed up to" in figures and "log i/o's done" not in section and len(figures) == 4
    return MARIADB if is_bare else CLASSIC
