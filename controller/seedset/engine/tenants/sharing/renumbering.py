"""Translates the values of a recorded tenant to another tenant's: its ids, and its value in the tenants' column."""

import uuid
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from seedset.driver_api.schema import Names, TableName, Value, Values
from seedset.driver_api.writes import Delete, Insert, Match, PointersCheck, RowsCheck, Step, Update
from seedset.engine.tenants.sharing.id_columns import Domain, IdColumns, TableColumn
from seedset.engine.tenants.sharing.transcript import Writes
from seedset.merge.planned_state import uuid_for

V = TypeVar("V", bound=Value)
R = TypeVar("R", bound=tuple[Any, ...])


class UnlikeError(Exception):
    """A tenant differs from the recorded one in more than its ids."""


class Renumbering:
    """Pairs the recorded tenant's ids with another's, one to one, as that tenant's rows are compared."""

    def __init__(self, columns: IdColumns, tenant_values: Mapping[TableColumn, Value]) -> None:
        self._columns = columns
        by_domain: dict[Domain, dict[Any, Any]] = {domain: {None: None} for domain in columns.domains.values()}
        self._pairs = {column: by_domain[domain] for column, domain in columns.domains.items()}
        self._pairs |= {column: {columns.tenant_values[column]: value} for column, value in tenant_values.items()}

    def pair(self, column: TableColumn, recorded: Values, found: Values) -> None:
        """Take each found value for the recorded one at its place. Raises `UnlikeError` if that cannot be."""
        if column in self._columns.domains:
            pairs = self._pairs[column]
            is_alike = tuple(map(pairs.setdefault, recorded, found)) == found and len({*pairs.values()}) == len(pairs)
        else:
            is_alike = self.values(column, recorded) == found
        if not is_alike or len(recorded) != len(found):
            raise UnlikeError

    def pair_rows(self, table: TableName, columns: Names, recorded: Sequence[Values], found: Sequence[Values]) -> None:
        """Pair the rows of a read, which `recorded` has column by column, with the rows that were found.

        They may come in any order, and are told apart by the columns in which no id is still to be paired.
        """
        theirs = list(zip(*found, strict=True))
        if len(theirs) != len(recorded):
            raise UnlikeError
        expected, unpaired = {}, {}
        for place, (name, values) in enumerate(zip(columns, recorded, strict=bool(found))):
            if self._is_paired((table, name), values):
                expected[place] = self.values((table, name), values)
            else:
                unpaired[place] = table, name
        if any(values != theirs[place] for place, values in expected.items()):
            theirs = list(zip(*_in_order(expected, found), strict=True))
        for place, column in unpaired.items():
            self.pair(column, recorded[place], theirs[place])

    def pair_generated(self, column: TableColumn, recorded: Iterable[Value], generated: Iterable[Value]) -> None:
        """Pair what inserts returned. That replaces any earlier pair, since a deleted row's id may be used again."""
        self._pairs.setdefault(column, {}).update(zip(recorded, generated, strict=True))

    def values(self, column: TableColumn, values: tuple[V, ...]) -> tuple[V, ...]:
        """Return one column's values, translated."""
        pairs = self._pairs.get(column)
        return tuple(map(pairs.get, values, values)) if pairs else values

    def rows(self, table: TableName, columns: Names, rows: Sequence[R]) -> Sequence[R]:
        """Return rows, translated. If no column needs that, they are the same list."""
        names = [(table, name) for name in columns]
        if not rows or self._pairs.keys().isdisjoint(names):
            return rows
        translated: list[Any] = list(zip(*map(self.values, names, zip(*rows, strict=True)), strict=True))
        return translated

    def match(self, table: TableName, match: Match) -> Match:
        """Return a match, translated. Raises `UnlikeError` if it has an id that no row had."""
        recorded = match.by_column
        if not all(self._is_paired((table, name), values) for name, values in recorded.items()):
            raise UnlikeError
        translated = {name: self.values((table, name), values) for name, values in recorded.items()}
        return match if translated == recorded else match.with_columns(translated)

    def pointers(self, check: PointersCheck) -> PointersCheck:
        """Return a count of pointers, translated."""
        table, columns = check.parent.name, check.link.parent_columns
        counts = dict(zip(self.rows(table, columns, list(check.counts)), check.counts.values(), strict=True))
        return PointersCheck(check.link, check.parent, self.match(table, Match(columns, check.keys)).keys, counts)

    def writes(self, writes: Writes) -> Writes:
        """Return a plan's writes, translated, with new UUIDs for the rows that it inserts."""
        for step in (step for step in writes.steps if isinstance(step, Insert) and self._columns.uuids):
            for place, column in enumerate((step.table.name, name) for name in step.columns):
                if column in self._columns.uuids:
                    described = step.table.columns[step.columns[place]]
                    self._pairs[column] |= {row[place]: uuid_for(described, str(uuid.uuid4())) for row in step.rows}
        return Writes(
            list(map(self._step, writes.steps)),
            list(map(self._rows_check, writes.rows_checks)),
            list(map(self.pointers, writes.pointers_checks)),
        )

    def _is_paired(self, column: TableColumn, values: Iterable[Value]) -> bool:
        return column not in self._columns.domains or all(map(self._pairs[column].__contains__, values))

    def _step(self, step: Step) -> Step:
        name = step.table.name
        if isinstance(step, Insert):
            rows = self.rows(name, self._without_times(step), step.rows)
            return Insert(step.table, step.columns, step.tickets, rows, step.returning, step.key)
        identities, before = self.rows(name, step.by, step.identities), self.rows(name, step.columns, step.before)
        if isinstance(step, Delete):
            return Delete(step.table, step.columns, step.tickets, step.by, identities, before)
        rows = self.rows(name, self._without_times(step), step.rows)
        return Update(step.table, step.columns, step.tickets, rows, step.by, identities, before)

    def _without_times(self, step: Step) -> Names:
        """Return a step's columns, with no name for those that get the time: a row may hold the same one already."""
        return tuple("" if (step.table.name, name) in self._columns.times else name for name in step.columns)

    def _rows_check(self, check: RowsCheck) -> RowsCheck:
        name = check.table.name
        match, rows = self.match(name, check.match), self.rows(name, check.columns, check.rows)
        return RowsCheck(check.purpose, check.table, check.columns, match, rows)


def _in_order(expected: Mapping[int, Values], found: Sequence[Values]) -> list[Values]:
    """Return rows in the order in which they have the expected values, which are given by their place in a row."""
    remaining = {tuple(map(row.__getitem__, expected)): row for row in found}
    try:
        in_order = list(map(remaining.pop, zip(*expected.values(), strict=True)))
    except KeyError:
        raise UnlikeError from None
    if len(in_order) != len(found):
        raise UnlikeError
    return in_order
