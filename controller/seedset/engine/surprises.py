"""Warns of what a plan leaves in a state that an admin is unlikely to have meant, and says what to do."""

from collections import Counter
from collections.abc import Iterator, Sequence

from seedset.api.many_changes import abridged
from seedset.api.report import Action
from seedset.engine.load.inputs import MergeInputs
from seedset.engine.load.large.settled_rows import SettledRows
from seedset.merge.model import BoundTable, PackedEntry, RefusedUpdate, Row, unpack
from seedset.merge.plan import Plan
from seedset.merge.rows import WriteKind

MOST_NAMED = 3
_KEPT = frozenset({Action.KEEP_EDIT, Action.KEEP_DELETE})


def warnings_for(inputs: MergeInputs, plan: Plan) -> Iterator[str]:
    """Yield the warnings that follow from a plan."""
    kept = Counter((c.table, c.column) for c in abridged(plan.changes, 0) if c.action in _KEPT)
    for table, rows in inputs.tables.items():
        settled = inputs.settled_rows.get(table)
        if kept[table.label, None] and not settled:
            yield from _emptied_table(table, rows)
        for column in table.columns:
            if kept[table.label, column] > 1:
                yield from _emptied_column(table, rows, settled, column, kept[table.label, column])
        if table.catalog.rewrites:
            yield from refused_updates([(row, plan.last_applied_after(row)) for row in rows])
    yield from _held_without_children(plan)


def refused_updates(entries: Sequence[tuple[Row, PackedEntry]]) -> Iterator[str]:
    """Yield a warning if a trigger kept old values when the seed's were written. `entries` are packed, by row."""
    places = [
        f"{row}.{column}"
        for row, packed in entries
        if (entry := unpack(packed)) and row.seed is not None and row.database is not None
        for column, stored in entry.stored.items()
        if isinstance(stored, RefusedUpdate) and row.stored(column) == stored
    ]
    if places:
        yield f"A trigger kept the old value of {_listed(places)}, not the seed's. Change the trigger or the seed"


def _emptied_table(table: BoundTable, rows: Sequence[Row]) -> Iterator[str]:
    if all(row.database is None for row in rows if row.packed_entry is not None):
        yield (
            f"Every seeded row of {table.label} is gone, and is kept as deleted."
            f" If the table was emptied by mistake, --reset {table.spec.name} puts them back"
        )


def _emptied_column(
    table: BoundTable, rows: Sequence[Row], settled: SettledRows | None, column: str, edits: int
) -> Iterator[str]:
    position, default = table.positions[column], table.defaults[column]
    if any(row.database[position] != default for row in rows if row.database and row.packed_entry is not None):
        return
    if not (settled and settled.count_entries(lambda values: values[position] != default)):
        yield (
            f"{table.label}.{column} has its default in every seeded row, which is kept as {edits} edits."
            f" If the column was dropped and added again, --reset {table.spec.name} puts the seed's values back"
        )


def _held_without_children(plan: Plan) -> Iterator[str]:
    """Warn of a row that stays because something points at it, while the rows that are keyed by it are deleted."""
    deleted = [write.row for write in plan.planned.updates_and_deletes if write.kind is WriteKind.DELETE]
    held = {(c.table, c.key) for c in abridged(plan.changes, 0) if c.action is Action.HOLD_DELETE} if deleted else set()
    losses: Counter[tuple[Row, str]] = Counter()
    for row in deleted:
        for column, name in zip(row.table.key, row.key, strict=True):
            parent = row.table.references[column].targets.get(name) if column in row.table.references else None
            if parent and (parent.table.label, parent.key) in held:
                losses[parent, row.table.label] += 1
    for (parent, children), count in losses.most_common(MOST_NAMED):
        yield (
            f"{parent} stays because it is in use, but {count} of its rows in {children} are deleted."
            " If it was renamed, give the new row _renamedFrom"
        )


def _listed(items: Sequence[str]) -> str:
    return ", ".join(items[:MOST_NAMED]) + (f" and {len(items) - MOST_NAMED} more" if len(items) > MOST_NAMED else "")
