"""A table's columns, indexes and size, and how they have changed."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from msgspec import Struct
from msgspec.structs import replace

from ..streams import Observation
from ..text import row_count, size

PRIMARY = "PRIMARY"
SYSTEM_SCHEMAS = ("information_schema", "performance_schema", "sys")
ADDED, DROPPED, STATISTICS, OTHER_CHANGE, PLAN = "added", "dropped", "statistics", "other", "plan"
"""The kinds of change."""

SCHEMA_CHANGES = ("com_alter_table", "com_create_index", "com_drop_index", "com_rename_table", "com_analyze")
"""The status variables that count the statements which change a definition."""

_NUMERIC = ("tinyint", "smallint", "mediumint", "int", "bigint", "decimal", "float", "double")
_FAR, _LEAST_ROWS = 10, 1000


class Column(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    name: str
    type: str
    """As it is declared, but without the values of an ENUM or a SET."""
    collation: str | None = None
    most_bytes: int | None = None
    """Of a string."""
    has_zero_date: bool = False
    """As its default, or in a part of that."""

    @property
    def base_type(self) -> str:
        return self.type.partition("(")[0].partition(" ")[0]

    @property
    def is_numeric(self) -> bool:
        return self.base_type in _NUMERIC

    @property
    def is_string(self) -> bool:
        return self.base_type.endswith(("char", "text", "binary", "blob"))

    def __str__(self) -> str:
        return " ".join(filter(None, (self.name, self.type, self.collation)))


class IndexPart(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    column: str | None
    """None for an expression."""
    cardinality: int | None = None
    """The distinct values of the index up to here, by the server's statistics."""
    prefix: int | None = None
    is_descending: bool = False

    def __str__(self) -> str:
        return f"{self.column or 'an expression'}{f'({self.prefix})' * bool(self.prefix)}{' DESC' * self.is_descending}"


class Index(Struct, frozen=True, array_like=True, omit_defaults=True):
    name: str
    parts: tuple[IndexPart, ...]
    is_unique: bool = False
    is_hidden: bool = False
    """INVISIBLE on MySQL, and IGNORED on MariaDB."""
    kind: str = "BTREE"

    @property
    def columns(self) -> tuple[str, ...]:
        """In lower case."""
        return tuple((part.column or "").lower() for part in self.parts)

    @property
    def is_ordered(self) -> bool:
        """A FULLTEXT or a SPATIAL one is not, and serves no comparison."""
        return self.kind not in ("FULLTEXT", "SPATIAL", "VECTOR")

    @property
    def listed(self) -> str:
        return f"({', '.join(map(str, self.parts))})"


class Table(Observation, frozen=True, cache_hash=True):
    stream: ClassVar[str] = "tables"
    stale_s: ClassVar[float] = 1800.0
    most_queued: ClassVar[int] = 40

    time: float
    schema: str
    name: str
    engine: str | None = None
    """None for a view."""
    rows: int = 0
    """By the server's statistics."""
    data_bytes: int = 0
    index_bytes: int = 0
    columns: tuple[Column, ...] = ()
    indexes: tuple[Index, ...] = ()

    @property
    def full_name(self) -> str:
        return f"{self.schema}.{self.name}"

    @property
    def extent(self) -> str:
        return f"about {row_count(self.rows)} rows, {size(self.data_bytes + self.index_bytes)}"

    @property
    def is_innodb(self) -> bool:
        return self.engine == "InnoDB"

    def distinct(self, column: str) -> int | None:
        """How many values a column has, if an index begins with it."""
        firsts = [index for index in self.indexes if index.is_ordered and index.columns[0] == column]
        counts = (self.rows if i.is_unique and len(i.parts) == 1 else i.parts[0].cardinality or 0 for i in firsts)
        return max(counts, default=0) or None

    def with_indexes(self, indexes: Sequence[Index]) -> "Table":
        return replace(self, indexes=tuple(indexes))

    def column(self, name: str) -> Column | None:
        return next((column for column in self.columns if column.name.lower() == name), None)


class SchemaChange(Struct, frozen=True):
    time: float
    """When dbtop first saw it."""
    subject: str
    """A table's full name, or the statement whose plan has changed."""
    kind: str
    text: str
    index: Index | None = None
    detail: str = ""
    """What a plan reads, and what it read."""

    def __str__(self) -> str:
        return self.text


def changes_between(old: Table, new: Table) -> Iterator[SchemaChange]:
    def change(text: str, kind: str = OTHER_CHANGE, index: Index | None = None) -> SchemaChange:
        return SchemaChange(new.time, new.full_name, kind, text, index)

    table = new.full_name
    before, after = ({(index.name, index.listed): index for index in each.indexes} for each in (old, new))
    for key, index in (before | after).items():
        named = f"index {index.name} {index.listed} of {table}"
        if key not in after:
            yield change(f"{named} was dropped", DROPPED, index)
        elif key not in before:
            yield change(f"{named} was added", ADDED, index)
        elif index.is_hidden != before[key].is_hidden:
            yield change(f"{named} was made {'invisible' if index.is_hidden else 'visible'}")
        elif min(old.rows, new.rows) >= _LEAST_ROWS:
            was, now = (each[key].parts[-1].cardinality for each in (before, after))
            # Statistics that only keep up with the table's growth change no plan.
            if was and now and not 1 / _FAR < (now / new.rows) / (was / old.rows) < _FAR:
                yield change(f"the cardinality of {named} went from {was} to {now}", STATISTICS, index)
    was_declared, declared = ({column.name: column for column in each.columns} for each in (old, new))
    for name, column in (was_declared | declared).items():
        if name not in declared or name not in was_declared:
            yield change(f"column {name} of {table} was {'added' if name in declared else 'dropped'}")
        elif str(column) != str(was_declared[name]):
            yield change(f"column {was_declared[name]} of {table} became {column}")
    if old.engine != new.engine:
        yield change(f"{table} was moved from {old.engine} to {new.engine}")
