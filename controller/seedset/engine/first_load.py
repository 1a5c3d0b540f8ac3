"""Widens the plan that was made for the sample of a large table's first load to all its rows. See `load/large`."""

import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby
from operator import attrgetter
from typing import Any, Self, cast, overload

from seedset.api.many_changes import Inserts, ManyChanges
from seedset.api.report import Change
from seedset.api.tables import Generate
from seedset.driver_api.schema import Value, Values
from seedset.driver_api.writes import Insert, LazyRows, Operands, Step
from seedset.engine.load.inputs import MergeInputs
from seedset.engine.load.large.filtered_table import AllRowsNeededError
from seedset.engine.load.large.new_rows import BLOCK_ROWS, NewRows
from seedset.merge import ids
from seedset.merge.model import Row
from seedset.merge.plan import Plan
from seedset.merge.planned_state import uuid_for
from seedset.ordering.schedule import Schedule
from seedset.util.batches import batches


def widened_plan(inputs: MergeInputs, plan: Plan) -> Plan:
    """Return the plan with the id and the lines of all the rows. Its writes are still only the sample's."""
    new = inputs.new_rows
    if not new:
        return plan
    if any(row.table in new for row in plan.left_absent):
        raise AllRowsNeededError
    by_label = {table.label: rows for table, rows in new.items()}
    parts: list[Sequence[Change]] = [
        Inserts(label, by_label[label].key_columns) if label in by_label else list(changes)
        for label, changes in groupby(plan.changes, attrgetter("table"))
    ]
    inserts = {table: rows.json_by_key(ids.ROWS_PER_CHUNK) for table, rows in new.items()}
    return replace(plan, id=ids.plan_id(plan.planned.writes, inserts), changes=ManyChanges(parts))


def widened_schedule(inputs: MergeInputs, plan: Plan, ordered: Schedule) -> Schedule:
    """Return the schedule with all the rows in each sample's step. Their tickets follow the plan's own."""
    by_name = {
        table.catalog.name: (rows, tickets)
        for table, (rows, tickets) in zip(inputs.new_rows, _tickets(inputs, plan), strict=True)
    }

    def widened(step: Step) -> Step:
        if not (isinstance(step, Insert) and step.table.name in by_name):
            return step
        rows, tickets = by_name[step.table.name]
        return replace(step, tickets=tickets, rows=_InsertedRows.of(rows, inputs.seeds[rows.table].rows, step.rows))

    return replace(ordered, steps=list(map(widened, ordered.steps))) if by_name else ordered


def row_with_ticket(inputs: MergeInputs, plan: Plan, ticket: int) -> Row:
    """Return the row that a ticket of a widened schedule stands for."""
    for rows, tickets in _tickets(inputs, plan):
        if ticket in tickets:
            return Row(rows.table, tuple(column[tickets.index(ticket)] for column in rows.key_columns))
    return plan.planned.writes[ticket].row


def _tickets(inputs: MergeInputs, plan: Plan) -> Iterator[tuple[NewRows, range]]:
    start = len(plan.planned.writes)
    for rows in inputs.new_rows.values():
        yield rows, range(start, start := start + len(rows))


@dataclass(frozen=True)
class _InsertedRows(LazyRows):
    """Some of the new rows as their insert gives them. Each is made only when a driver reads it."""

    rows: NewRows
    positions: range
    ids: Mapping[int, Mapping[Any, Any]]
    """For the place of each reference, what each name is stored as."""
    added: Operands
    """What the sample's first row has beyond the managed columns."""

    @classmethod
    def of(cls, rows: NewRows, sample: Sequence[Row], inserted: Sequence[Operands]) -> Self:
        """Return all the rows. `inserted` has the values that the sample's rows are inserted with."""
        ids = {
            at: {row.seed[at]: values[at] for row, values in zip(sample, inserted, strict=True) if row.seed}
            for at in map(rows.table.positions.__getitem__, rows.table.references)
        }
        return cls(rows, range(len(rows)), ids, inserted[0][len(rows.table.columns) :])

    def resolved(self, generated: Mapping[object, Value]) -> Sequence[Values]:
        ids = {at: {name: generated.get(held, held) for name, held in own.items()} for at, own in self.ids.items()}
        return cast("Sequence[Values]", replace(self, ids=ids))

    def json_blocks(self) -> Iterable[bytes] | None:
        return None if self.ids or self.added else self.rows.blocks_between(self.positions.start, self.positions.stop)

    def __len__(self) -> int:
        return len(self.positions)

    def __iter__(self) -> Iterator[Operands]:
        rows = self.rows.rows(self.positions.start, self.positions.stop)
        if not (self.ids or self.added):
            return rows
        return chain.from_iterable(map(self._completed, batches(rows, BLOCK_ROWS)))

    @overload
    def __getitem__(self, index: int) -> Operands: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | slice) -> Operands | Self:
        if isinstance(index, slice):
            return replace(self, positions=self.positions[index])
        position = self.positions[index]
        return next(iter(replace(self, positions=range(position, position + 1))))

    def _completed(self, rows: Sequence[Values]) -> Iterator[Operands]:
        table, columns = self.rows.table, list[Any](zip(*rows, strict=True))
        for at, stored in self.ids.items():
            columns[at] = map(stored.__getitem__, columns[at])
        for name, value in zip(table.inserted_columns[len(columns) :], self.added, strict=True):
            if table.settings(name).generate is Generate.UUID:
                columns.append([uuid_for(table.catalog.columns[name], str(uuid.uuid4())) for _ in rows])
            else:
                columns.append([value] * len(rows))
        return zip(*columns, strict=True)
