"""One text for all statements that differ only in literals, list lengths, case and spacing."""

import re
from functools import lru_cache

from ..masking import masked

LONGEST_READ, _LONGEST_KEPT = 16384, 1000
COLUMNS_LEFT_OUT = "…"
_KEPT_COLUMNS, _LONGEST_BARE_SELECT, _NEARLY = 200, 400, 84

_UPPER = frozenset(
    """ADD ALL ALTER ANALYZE AND AS ASC AVG BEGIN BENCHMARK BETWEEN BY CALL CASE CAST COALESCE COLUMN COMMIT CONCAT
    COUNT CREATE CROSS DATABASE DEFAULT DELETE DESC DISTINCT DO DROP DUAL DUPLICATE ELSE END ENGINE EXECUTE EXISTS
    EXPLAIN FLUSH FOR FORCE FROM FULL GET_LOCK GLOBAL GROUP HAVING IF IFNULL IGNORE IN INDEX INFILE INNER INSERT
    INTERVAL INTO IS JOIN KEY KILL LEFT LENGTH LIKE LIMIT LOAD LOCK LOCKED MAX MD5 MIN MODE NOT NOW NOWAIT NULL OFFSET
    ON OPTIMIZE OR ORDER OUTER OVER PARTITION PREPARE RAND READ REGEXP RENAME REPLACE RIGHT ROLLBACK ROW SAVEPOINT
    SELECT SESSION SET SHARE SHOW SKIP SLEEP START STRAIGHT_JOIN SUM TABLE TABLES THEN TO TRANSACTION TRUNCATE UNION
    UNLOCK UPDATE USE USING VALUE VALUES WHEN WHERE WITH WRITE XA XOR""".split()  # noqa: SIM905
)
# Before a parenthesis, these are not the name of a function or table.
_CLAUSES = "AND|AS|BY|EXISTS|FROM|IN|INDEX|JOIN|NOT|ON|OR|OVER|SELECT|THEN|UNION|USING|VALUES?|WHEN|WHERE|ALL|ELSE"
_NOISE = re.compile(r"/\* \*/|/\*M?!\d*|\*/|;\s*\Z")
# A long list of plain literals is most of a large statement, and one match is far quicker than masking each.
_PLAIN_LIST = re.compile(r"(?<=[(,])\s*-?\d+(?:\s*,\s*-?\d+){3,}(?=\s*[,)]|\Z)")
_NUMBER = re.compile(r"(?<![\w$!`])\d+\b")
_TOKEN = re.compile(r"`[^`]*`?|@[\w$.@?]*|[\w$]+|\.\.\.|<=>|[<>!:]=|<>|->>?|<<|>>|\|\||&&|\S")
_NESTING = re.compile(r"`[^`]*`|[()]| FROM ")
_PLAIN_NAME = re.compile(r"[^\W\d][\w$]*")
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<![\w$`])(?:_(?:utf|latin|binary|ascii)\w*|[xbn]|\( _charset \)) \?|\? (?=\?)", "?"),
        (r"(?<![\w$`] )\. \?|(?<=[A-Z] )\. \?|\? \.(?![.\w])(?! [a-z`])", "?"),
        (r"\?+|\b(?:true|false)\b|(?<!IS )(?<!NOT )\bNULL\b", "?"),
        (r"(?<![\w$`?)] )[-+] \?|(?<=[A-Z] )[-+] \?", "?"),
        (r"name_const \( \? , [^()]*\)", "?"),  # What MariaDB puts for a procedure's variable.
        (r"\?(?: , (?:\?|\.\.\.))+(?: ,\Z)?", "? , ..."),
        (r"\( \? , \.\.\.(?: \)|\Z)", "( ... )"),
        (r"(?<=IN )\( \?(?: \)|(?: ,)?\Z)", "( ... )"),
        (r"\b(VALUES?|IN \() \( \? \)", r"\1 ( ... )"),
        (r"(?<=\))( , (?:ROW )?\( (?:\?|\.\.\.) \))+(?: ,(?: \((?: \?(?: ,)?)?)?\Z)?", ""),
        (r"(\( (?:[^()]|\([^()]*\))+\))(?: , \1)+(?: ,(?: \((?:[^()]|\([^()]*\))*(?:\([^()]*)?)?\Z)?", r"\1"),
        (r" (?=[,.;)](?!\.))|(?<=\() |(?<=[^.]\.) ", ""),
        (rf"\b(?!(?:{_CLAUSES}) )([\w$]+) \(", r"\1("),
    )
]
_TAKES_ROW_LOCKS = re.compile(r"(?:UPDATE|DELETE|INSERT|REPLACE|LOAD)\b|.* (?:FOR UPDATE|FOR SHARE|IN SHARE MODE)\b")


def normalised(sql: str) -> str:
    """It also takes a text that was cut short, and the server's own digest text."""
    # Only the digits differ between most calls of one statement, and they can hide nothing from the masking.
    return _normalised(_NUMBER.sub("0", _PLAIN_LIST.sub("0,0", sql[:LONGEST_READ])))


@lru_cache(maxsize=256)
def _normalised(sql: str) -> str:
    text = " ".join(map(_word, _TOKEN.findall(_NOISE.sub(" ", masked(sql).replace("?...", "? …")))))
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    text = text.replace("…", "...")
    return _shortened(text)


def normalised_digest(text: str, most_bytes: int = 1024) -> str:
    """The server cuts a digest's text near `most_bytes`, and MySQL 8 does not mark that."""
    statement = normalised(text)
    return f"{statement} ..." if len(text) >= most_bytes - _NEARLY and not may_be_several(statement) else statement


def may_be_several(statement: str) -> bool:
    """Whether its end is missing, so that it stands for all statements which begin so."""
    return statement.endswith("...")


def is_beginning_of(statement: str, whole: str) -> bool:
    """Whether one that may be cut short can stand for a whole one. Either may lack most of its columns."""
    if not may_be_several(statement):
        return statement == whole
    known = statement.removesuffix("...").rstrip().rpartition(" ")[0]  # Its last word may be a part of one.
    own_end, end = end_of_columns(known), end_of_columns(whole)
    if own_end > 0 and end > 0 and not whole[end:].startswith(known[own_end:]):
        return False
    kept = whole.partition(COLUMNS_LEFT_OUT)[0]
    return kept.startswith(known) or (kept != whole and known.startswith(kept))


def end_of_columns(statement: str) -> int:
    """Where a SELECT's own FROM is, and not that of a subquery. -1 if it has none, and 0 for other statements."""
    if not statement.startswith("SELECT "):
        return 0
    depth = 0
    for mark in _NESTING.finditer(statement):
        depth += {"(": 1, ")": -1}.get(mark[0], 0)
        if mark[0] == " FROM " and not depth:
            return mark.start()
    return -1


def _shortened(text: str) -> str:
    """An ORM's list of columns gives way first: its statements differ after that.

    A list that has no end was cut by the server, at a place that depends on where the text was read.
    """
    end = end_of_columns(text)
    head = text[: text.rfind(", ", 0, _KEPT_COLUMNS) + 2]
    if end < 0 and len(text) > _LONGEST_BARE_SELECT and ", " in head:
        return f"{head}..."
    if len(text) > _LONGEST_KEPT and end > _KEPT_COLUMNS and ", " in head:
        text = f"{head}{COLUMNS_LEFT_OUT}{text[end:]}"
    return text if len(text) <= _LONGEST_KEPT else text[:_LONGEST_KEPT] + "..."


@lru_cache(maxsize=4096)
def _word(token: str) -> str:
    if token[0] == "`" and _PLAIN_NAME.fullmatch(token, 1, len(token) - 1):
        token = token[1:-1]
    return token.upper() if token.upper() in _UPPER else "!=" if token == "<>" else token.lower()


@lru_cache(maxsize=1024)
def takes_row_locks(statement: str) -> bool:
    return _TAKES_ROW_LOCKS.match(statement) is not None


_COUNTERS = {
    "SELECT": ("com_select",),
    "WITH": ("com_select",),
    "INSERT": ("com_insert", "com_insert_select"),
    "UPDATE": ("com_update", "com_update_multi"),
    "DELETE": ("com_delete", "com_delete_multi"),
    "REPLACE": ("com_replace",),
    "COMMIT": ("com_commit",),
}
KINDS = tuple(dict.fromkeys(_COUNTERS.values()))
STATEMENT_COUNTERS = tuple(name for names in KINDS for name in names)
_NAME = r"(?:`[^`]+`|[^\W\d][\w$]*)"
_TABLE = re.compile(rf"(?![A-Z_]+\b)({_NAME})(?:\.({_NAME}))?")
_ALIAS = rf"(?: AS {_NAME}| (?![A-Z_]+\b){_NAME})?(?: (?:FORCE|USE|IGNORE) (?:INDEX|KEY) ?\([^()]*\))?"
_TABLES = re.compile(
    r"(?:^UPDATE|\bFROM|JOIN|^(?:INSERT|REPLACE|LOAD)\b.*? INTO|\bTABLES?|^TRUNCATE)"
    rf"(?: (?:IGNORE|TABLE|low_priority|IF|NOT|EXISTS))* \(*(?P<list>{_TABLE.pattern}(?:{_ALIAS}, {_TABLE.pattern})*)"
)
_NOT_A_TABLE = re.compile(r"\b(?:extract|trim|substring|substr)\([^()]*? FROM ")
_LISTED = re.compile(rf"(?:^|, ){_TABLE.pattern}{_ALIAS}")


def counters_of(statement: str) -> tuple[str, ...]:
    """The status variables that count statements of its kind."""
    return _COUNTERS.get(statement[:8].lstrip("(").partition(" ")[0], ())


@lru_cache(maxsize=1024)
def tables_of(statement: str, schema: str | None) -> tuple[str, ...]:
    """As far as a glance at a normalised statement tells, in lower case and each with its schema."""
    lists = (found["list"] for found in _TABLES.finditer(_NOT_A_TABLE.sub("(", statement)))
    pairs = (pair for listed in lists for pair in _LISTED.findall(listed))
    names = ((first, second) if second else (schema, first) for first, second in pairs)
    return tuple(dict.fromkeys(".".join(filter(None, name)).replace("`", "") for name in names))
