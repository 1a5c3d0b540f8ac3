"""The checks that a commit makes first, to see that what the plan read is still true.

They cover only what the writes depend on. An edit to anything else counts as made just after the apply.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import cast

from seedset.driver_api.schema import Key, Names
from seedset.driver_api.writes import Match, PointersCheck, Purpose, RowsCheck
from seedset.merge.model import BoundTable, Reference, Row
from seedset.merge.plan import Plan
from seedset.merge.reference_counts import referenced_key
from seedset.merge.rows import RowChange, WriteKind

_INSERT = WriteKind.INSERT  # Looking up a member is slow, and a first load would do it for every row.


def checks(plan: Plan) -> tuple[list[RowsCheck], list[PointersCheck]]:
    """Return the checks on rows, and those on how many rows refer to the keys that the plan deletes or changes."""
    writes: dict[BoundTable, list[RowChange]] = defaultdict(list)
    for table, of_table in groupby(plan.planned.writes, attrgetter("row.table")):
        writes[table] += of_table
    rows_checks: list[RowsCheck] = []
    pointers_checks: list[PointersCheck] = []
    for table in sorted(writes, key=lambda table: table.label):
        existing = [row_change for row_change in writes[table] if row_change.kind is not _INSERT]
        removed = {row_change.row for row_change in existing if row_change.kind is WriteKind.DELETE}
        for link in plan.reference_counts.links_into(table):
            counted = [write for write in existing if write.kind is WriteKind.DELETE or not link.cascades_updates]
            counts = plan.reference_counts.counts(
                link, [write.row for write in counted if write.touches(link.parent_columns)]
            )
            if counts:
                keys = {cast("Key", referenced_key(row, link)): count for row, count in counts.items()}
                pointers_checks.append(
                    PointersCheck(link, table.catalog, list(keys), {key: count for key, count in keys.items() if count})
                )
                removed.update(counts)
        rows_checks += _keys_still_free(table, writes[table])
        rows_checks += _written_rows_unchanged(
            Purpose.REMOVE, table, [write for write in existing if write.row in removed]
        )
        rows_checks += _written_rows_unchanged(
            Purpose.UPDATE, table, [write for write in existing if write.row not in removed]
        )
        for column, reference in table.references.items():
            rows_checks += _parents_unchanged(table, column, reference, writes[table])
    return rows_checks, pointers_checks


def _keys_still_free(table: BoundTable, writes: Sequence[RowChange]) -> Iterator[RowsCheck]:
    """Yield a check that no row has appeared under a key that the plan inserts or renames to."""
    keys = [
        write.row.key if write.kind is _INSERT else key_after(write)
        for write in writes
        if write.kind is _INSERT or takes_another_key(write)
    ]
    for match in table.matches(table.key, table.stored_keys(keys) if table.has_reference_in_key else keys):
        yield RowsCheck(Purpose.INSERT, table.catalog, table.key, match, [])


def key_after(write: RowChange) -> Key:
    """Return the key that an updated row will have in the table."""
    row = write.row
    assert row.database is not None
    return row.table.key_of(tuple(map(write.values.get, row.table.key, row.database)))


def takes_another_key(write: RowChange) -> bool:
    """Tell whether an update gives its row a key that the row was not found by."""
    row = write.row
    is_moved = row.renamed_from or row.found_elsewhere
    return bool(is_moved) and write.kind is WriteKind.UPDATE and write.touches(row.table.key)


def _written_rows_unchanged(purpose: Purpose, table: BoundTable, writes: Sequence[RowChange]) -> Iterator[RowsCheck]:
    """Yield a check that the rows hold what was read: in the written columns, or in all of them for a delete."""
    if not writes:
        return
    columns = [
        *table.identity,
        *table.key,
        *table.scope,
        *sorted({column for row_change in writes for column in row_change.values}),
    ]
    if any(row_change.kind is WriteKind.DELETE for row_change in writes):
        columns += table.read_columns
    elif table.catalog.rewrites:  # An edit made meanwhile would be recorded as the work of a trigger.
        columns += table.columns
    yield _rows_unchanged(purpose, [row_change.row for row_change in writes], table.identity, columns)


def _parents_unchanged(
    table: BoundTable, column: str, reference: Reference, writes: Sequence[RowChange]
) -> Iterator[RowsCheck]:
    """Yield a check that the existing rows which the writes refer to still have the same id and name."""
    position = table.positions[column]
    names = {write.row.seed[position] for write in writes if write.row.seed is not None and write.touches((column,))}
    targets = (reference.targets.get(name) for name in names if isinstance(name, str))
    rows = [row for row in targets if row and row.database is not None and referenced_key(row, reference.link)]
    if rows:
        by = reference.link.parent_columns
        yield _rows_unchanged(
            Purpose.POINT_AT, rows, by, [*by, *reference.parent.scope, *(path.first_column for path in reference.paths)]
        )


def _rows_unchanged(purpose: Purpose, rows: Sequence[Row], by: Names, columns: Sequence[str]) -> RowsCheck:
    distinct = tuple(dict.fromkeys(columns))
    match = Match(by, [cast("Key", row.stored_in(by)) for row in rows])
    return RowsCheck(purpose, rows[0].table.catalog, distinct, match, [row.stored_in(distinct) for row in rows])
