"""Rows that both the seed and the table have: adopt, rename or unretire them, and merge their values one by one."""

from seedset.api.lines import place
from seedset.api.report import Action
from seedset.api.tables import MergeMode, Owner
from seedset.driver_api.schema import Value
from seedset.merge.absent_rows import why_skipped
from seedset.merge.builder import PlanBuilder
from seedset.merge.inside_values import merge_inside_value
from seedset.merge.model import UNKNOWN, UNSET, Entry, PackedEntry, Retirement, Row
from seedset.merge.row_update import RowUpdate
from seedset.merge.rows import Place, RowChange, WriteKind
from seedset.merge.values import ValueOutcome, merge_value


def merge_matched_row(row: Row, builder: PlanBuilder) -> None:
    """Merge each value that the seed gives. The whole row is skipped if its new key refers to a row left absent."""
    table, last_applied = row.table, row.last_applied
    assert row.seed is not None
    if row.renamed_from:
        if why := why_skipped(row, table.key, builder):
            builder.report(Action.SKIP, row, note=why)
            builder.record(row, last_applied)
            return
        builder.report(Action.RENAME, row, note=f"was {place(table.label, row.renamed_from)}")
    elif last_applied is None:
        builder.report(Action.ADOPT, row)
        if row.database == row.seed:  # True of nearly every row, where a SeedSet was exported from the table.
            builder.row_changes[row] = RowChange(row, row.seed)
            return

    update = RowUpdate(last_applied or Entry((UNSET,) * len(row.seed)), builder)
    if last_applied and last_applied.retired:
        _unretire(row, last_applied.retired, update, builder)
    assert row.database is not None
    is_plain = last_applied is not None and not update.stored
    for position, seed in enumerate(row.seed):
        agrees = is_plain and seed == row.database[position] == update.last_applied[position]
        if seed is not UNSET and not agrees:
            _merge_column(row, position, seed, update, builder)

    entry: PackedEntry = update.entry()
    if entry == Entry(row.seed):
        entry = row.seed  # The packed form of the same entry.
    if update.writes:
        builder.row_changes[row] = RowChange(row, entry, WriteKind.UPDATE, update.writes)
    elif last_applied is None:
        builder.row_changes[row] = RowChange(row, entry)
    else:
        builder.record(row, entry)


def _unretire(row: Row, retired: Retirement, update: RowUpdate, builder: PlanBuilder) -> None:
    """Put back what the retire mark replaced, if the column still holds our mark."""
    column, before, mark = row.table.retired_in(retired), retired.before, retired.written
    if before == mark or column is None:
        return
    if column in row.table.positions:  # The column is managed now, so the mark becomes its last applied.
        update.last_applied[row.table.positions[column]] = mark
    elif row.stored(column) == mark:
        builder.report(Action.UNRETIRE, row, column, (None, mark, before))
        update.writes[column] = before


def _merge_column(row: Row, position: int, seed: Value, update: RowUpdate, builder: PlanBuilder) -> None:
    """Merge one value of the row, and carry the outcome into `update` and the report."""
    table = row.table
    assert row.database is not None
    column, database, in_key = table.columns[position], row.database[position], position < len(row.key)
    owner, adopting = table.owner(column), row.packed_entry is None
    in_ledger = update.last_applied[position]
    last_seed = table.defaults[column] if in_ledger is UNSET else in_ledger
    last_applied = None if adopting or last_seed == UNKNOWN else (last_seed, update.stored.get(column, last_seed))
    sides = (last_seed if last_applied else None, database, seed)

    if in_key and (adopting or (row.renamed_from and not row.found_elsewhere)):
        # A key never conflicts: a rename writes it, and an adoption keeps the table's spelling.
        if not adopting and database != seed and last_applied != (seed, database):
            update.write(position, column, seed)
        else:
            update.record(position, column, seed, stored=database)
        return
    place = Place(row, column)
    if database != seed and owner is not Owner.LOCAL and table.settings(column).merge is not MergeMode.WHOLE:
        merge_inside_value(place, position, sides, last_applied, update)
        return
    outcome = merge_value(owner, seed, database, last_applied)
    reference = table.references.get(column)
    parent = reference.targets.get(seed) if reference and seed is not None else None
    if parent in builder.left_absent and update.wants_seed(place, outcome, sides):
        builder.report(Action.SKIP, row, column, sides, why_skipped(row, (column,), builder))
        if in_key:  # The entry is found by its key.
            update.record(position, column, seed, stored=seed)
        return
    settled = update.settle(place, outcome, sides, has_last_applied=last_applied is not None)
    if settled is ValueOutcome.CONFLICT:
        return
    if settled is ValueOutcome.UPDATE:
        update.write(position, column, seed)
    elif owner is Owner.LOCAL:
        # Last applied stays the row's starting value, so that a later seed change does not look like an edit.
        if adopting or (in_ledger is UNSET and outcome is ValueOutcome.AGREED):
            update.last_applied[position] = seed
    elif outcome in (ValueOutcome.AGREED, ValueOutcome.CONFLICT):
        update.record(position, column, seed, stored=seed)
    else:
        update.last_applied[position] = seed
