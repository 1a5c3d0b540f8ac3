"""Builds a table's seed rows from its sources: converted, overlaid, and with every gap filled.

The work goes column by column, so that most of it runs inside `map` and `dict` rather than a loop over rows.
"""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import repeat
from typing import Any

from seedset.driver_api.contract import Driver
from seedset.driver_api.digests import rows_digest
from seedset.driver_api.schema import MISSING, Key
from seedset.engine.load.cells import CellConverter
from seedset.engine.load.keys import folded
from seedset.merge.model import NULL_KEY, UNSET, Row
from seedset.rows import Cell, Gap, SourceRows

Columns = list[list[Cell]]
"""The cells of each managed column, in the order of `BoundTable.columns`."""


class SeedRows:
    """One table's rows as the seed has them, and the source and line that each came from."""

    def __init__(self, driver: Driver, converter: CellConverter) -> None:
        self.table, self.converter = converter.table, converter
        self.rows: list[Row] = []
        self.old_keys: dict[Row, list[Key]] = {}
        """What rows list in `_renamedFrom`."""
        self._driver = driver
        self._kept: Sequence[int] = ()
        """For each row, its index among all that the sources gave, some of which an overlay may have deleted."""
        self._hints: dict[int, list[Key]] = {}
        """`old_keys`, by the same index."""
        self._starts: list[int] = []
        self._origins: list[tuple[str, Sequence[int]]] = []

    def load(self, sources: Sequence[SourceRows]) -> None:
        """Convert the sources and make the rows."""
        table, filled = self.table, self.columns(sources)
        if filled is None:
            return
        keys: Iterable[Key] = zip(*filled[: len(table.key)], strict=True)
        if table.spec.null_keys:
            keys = map(table.key_of, keys)
        self.rows = list(map(Row, repeat(table), keys, zip(*filled, strict=True)))
        if hints := self._hints:
            self.old_keys = {row: hints[n] for n, row in zip(self._kept, self.rows, strict=True) if n in hints}

    def columns(self, sources: Sequence[SourceRows]) -> list[list[Any]] | None:
        """Return the managed columns, or None after a fault. The other sources are then only checked, for more."""
        table, converter = self.table, self.converter
        earlier_faults = len(converter.faults)
        columns: Columns = [[] for _ in table.columns]
        deleted: set[int] = set()
        for rows in sources:
            converter.warnings += [f"{rows.source}, line {line}: {words}" for line, words in rows.warnings]
            given = [converter.column(rows, name) for name in table.columns]
            hints, deletions = converter.old_keys(rows), converter.deletions(rows)
            if len(converter.faults) > earlier_faults:
                continue
            indexes = self._overlay(columns, given, rows) if rows.overlay else self._append(columns, given, rows)
            self._hints |= {indexes[index]: keys for index, keys in hints.items()}
            if deleted or deletions:  # A later overlay can bring a row back.
                deleted = deleted.difference(indexes).union(indexes[index] for index in deletions)
        if len(converter.faults) > earlier_faults:
            return None
        self._kept = range(len(columns[0]))
        if deleted:
            self._kept = [index for index in self._kept if index not in deleted]
            columns = [[cells[index] for index in self._kept] for cells in columns]
        return [self._filled(name, cells) for name, cells in zip(table.columns, columns, strict=True)]

    def digest(self) -> int:
        """Return the `rows_digest` of the seed's values. Tenants of a rollout mostly have the same, and share it."""
        sides: list[Any] = [row.seed for row in self.rows]
        known = {} if self.converter.known is None else self.converter.known
        earlier, digest = known.get(self.table.catalog.name, (None, 0))
        if sides != earlier:
            known[self.table.catalog.name] = sides, (digest := rows_digest(sides))
        return int(digest)

    def origin(self, row: Row) -> tuple[str, int]:
        """Return the source and line at which a row starts."""
        return self._origin_at(self._indexes[row])

    def where(self, row: Row) -> str:
        """Return a row's origin, for a message."""
        return "{}, line {}".format(*self.origin(row))

    def fault(self, row: Row, cause: str, column: str | None = None, value: str | None = None) -> None:
        """Report a fault at a row's origin."""
        self.converter.fault(*self.origin(row), cause, column, value)

    @cached_property
    def _indexes(self) -> dict[Row, int]:
        return {row: index for index, row in enumerate(self.rows)}

    def _origin_at(self, position: int) -> tuple[str, int]:
        index = self._kept[position]
        piece = bisect_right(self._starts, index) - 1
        source, lines = self._origins[piece]
        return source, lines[index - self._starts[piece]]

    def _append(self, columns: Columns, given: Columns, rows: SourceRows) -> Sequence[int]:
        """Add a source's rows at the end, and return their indexes."""
        start = len(columns[0])
        self._starts.append(start)
        self._origins.append((rows.source, rows.lines))
        for position, cells in enumerate(given):
            if start:
                columns[position] += cells
            else:
                columns[position] = cells
        return range(start, len(columns[0]))

    def _overlay(self, columns: Columns, given: Columns, rows: SourceRows) -> Sequence[int]:
        """Replace the values that an overlay gives, add its other rows, and return the index of each of its rows."""
        start, added = len(columns[0]), []
        parts = [
            [_key_part(self.table.defaults[name] if cell is Gap.LEFT_OUT else cell) for cell in below + above]
            for name, below, above in zip(self.table.key, columns, given, strict=False)
        ]
        tokens = folded(self._driver, self.table, list(zip(*parts, strict=True)))
        indexes = dict(zip(tokens, range(start), strict=False))
        lines: dict[object, int] = {}
        for index, (token, line) in enumerate(zip(tokens[start:], rows.lines, strict=True)):
            if token in lines:
                self.converter.faults.add(rows.source, line, f"has the same key as line {lines[token]}")
            lines[token] = line
            if token not in indexes:
                indexes[token] = len(columns[0])
                added.append(line)
                for column, cells in zip(columns, given, strict=True):
                    column.append(cells[index])
            for column, cells in list(zip(columns, given, strict=True))[len(parts) :]:
                if cells[index] is not Gap.LEFT_OUT:
                    column[indexes[token]] = cells[index]
        self._starts.append(start)
        self._origins.append((rows.source, added))
        return [indexes[token] for token in tokens[start:]]

    def _filled(self, name: str, cells: list[Cell]) -> list[Any]:
        """Return a column with its default, or `UNSET`, wherever a row left it out."""
        if name not in self.converter.columns_with_gaps or Gap.LEFT_OUT not in cells:
            return cells
        table, column = self.table, self.table.catalog.columns[name]
        default = table.defaults[name]
        by_the_database = table.is_left_to_the_database(name)
        if name in table.key and default in (None, MISSING) and (by_the_database or not table.spec.null_keys):
            cause = "is part of the key, so each row needs it"
        elif default is None and not column.nullable and not by_the_database:
            cause = f"is NOT NULL and has no default: give a value, or set columns.{name}.default"
        else:
            filling = UNSET if by_the_database else None if name in table.key and default == MISSING else default
            return [filling if cell is Gap.LEFT_OUT else cell for cell in cells]
        for index, cell in enumerate(cells):
            if cell is Gap.LEFT_OUT:
                self.converter.fault(*self._origin_at(index), cause, name, None)
        return cells


def _key_part(cell: Cell) -> str:
    return NULL_KEY if cell is None else str(cell)
