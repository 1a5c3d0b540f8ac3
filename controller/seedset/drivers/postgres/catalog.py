"""PostgreSQL's tables as its catalog describes them."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from seedset.driver_api import Column, Kind, Link, RowIds, Table, TableName, Unique, inserted_tables, negated, quote
from seedset.drivers.postgres.catalog_query import DESCRIBE
from seedset.drivers.postgres.session import Session
from seedset.drivers.postgres.types import BUILT, KINDS, type_as_part

_UNSUPPORTED = {"v": "it is a view", "m": "it is a materialized view", "f": "it is a foreign table"}
_HEADER_BYTES = 4
"""What PostgreSQL adds to a length or a scale in a type modifier."""


@dataclass(frozen=True)
class PostgresColumn(Column):
    """A column, with what the driver needs to convert, read and write its values."""

    cast: str = ""
    """The type without its length, since a cast to `varchar(3)` would cut a longer text without a word."""
    base: str = ""
    """The name of the type, or of the one that its domain is over."""
    domain: bool = False
    is_range: bool = False
    modifier: int = -1
    scale: tuple[int, int] | None = None
    """Digits before and after the point."""
    collation: str | None = None
    """Only one under which different texts can be equal."""
    sequence: TableName | None = None
    cycles: bool = False
    """The sequence starts again when it reaches its end."""
    calls_sequence: bool = False
    """No default calls the sequence, so an insert must."""
    always_identity: bool = False
    """GENERATED ALWAYS AS IDENTITY: an insert can override it, and an update cannot."""
    expression: str | None = None
    """How to read, from the row `t`, a column that only an inheriting table has."""


@dataclass(frozen=True, eq=False)
class PostgresTable(Table):
    """A table, with what decides how the driver writes to it."""

    takes_copy: bool = True
    is_partitioned: bool = False
    has_heirs: bool = False
    """Other tables inherit from it, and their rows are read and written with its own."""
    returns_ids: bool = True
    """No rule, policy or heir keeps an insert from returning an id that stands for one row."""


_LinksByTable = dict[TableName, dict[Link, None]]
_TABLE_OID = PostgresColumn("tableoid", Kind.INTEGER, "oid", generated=True, hidden=True, cast="oid")


class Catalog:
    """Describes tables on one connection. The server is asked each time, so a migration is always seen."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._first_names: Sequence[TableName] = ()
        self._ahead: Callable[[], list[Any]] | None = None
        self._last_answer: object = None
        self._last_tables: dict[TableName, Table] = {}
        self._constants: dict[str, str | None] = {}
        """The canonical text of each constant default, by its SQL."""

    def begin(self, new_home: str | None) -> None:
        """Start an attempt. In another schema the same tables are asked for first, so that query is sent ahead."""
        self._ahead = self._ask(new_home, self._first_names) if new_home and self._first_names else None

    def describe(self, home: str, names: Sequence[TableName]) -> dict[TableName, Table]:
        """Return those of the tables that exist. `home` is the target's schema."""
        ahead = self._ahead if names == self._first_names and not self._session.writing else None
        self._ahead, self._first_names = None, self._first_names or names
        found = (ahead or self._ask(home, names))()
        answer = [_relative_to(home, *row) for row in found]
        # Schemas that are alike give the same answer, and share its tables.
        if answer != self._last_answer:
            outgoing, incoming = _links([link for *_, links in answer for link in links])
            tables = (self._table(*row[:-1]) for row in answer)
            self._last_tables = {
                table.name: replace(
                    table,
                    foreign_keys=tuple(outgoing[table.name]),
                    referrers=tuple(incoming[table.name]),
                    row_ids=row_ids(table),
                )
                for table in tables
            }
            self._last_answer = answer
        return dict(self._last_tables)

    def _ask(self, home: str, names: Sequence[TableName]) -> Callable[[], list[Any]]:
        places = sorted({(name.schema or home, name.name) for name in names})
        wanted = json.dumps([{"schema": schema, "name": name} for schema, name in places], ensure_ascii=False)
        return self._session.rows_later(DESCRIBE, wanted, on=[f"{quote(each)}.{quote(name)}" for each, name in places])

    def _table(
        self,
        name: TableName,
        relation: str,
        has_rules: bool,
        has_policies: bool,
        filtered: bool,
        heirs: list[int],
        triggers: list[str],
        described_columns: list[list[Any]],
        described_uniques: str,
    ) -> PostgresTable:
        columns = self._columns(described_columns)
        uniques = [(_unique(index, *rest), primary) for index, primary, *rest in json.loads(described_uniques)]
        primary_key = next((unique.columns for unique, primary in uniques if primary), ())
        return PostgresTable(
            name,
            columns[None] | _columns_of_heirs(self._session, heirs, columns),
            primary_key,
            # A primary key does not reach into heirs, so a row of one may have the same id.
            identity=(*primary_key, _TABLE_OID.name) if primary_key and heirs else primary_key,
            uniques=tuple(unique for unique, _ in uniques),
            rewrites=has_rules or bool(triggers),
            trigger_inserts=inserted_tables(triggers),
            unsupported=_UNSUPPORTED.get(relation),
            hides_rows="row-level security" if filtered else None,
            takes_copy=not (has_rules or has_policies),
            is_partitioned=relation == "p",
            has_heirs=bool(heirs),
            returns_ids=not (has_rules or filtered or heirs),
        )

    def _columns(self, described: list[list[Any]]) -> dict[int | None, dict[str, Column]]:
        """Return the columns of a table, under None, and of its heirs, with constant defaults as canonical text."""
        columns: dict[int | None, dict[str, Column]] = defaultdict(dict)
        defaults: list[tuple[int | None, Column, str]] = []
        structure = cache(partial(type_as_part, self._session))
        for oid, type_oid, category, *facts in described:
            column, constant = _column(*facts)
            if Kind.MONEY in (column.kind, column.element) or (
                category in BUILT and column.element in (None, Kind.OTHER)
            ):
                whole = structure(type_oid)
                element = whole.parts[0].kind if whole.kind is Kind.ARRAY else None
                column = replace(column, kind=whole.kind, element=element, structure=whole)
            columns[oid][column.name] = column
            if constant:
                defaults.append((oid, column, f"({constant})::{column.type}::text"))
        if unknown := [sql for *_, sql in defaults if sql not in self._constants]:
            [(texts,)] = self._session.rows(f"SELECT ARRAY[{', '.join(unknown)}]")
            self._constants.update(zip(unknown, texts, strict=True))
        for oid, plain, sql in defaults:
            columns[oid][plain.name] = replace(plain, default=self._constants[sql])
        return columns


def _relative_to(home: str, schema: str, name: str, *facts: Any) -> tuple[Any, ...]:
    """Return a row of `DESCRIBE` with its columns and links parsed, and with no name that has the home schema in it."""
    *rest, columns, uniques, links = facts
    columns = [[*column, sequence and _named(home, *sequence)] for *column, sequence in json.loads(columns)]
    links = [
        [link, _named(home, *child), _named(home, *parent), *more] for link, child, parent, *more in json.loads(links)
    ]
    return _named(home, schema, name), *rest, columns, uniques, links


def _named(home: str, schema: str, table: str) -> TableName:
    return TableName(table, None if schema == home else schema)


def _unique(
    name: str,
    deferrable: bool,
    nulls_distinct: bool,
    plain: list[str],
    computed: list[str],
    in_predicate: list[str],
    predicate: str,
) -> Unique:
    indexed, condition = tuple(dict.fromkeys(plain + computed)), tuple(in_predicate)
    return Unique(name, indexed, condition, bool(computed), deferrable, nulls_distinct, negated(condition, predicate))


def _links(described: list[list[Any]]) -> tuple[_LinksByTable, _LinksByTable]:
    """Return the foreign keys from each table, and those to it."""
    outgoing: _LinksByTable = defaultdict(dict)
    incoming: _LinksByTable = defaultdict(dict)
    for name, child, parent, pointing, pointed, cascades, deferrable, own_child, own_parent in sorted(
        described, key=lambda link: (str(link[1]), link[0])
    ):
        link = Link(name, child, tuple(pointing), parent, tuple(pointed), True, cascades, deferrable)
        # A foreign key is repeated for each partition of either end. Each table needs only one of those.
        if own_child:
            outgoing[child][link] = None
        if own_parent:
            incoming[parent][link] = None
    return outgoing, incoming


def row_ids(table: PostgresTable) -> RowIds:
    """Return whether the table's primary key can be given to another row after a delete."""
    if len(table.primary_key) != 1 or not table.returns_ids:
        return RowIds.UNKNOWN
    column = table.columns[table.primary_key[0]]
    assert isinstance(column, PostgresColumn)
    is_fresh = column.kind is Kind.UUID or (column.sequence and not column.cycles)
    return RowIds.NEVER_REUSED if is_fresh else RowIds.REUSED


def _columns_of_heirs(
    session: Session, heirs: list[int], columns: Mapping[int | None, Mapping[str, Column]]
) -> dict[str, Column]:
    """Return the columns that inheriting tables add, as hidden ones of the parent, since a delete would lose them."""
    if not heirs:
        return {}
    added: dict[str, Column] = {_TABLE_OID.name: _TABLE_OID}
    for oid, heir in session.rows("SELECT oid, oid::regclass::text FROM unnest($1::oid[]) oid ORDER BY 2", heirs):
        for own in (column for name, column in columns[oid].items() if name not in columns[None]):
            name = f"{heir}.{own.name}"
            value = f"(SELECT h.{quote(own.name)} FROM ONLY {heir} h WHERE t.tableoid = {oid} AND h.ctid = t.ctid)"
            added[name] = PostgresColumn(
                name, own.kind, own.type, True, own.default, own.computed, own.generated, hidden=True, expression=value
            )
    return added


def _column(
    name: str,
    declared: str,
    cast: str,
    base: str,
    category: str,
    element: str | None,
    domain: bool,
    modifier: int,
    required: bool,
    identity: str,
    generated: bool,
    default: str | None,
    varies: bool | None,
    collation: str | None,
    cycles: bool | None,
    sequence: TableName | None,
) -> tuple[PostgresColumn, str | None]:
    """The column, and its default as SQL if that is a constant."""
    scale = None
    if base == "numeric" and modifier >= 0:
        digits, after = divmod(modifier - _HEADER_BYTES, 2**16)
        scale = (digits - after, after)
    equal_in_other_spellings = base in ("citext", "interval", "jsonb") or (base == "numeric" and scale is None)
    column = PostgresColumn(
        name,
        Kind.ARRAY if element else KINDS.get(base, Kind.OTHER),
        declared,
        nullable=not required,
        computed=bool(identity or varies),
        generated=generated,
        exact=not (collation or equal_in_other_spellings),
        element=KINDS.get(element, Kind.OTHER) if element else None,
        length=modifier - _HEADER_BYTES if base in ("varchar", "bpchar") and modifier >= 0 else None,
        utc_mark="+00" if base == "timestamptz" else "",
        cast=cast,
        base=base,
        domain=domain,
        is_range=category == "R",
        modifier=modifier,
        scale=scale,
        collation=collation,
        sequence=sequence,
        cycles=bool(cycles),
        always_identity=identity == "a",
    )
    return column, None if column.computed or column.generated else default
