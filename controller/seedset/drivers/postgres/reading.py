"""Reads a table's rows. Those of a match are looked up, unless they are so many of its rows that a scan is quicker."""

from collections.abc import Callable, Iterable
from functools import partial

from seedset.driver_api import (
    SCAN_FROM_KEYS,
    SCAN_UP_TO_ROWS_PER_KEY,
    Match,
    Names,
    RowsCheck,
    Table,
    TableName,
    Values,
    keep_matching,
    require_rows,
    scanned_columns,
)
from seedset.drivers.postgres.fragments import matching, texts
from seedset.drivers.postgres.session import CHUNK_ROWS, Session

_WORTH_A_SCAN = 20
"""For so many keys, a small table is read whole sooner than a lookup is planned."""

LaterRows = Callable[[], Iterable[Values]]


class Reader:
    """The reads of one connection. `in_sql` gives a table's name as a statement spells it."""

    def __init__(self, session: Session, in_sql: Callable[[TableName], str]) -> None:
        self._session, self._in_sql = session, in_sql
        self._small_tables: dict[str, tuple[int, Callable[[], list[Values]]]] = {}
        """Those that this attempt has read, by query, each with the most rows that it asked for."""

    def end(self) -> None:
        """Forget the rows that the attempt has read."""
        self._small_tables = {}

    def scan(self, table: Table, columns: Names) -> Iterable[Values]:
        """Stream every row."""
        name = self._in_sql(table.name)
        return self._session.stream(f"SELECT {texts(table, columns)} FROM {name} t", on=[name])

    def read_later(self, table: Table, columns: Names, match: Match, *, is_shared: bool) -> LaterRows:
        """Return a call that gives the rows of a match. A query for few rows is queued at once.

        A table that `is_shared` by the tenants of a column is never taken to be small.
        """
        if _WORTH_A_SCAN <= len(match.keys) <= CHUNK_ROWS and not is_shared and table.matches_exactly(match.by):
            return self._among_all_rows(table, columns, match)
        if not are_few(table, match):
            return partial(self._many_rows, table, columns, match)
        name = self._in_sql(table.name)
        return self._session.rows_later(*_lookup(name, table, columns, match), on=[name])

    def look_up(self, table: Table, columns: Names, match: Match, lock: str = "") -> Iterable[Values]:
        """Return the rows of a match, as the server finds them. `lock` is a clause such as `FOR UPDATE`."""
        name, fetch = self._in_sql(table.name), self._session.rows if are_few(table, match) else self._session.stream
        return fetch(*_lookup(name, table, columns, match, lock), on=[name])

    def queue_check(self, check: RowsCheck, lock: str) -> None:
        """Have a check made with the next statement, which raises `StaleError` if the rows have changed."""
        name = self._in_sql(check.table.name)
        lookup = _lookup(name, check.table, check.columns, check.match, lock)
        self._session.queue(*lookup, on=[name], then=partial(require_rows, check))

    def is_larger(self, table: TableName, rows: int) -> bool:
        """Tell whether a table has more than so many rows, without reading the rest."""
        name = self._in_sql(table)
        return bool(self._session.run(f"SELECT FROM {name} OFFSET {rows} LIMIT 1", on=[name]))

    def matches_more(self, table: Table, match: Match, rows: int) -> bool:
        """Tell whether more than so many rows match, without reading the rest."""
        name, (condition, bound) = self._in_sql(table.name), matching(table, match)
        query = f"SELECT FROM {name} t WHERE {condition} OFFSET {rows} LIMIT 1"
        return bool(self._session.run(query, *bound, on=[name]))

    def _many_rows(self, table: Table, columns: Names, match: Match) -> Iterable[Values]:
        may_scan = len(match.keys) >= SCAN_FROM_KEYS and table.matches_exactly(match.by)
        if may_scan and not self.is_larger(table.name, len(match.keys) * SCAN_UP_TO_ROWS_PER_KEY):
            return keep_matching(self.scan(table, scanned_columns(columns, match)), columns, match)
        return self.look_up(table, columns, match)

    def _among_all_rows(self, table: Table, columns: Names, match: Match) -> LaterRows:
        """Read the whole table if it has not many more rows than the match has keys, and else look them up."""
        name, most = self._in_sql(table.name), len(match.keys) * SCAN_UP_TO_ROWS_PER_KEY
        query = f"SELECT {texts(table, scanned_columns(columns, match))} FROM {name} t"
        if self._session.writing or query not in self._small_tables:
            self._small_tables[query] = most, self._session.rows_later(f"{query} LIMIT {most + 1}", on=[name])
        most, rows = self._small_tables[query]
        return lambda: (
            keep_matching(rows(), columns, match) if len(rows()) <= most else self.look_up(table, columns, match)
        )


def are_few(table: Table, match: Match) -> bool:
    """Tell whether a match is sure to find so few rows that they come quicker all at once than streamed."""
    return len(match.keys) <= CHUNK_ROWS and table.refuses_duplicates(match.by)


def _lookup(name: str, table: Table, columns: Names, match: Match, lock: str = "") -> tuple[str, ...]:
    """Return the query for a match, and then its parameters."""
    condition, bound = matching(table, match)
    return f"SELECT {texts(table, columns)} FROM {name} t WHERE {condition} {lock}", *bound
