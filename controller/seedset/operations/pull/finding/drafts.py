"""Picks from a plan what is to be pulled, still in the engine's terms: rows and canonical values."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from seedset.api.errors import Reason, SeedSetError
from seedset.api.lines import place
from seedset.api.pull import EditKind, Selection
from seedset.api.report import Action, Change, Conflict, ConflictKind
from seedset.api.spec import Take
from seedset.driver_api.contract import Driver
from seedset.driver_api.schema import Value
from seedset.engine.load.inputs import MergeInputs
from seedset.engine.load.keys import folded
from seedset.merge.documents import is_list_of_scalars, with_part
from seedset.merge.model import BoundTable, Row
from seedset.merge.plan import Plan
from seedset.rows.values.untyped import json_text, parse_json


@dataclass(eq=False)
class Draft:
    """An edit before it is spelled. `column` is set for an update."""

    kind: EditKind
    row: Row
    column: str | None = None
    values: dict[str, Value] = field(default_factory=dict)
    note: str | None = None
    renames: bool = False
    """The admin changed the row's key, so the row must say what it was."""
    needs: list["Draft"] = field(default_factory=list)
    obstacle: str | None = None


class SelectedRows:
    """The table and the keys that the user named."""

    def __init__(self, driver: Driver, inputs: MergeInputs, selection: Selection) -> None:
        self._driver, self._inputs = driver, inputs
        self.table = None if selection.table is None else _table_named(inputs, selection.table)
        self._keys = []
        if self.table:
            parts, width = selection.keys, len(self.table.key)
            if len(parts) % width:
                message = f"Give one value for each part of the key: {', '.join(self.table.key)}"
                raise SeedSetError(Reason.INVALID_SPEC, message)
            converter = inputs.seeds[self.table].converter
            self._keys = [converter.key(parts[start : start + width]) for start in range(0, len(parts), width)]

    def among(self, rows: Iterable[Row], added: Sequence[Row]) -> set[Row]:
        """Return those of `rows` and `added` that the user asked for. A key that names no row at all is an error."""
        table, asked = self.table, {row for row in (*rows, *added) if self.table in (None, row.table)}
        if table is None or not self._keys:
            return asked
        known = [*self._inputs.tables[table], *added]
        tokens = folded(self._driver, table, [*self._keys, *(row.key for row in known)])
        by_token = dict(zip(tokens[len(self._keys) :], known, strict=True))
        for key, token in zip(self._keys, tokens, strict=False):
            if token not in by_token:
                message = f"The seed has no row {place(table.label, key)}. If only the database has it, add --new"
                raise SeedSetError(Reason.INVALID_SPEC, message)
        return asked & {by_token[token] for token in tokens[: len(self._keys)]}


class KeptEdits:
    """All that a plan keeps, and which of it is chosen to be pulled."""

    def __init__(self, inputs: MergeInputs, plan: Plan, selection: Selection) -> None:
        self.drafts: dict[tuple[Row, str | None], Draft] = {}
        """By row and column, whether chosen or not. None holds a sensitive value."""
        self.chosen: dict[Draft, None] = {}
        self.conflicts: list[Conflict] = []
        self.sensitive = 0
        """How many edits were asked for that are in sensitive columns."""
        changes = [change for change in plan.changes if change.action in (Action.KEEP_EDIT, Action.KEEP_DELETE)]
        rows = _rows_of(inputs, [*changes, *plan.conflicts])
        self._conflicts = [(rows[each.table, each.key], each) for each in plan.conflicts if each.take is None]
        self._sensitive: list[Row] = []
        for change in changes:
            self._add(rows[change.table, change.key], change)
        for conflict in plan.conflicts:
            row = rows[conflict.table, conflict.key]
            # Only when this pull is told to: `onConflict: Local` lets git's removal land, as a release.
            is_asked = selection.take.keys() & {
                "*",
                conflict.id,
                plan.all_conflicts_id,
                row.table.label,
                row.table.spec.name,
            }
            if conflict.kind is ConflictKind.REMOVED_BUT_EDITED and conflict.take is Take.LOCAL and is_asked:
                self.drafts[row, None] = whole_row(row)

    def choose(self, wanted: SelectedRows, added: Sequence[Draft]) -> None:
        """Choose the drafts, and keep the conflicts, of the rows that the user asked for."""
        kept = [*(row for row, _ in self.drafts), *(row for row, _ in self._conflicts), *self._sensitive]
        rows = wanted.among(kept, [draft.row for draft in added])
        self.chosen = dict.fromkeys(draft for draft in (*self.drafts.values(), *added) if draft.row in rows)
        self.conflicts = [conflict for row, conflict in self._conflicts if row in rows]
        self.sensitive = sum(row in rows for row in self._sensitive)

    def _add(self, row: Row, change: Change) -> None:
        column = change.column
        if column is None:
            self.drafts[row, None] = Draft(EditKind.REMOVE, row)
        elif column in row.table.sensitive:
            self._sensitive.append(row)
        else:
            seed = {column: seed_value(row, column)}
            draft = self.drafts.setdefault((row, column), Draft(EditKind.UPDATE, row, column, seed))
            draft.renames = column in row.table.key
            if change.path is None:
                draft.values[column] = change.database
            else:
                part = _in_the_seeds_order(change) if row.table.settings(column).merge == "Sets" else change.database
                draft.values[column] = with_part(str(draft.values[column]), change.path, part)


def seed_value(row: Row, column: str) -> Value:
    """Return what the seed says in a managed column, or None if it says nothing."""
    value = row.seed[row.table.positions[column]] if row.seed else None
    return value if isinstance(value, str) else None


def _in_the_seeds_order(change: Change) -> Value:
    """Return the database's side of a set with the members that the seed has first, as it has them."""
    seed, database = (None if side is None else parse_json(side) for side in (change.seed, change.database))
    if not (is_list_of_scalars(seed) and is_list_of_scalars(database)):
        return change.database
    order = {json_text(member): position for position, member in enumerate(seed or ())}
    return json_text(sorted(database or (), key=lambda member: order.get(json_text(member), len(order))))


def whole_row(row: Row) -> Draft:
    """Return the draft that adds a row to the seed, as the database has it."""
    assert row.database is not None
    table = row.table
    values = {
        name: value
        for name, value in zip(table.columns, row.database, strict=True)
        if not table.catalog.columns[name].generated
    }
    draft = Draft(EditKind.ADD, row, values={name: values[name] for name in values if name not in table.sensitive})
    if secret := [name for name in values if name in table.sensitive and values[name] != table.defaults[name]]:
        draft.obstacle = f"its {secret[0]} is sensitive, and the row would be in conflict without it"
    return draft


def _table_named(inputs: MergeInputs, name: str) -> BoundTable:
    for table in inputs.tables:
        if name in (table.label, table.spec.name):
            return table
    known = ", ".join(table.label for table in inputs.tables)
    raise SeedSetError(Reason.INVALID_SPEC, f"The SeedSet has no table {name!r}. It has: {known}")


def _rows_of(inputs: MergeInputs, lines: Sequence[Change | Conflict]) -> dict[tuple[str, object], Row]:
    keys = {line.key for line in lines}
    return {(table.label, row.key): row for table, rows in inputs.tables.items() for row in rows if row.key in keys}
