"""Sequences: moving them past explicit ids, and finding those that no column owns."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import cast

from seedset.driver_api import Insert, Kind, Reason, SeedSetError, Table, TableName, Update, Values, quote
from seedset.drivers.postgres.catalog import PostgresTable, row_ids
from seedset.drivers.postgres.fragments import column_of
from seedset.drivers.postgres.session import Session

_SHARED_BY_HIBERNATE = "hibernate_sequence"
_NAMED = """
SELECT relname, nspname, seqcycle FROM pg_class c
JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_sequence ON seqrelid = c.oid
WHERE relname = $2::name AND (nspname = $1::name OR $3 AND pg_table_is_visible(c.oid))
ORDER BY nspname = $1::name DESC LIMIT 1
"""
_UNOWNED = """
SELECT name FROM unnest($2::text[]) WITH ORDINALITY w (name, place)
JOIN pg_class c ON relname = name::name AND relkind = 'S' JOIN pg_namespace n ON n.oid = relnamespace AND nspname = $1
WHERE NOT EXISTS (
    SELECT FROM pg_depend JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
    WHERE classid = 'pg_class'::regclass AND objid = c.oid AND (attrelid, attname) <> ($3::text::regclass, $4::name))
ORDER BY place LIMIT 1
"""


class ExplicitIds:
    """The ids that one commit has written to columns with a sequence, which must then be moved past them."""

    def __init__(self, session: Session, in_sql: Callable[[TableName], str]) -> None:
        self._session, self._in_sql = session, in_sql
        self._ids: dict[TableName, list[int]] = {}

    def note(self, step: Insert | Update, rows: Sequence[Values]) -> None:
        """Remember the least and the greatest id that these rows give."""
        for position, name in enumerate(step.columns):
            if sequence := column_of(step.table, name).sequence:
                ids = [int(text) for row in rows if (text := row[position]) and text.removeprefix("-").isdecimal()]
                if ids:
                    self._ids.setdefault(sequence, []).extend((min(ids), max(ids)))

    def move(self, sequences: Iterable[TableName] | None = None) -> None:
        """Move these sequences, or all. Call it as late as can be, because a rollback does not move one back."""
        for name in list(self._ids) if sequences is None else sequences:
            if ids := self._ids.pop(name, None):
                sequence = self._in_sql(name)
                self._session.run(
                    f"""
                    SELECT setval(seqrelid, furthest) FROM pg_sequence, {sequence} s,
                        LATERAL (SELECT CASE WHEN seqincrement > 0 THEN $2::bigint ELSE $3::bigint END) f (furthest)
                    WHERE seqrelid = $1::regclass AND furthest BETWEEN seqmin AND seqmax
                        AND (furthest::numeric - s.last_value) * sign(seqincrement) >= s.is_called::integer
                    """,
                    sequence,
                    max(ids),
                    min(ids),
                )


def with_sequence(session: Session, home: str, table: Table, column: str, sequence: str) -> Table:
    """Return the table with a column filled from `SCHEMA.NAME`, or from `NAME` in its own schema or on the path."""
    other, _, name = sequence.partition(".")
    found = session.rows(_NAMED, table.name.schema or home, sequence, True) or session.rows(_NAMED, other, name, False)
    if not found:
        raise SeedSetError(Reason.SCHEMA_MISMATCH, f"{table.name}.{column}: the database has no sequence {sequence!r}")
    [(name, schema, cycles)] = found
    named = TableName(name, None if schema == home else schema)
    filled = replace(
        column_of(table, column), computed=True, default=None, sequence=named, cycles=cycles, calls_sequence=True
    )
    changed = replace(cast("PostgresTable", table), columns={**table.columns, column: filled})
    return replace(changed, row_ids=row_ids(changed))


def unowned_sequence(session: Session, schema: str, table: Table, column: str) -> str | None:
    """Return a sequence of the table's schema that is named as SQLAlchemy's and Hibernate's users name a column's."""
    described, name = table.columns[column], table.name.name
    if described.kind not in (Kind.INTEGER, Kind.DECIMAL) or described.computed or described.default is not None:
        return None
    names = [f"{name}_{column}_seq"]
    if table.primary_key == (column,):
        names += [f"{name}_seq", f"{name}_sequence", f"seq_{name}", _SHARED_BY_HIBERNATE]
    in_sql = f"{quote(schema)}.{quote(name)}"
    found: str | None = next((each for (each,) in session.rows(_UNOWNED, schema, names, in_sql, column)), None)
    if found == _SHARED_BY_HIBERNATE:  # Its name says nothing of this table, so it must at least have reached the ids.
        reached = f"""
            SELECT FROM pg_sequences WHERE schemaname = $1 AND sequencename = $2
                AND last_value + increment_by > (SELECT max({quote(column)}) FROM {in_sql})
        """
        return found if session.run(reached, schema, found) else None
    return found
