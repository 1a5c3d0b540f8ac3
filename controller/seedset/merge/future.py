"""What the tables will hold once the verdicts are carried out, with each reference turned back into a stored id."""

from collections import defaultdict
from functools import cached_property
from typing import cast

from seedset.api.kinds import Kind
from seedset.api.tables import Generate
from seedset.merge.catalog import MISSING, Column, Names, Value
from seedset.merge.sides import UNSET, Facts, Layout, Reference, Row
from seedset.merge.steps import Generated, Operand, Operands
from seedset.merge.verdicts import Pass, Verb, Verdict


class Future:
    def __init__(self, judged: Pass, facts: Facts) -> None:
        self.updates_and_deletes = [verdict for verdict in judged.verdicts.values() if verdict.verb is not None]
        self.inserts = judged.inserts
        self.writes = self.updates_and_deletes + self.inserts
        """A write's ticket is its place in this list."""
        self.asked_back: dict[Layout, dict[str, None]] = defaultdict(dict)
        """The columns that a `Generated` was made for."""
        self._verdicts, self._facts = judged.verdicts, facts
        self._ids: dict[Reference, dict[str, Operand]] = defaultdict(dict)
        self._uuids: dict[tuple[Row, str], str] = {}

    @cached_property
    def tickets(self) -> dict[Row, int]:
        return {verdict.row: ticket for ticket, verdict in enumerate(self.writes)}

    def values(self, row: Row, columns: Names) -> Operands:
        return tuple([self.value(row, column) for column in columns])

    def value(self, row: Row, column: str) -> Operand:
        layout = row.layout
        if row.database is not None:
            verdict = self._verdicts.get(row)
            if verdict and column in verdict.values:
                return self._operand(layout, column, verdict.values[column])
            return row.stored(column)
        assert row.seed is not None
        position = layout.positions.get(column)
        if position is not None and (seed := row.seed[position]) is not UNSET:
            return self._operand(layout, column, seed)
        if column in layout.at_insert:
            return layout.at_insert[column]
        described = layout.table.columns[column]
        if layout.settings(column).generate is Generate.UUID:
            if (row, column) not in self._uuids:
                self._uuids[row, column] = uuid_for(described, self._facts.new_uuid())
            return self._uuids[row, column]
        if described.computed or described.generated or layout.table.rewrites:
            return self.generated(row, column)
        return described.default

    def inserted(self, row: Row) -> tuple[Names, Operands]:
        """The columns that a row's insert gives, and their values."""
        layout, seed = row.layout, cast("Operands", row.seed)
        columns = layout.inserted_columns
        if layout.may_leave_unset and UNSET in (said := row.seed or ()):
            unset = {name for name, value in zip(columns, said, strict=False) if value is UNSET}
            columns = tuple(name for name in columns if name not in unset)
            return columns, self.values(row, columns)
        for column in layout.references:
            at = layout.positions[column]
            seed = (*seed[:at], self._operand(layout, column, cast("Value", seed[at])), *seed[at + 1 :])
        return columns, seed if len(columns) == len(seed) else seed + self.values(row, columns[len(seed) :])

    def generated(self, row: Row, column: str) -> Generated:
        self.asked_back[row.layout][column] = None
        return Generated(self.tickets[row], column)

    def _operand(self, layout: Layout, column: str, value: Value) -> Operand:
        reference = layout.references.get(column)
        if reference is None or value is None or value == MISSING:
            return value
        ids = self._ids[reference]
        if value not in ids:
            ids[value] = self.value(reference.targets[value], reference.stored_column)
        return ids[value]


def touches(verdict: Verdict, columns: Names) -> bool:
    return verdict.verb is not Verb.UPDATE or not verdict.values.keys().isdisjoint(columns)


def uuid_for(column: Column, uuid: str) -> str:
    if column.kind is Kind.BINARY:
        return "\\x" + uuid.replace("-", "")
    # Django keeps a UUID in char(32) where the engine has no type for it.
    return uuid.replace("-", "") if column.length == 32 else uuid
