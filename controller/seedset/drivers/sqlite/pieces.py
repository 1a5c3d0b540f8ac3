"""Reads that let go of the file soon. Without a WAL, every writer waits for as long as any cursor is open."""

import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any

ROWS = 500

Piece = list[tuple[Any, ...]]


def readers_stop_writers(db: sqlite3.Connection) -> bool:
    """Inside a transaction the lock is held anyway."""
    return not db.in_transaction and db.execute("PRAGMA journal_mode").fetchall() != [("wal",)]


def by_cursor(db: sqlite3.Connection, query: str) -> Iterator[Piece]:
    cursor = db.execute(query)
    while rows := cursor.fetchmany(ROWS):
        yield rows


def along_index(
    db: sqlite3.Connection,
    columns: Sequence[str],
    source: str,
    unique: Sequence[str],
    *,
    condition: str = "true",
    parameters: Sequence[object] = (),
    size: int = ROWS,
) -> Iterator[Piece]:
    """A query for each piece, of the rows with no NULL in `unique`. Each key is read once, but not all at one time."""
    key, width = ", ".join(unique), len(columns)
    wanted = " AND ".join([condition, *(f"{part} IS NOT NULL" for part in unique)])
    query = f"SELECT {', '.join(columns)}, {key} FROM {source} WHERE {wanted}"
    order = f"ORDER BY {key} LIMIT {size}"
    rows = db.execute(f"{query} {order}", parameters).fetchall()
    while rows:
        yield [row[:width] for row in rows]
        onward = f"{query} AND ({key}) > ({', '.join('?' * len(unique))}) {order}"
        rows = db.execute(onward, [*parameters, *rows[-1][width:]]).fetchall() if len(rows) == size else []


def from_a_copy(db: sqlite3.Connection, columns: Sequence[str], source: str, name: str) -> Iterator[Piece]:
    """SQLite copies rows much faster than Python takes them."""
    # The + leaves the copy's columns without a type, so no value is converted.
    db.execute(f"CREATE TABLE temp.{name} AS SELECT {', '.join(f'+{column}' for column in columns)} FROM {source}")
    yield from by_cursor(db, f"SELECT * FROM temp.{name}")
    db.execute(f"DELETE FROM temp.{name}")
