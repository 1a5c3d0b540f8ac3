"""The merge, top to bottom: find the conflicts, decide them, and return the plan."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from operator import attrgetter

from seedset.api.report import Change, Conflict
from seedset.api.run import Decisions
from seedset.api.spec import Take
from seedset.merge import ids
from seedset.merge.absent_rows import entry_after_insert, merge_absent_row, rows_left_absent
from seedset.merge.builder import Decide, PlanBuilder
from seedset.merge.conflicts import decide_conflicts
from seedset.merge.matched_rows import merge_matched_row
from seedset.merge.merged_values import convert_merged_values, refuse_unmergeable_columns
from seedset.merge.model import BoundTable, PackedEntry, PlannerQueries, Row, Tables
from seedset.merge.planned_state import NewUuids, PlannedState
from seedset.merge.reference_counts import ReferenceCounts
from seedset.merge.removed_rows import delete_unless_blocked, merge_removed_row
from seedset.merge.resets import Resets
from seedset.merge.rows import RowChange
from seedset.merge.values import edits


@dataclass(frozen=True)
class Plan:
    """What an apply would do to the tables and the ledger, in no order yet."""

    id: str
    changes: Sequence[Change]
    """The lines of the report."""
    conflicts: list[Conflict]
    """Both the open and the decided ones."""
    all_conflicts_id: str | None
    row_changes: Mapping[Row, RowChange]
    """Every change to a table row or a ledger entry, except the inserts, which are in `planned.inserts`."""
    left_absent: Collection[Row]
    """The seed rows that the table lacks and that are not inserted."""
    planned: PlannedState
    reference_counts: ReferenceCounts

    @property
    def open_conflicts(self) -> int:
        """The number of conflicts with no decision. The plan must not be applied while there are any."""
        return sum(conflict.take is None for conflict in self.conflicts)

    @property
    def is_empty(self) -> bool:
        """Whether the plan changes no table row and no ledger entry."""
        return not (self.row_changes or self.planned.inserts)

    def changed_rows(self) -> dict[BoundTable, list[Row]]:
        """Return, by table, the rows whose table row or ledger entry changes."""
        rows: dict[BoundTable, list[Row]] = defaultdict(list)
        changed = map(attrgetter("row"), chain(self.row_changes.values(), self.planned.inserts))
        for table, of_table in groupby(changed, attrgetter("table")):
            rows[table] += of_table
        return rows

    def last_applied_after(self, row: Row) -> PackedEntry:
        """Return the row's ledger entry after the apply, whether or not the plan changes it."""
        if row.database is None and row.seed is not None and row not in self.left_absent:
            return row.seed if row.packed_entry is None else entry_after_insert(row)
        row_change = self.row_changes.get(row)
        return row_change.packed_entry if row_change else row.packed_entry


def merge(tables: Tables, decisions: Decisions, queries: PlannerQueries) -> Plan:
    """Merge the three sides of every row into a plan, and leave `tables` as it was.

    Raises `WriteRejected` if the plan would change a value that other rows still refer to.
    """
    for table in tables:
        refuse_unmergeable_columns(table)
    rows = [row for table_rows in tables.values() for row in _out_of_sync(table_rows)]
    resets = Resets(decisions.resets)
    left_absent = rows_left_absent(rows, resets)
    reference_counts = ReferenceCounts(list(tables), queries)
    uuids = NewUuids(queries)

    def merge_rows(decide: Decide, already_blocked: Mapping[Row, str]) -> tuple[PlanBuilder, Mapping[Row, str]]:
        builder = PlanBuilder(decide, resets, left_absent)
        pending_deletes: list[Row] = []
        for row in rows:
            if row.seed is None:
                merge_removed_row(row, builder, pending_deletes)
            elif row.database is None:
                merge_absent_row(row, builder)
            else:
                merge_matched_row(row, builder)
        before_deletes = PlannedState(builder.row_changes, builder.inserts, uuids)
        blocked_by = reference_counts.blocked_deletes(pending_deletes, before_deletes, already_blocked)
        delete_unless_blocked(pending_deletes, blocked_by, builder)
        return builder, blocked_by

    # The first pass takes Seed for every conflict, so that no decision changes another conflict's id.
    builder, blocked_by = merge_rows(lambda place: Take.SEED, {})
    conflicts, all_conflicts_id = decide_conflicts(builder.conflicts, decisions)
    if any(conflict.take is not Take.SEED for conflict in conflicts.values()):
        # An edited row whose delete was blocked raised no conflict, so it must stay even if the decisions free it.
        held_edits = {row: table for row, table in blocked_by.items() if edits(row)}
        builder, _ = merge_rows(
            lambda place: Take.SEED if place.row in held_edits else conflicts[place].take, held_edits
        )

    convert_merged_values(tables, builder.row_changes.values(), queries)
    planned = PlannedState(builder.row_changes, builder.inserts, uuids)
    reference_counts.refuse_orphaning(planned)
    return Plan(
        id=ids.plan_id(planned.writes),
        changes=builder.changes,
        conflicts=list(conflicts.values()),
        all_conflicts_id=all_conflicts_id,
        row_changes=builder.row_changes,
        left_absent=left_absent,
        planned=planned,
        reference_counts=reference_counts,
    )


def _out_of_sync(rows: Sequence[Row]) -> list[Row]:
    """Return the rows that need merging: all but those whose three sides agree and whose entry is up to date."""
    return [row for row in _without_shared_sides(rows) if row.packed_entry is None or not _in_sync(row)]


def _without_shared_sides(rows: Sequence[Row]) -> list[Row]:
    """Drop the rows whose three sides are one tuple. Nearly all rows in sync are loaded so, and `is` is quick."""
    return [row for row in rows if not row.seed is row.database is row.packed_entry is not None or row.outdated]


def _in_sync(row: Row) -> bool:
    last_applied = row.last_applied
    if last_applied is None or row.seed is None or last_applied.stored or last_applied.retired or row.outdated:
        return False
    return row.seed == row.database == last_applied.values
