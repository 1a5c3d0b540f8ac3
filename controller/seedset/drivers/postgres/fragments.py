"""Pieces of SQL about a table whose alias is `t`. Values are bound as one JSON list for each column."""

from collections.abc import Sequence
from functools import lru_cache
from typing import cast

from seedset.driver_api import Kind, Match, Names, Table, qualified, quote
from seedset.drivers.postgres.catalog import PostgresColumn, PostgresTable
from seedset.drivers.postgres.session import json_list

_ASSUMED_ROWS = 100
"""What the planner takes a JSON list to hold. For so many keys it would sooner scan a table of thousands of rows."""


def column_of(table: Table, name: str) -> PostgresColumn:
    """Return a column of a table that this driver described."""
    return cast("PostgresColumn", table.columns[name])


@lru_cache(maxsize=64)
def texts(table: Table, names: Names) -> str:
    """Return a select list that gives the canonical text of each column."""
    # The table may be one that was described before a column was dropped: the server then says so.
    values = ((name in table.columns and column_of(table, name).expression) or f"t.{quote(name)}" for name in names)
    return ", ".join(f"{value}::text" for value in values)


@lru_cache(maxsize=64)
def unnested(table: Table, names: Names) -> tuple[str, Sequence[str]]:
    """Return a FROM item over the parameters that `json_columns` makes, and its columns, each cast to its type."""
    numbers = range(1, len(names) + 1)
    lists = ", ".join(f"json_array_elements_text(${n})" for n in numbers)
    source = f"ROWS FROM ({lists}) WITH ORDINALITY v ({', '.join(f'v{n}' for n in numbers)}, place)"
    return source, [f"v.v{n}::{column_of(table, name).cast}" for n, name in enumerate(names, 1)]


@lru_cache(maxsize=64)
def assigning(table: Table, columns: Names, by: Names) -> str:
    """Return an UPDATE from its SET on. Its parameters are the new values of `columns`, then the values of `by`."""
    source, typed = unnested(table, columns + by)
    assignments = ", ".join(f"{quote(name)} = {value}" for name, value in zip(columns, typed, strict=False))
    return f"SET {assignments} FROM {source} WHERE {found_by(table, by, typed[len(columns) :])}"


def found_by(table: Table, names: Names, values: Sequence[str]) -> str:
    """Return the condition that joins each row of `unnested` to the table's row with these values.

    The planner can neither hash nor merge on ANY. So it looks the rows up in the index, one by one and in their order.
    """
    is_indexed = table.refuses_duplicates(names) and not cast("PostgresTable", table).has_heirs
    return " AND ".join(
        f"t.{quote(name)} = "
        + (f"ANY (ARRAY[{value}])" if is_indexed and table.columns[name].kind is not Kind.ARRAY else value)
        for name, value in zip(names, values, strict=True)
    )


def matching(table: Table, match: Match) -> tuple[str, list[str]]:
    """Return the condition that finds the rows of a match, and its parameters.

    A column with the same value in all keys, such as a tenant's, is compared with that value, so that an index on it
    alone can be used.
    """
    if not match.keys:
        return "false", []
    values = match.by_column
    fixed = {name: column[0] for name, column in values.items() if column.count(column[0]) == len(column)}
    varying = tuple(name for name in match.by if name not in fixed)
    condition = _condition(table, varying, tuple(fixed), match.nulls, min(len(match.keys), _ASSUMED_ROWS))
    return condition, [*(json_list(values[name]) for name in varying), *fixed.values()]


@lru_cache(maxsize=64)
def _condition(table: Table, varying: Names, fixed: Names, nulls: Names, keys: int) -> str:
    conditions = [f"{column} IS NULL" for column in qualified("t", nulls)]
    if varying:
        source, typed = unnested(table, varying)
        # The server may drop repeats by the list's collation, and then find a row once for each spelling of its key.
        collations = (column_of(table, name).collation for name in varying)
        typed = [f"{value} COLLATE {own}" if own else value for value, own in zip(typed, collations, strict=True)]
        limit = f" LIMIT {keys}" * (keys < _ASSUMED_ROWS)
        conditions.append(f"({', '.join(qualified('t', varying))}) IN (SELECT {', '.join(typed)} FROM {source}{limit})")
    for number, name in enumerate(fixed, len(varying) + 1):
        conditions.append(f"t.{quote(name)} = ${number}::text::{column_of(table, name).cast}")
    return " AND ".join(conditions) or "true"
