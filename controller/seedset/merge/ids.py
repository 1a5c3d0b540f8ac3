"""The ids of conflicts, plans and kept edits. People commit these to git, so what goes into them must not change."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from operator import attrgetter

from pydantic_core import to_json

from seedset.merge.model import BoundTable
from seedset.merge.rows import DetectedConflict, RowChange, WriteKind
from seedset.merge.values import edits
from seedset.util.batches import batches
from seedset.util.digests import ID_LENGTH, short_id

ROWS_PER_CHUNK = 10_000


def conflict_id(conflict: DetectedConflict) -> str:
    """Return a digest of the conflict's place and its three values."""
    row, column, path = conflict.place
    content = [conflict.kind, row.table.label, row.key, column, sorted(conflict.sides.items())]
    if path is not None:
        content.append(path)
    return short_id(content, secret=not row.table.sensitive.isdisjoint(conflict.sides))


def kept_id(content: object) -> str:
    """Return the id of a kept edit or delete. It is quicker than `short_id`, since a run may need 100,000."""
    return hashlib.sha256(to_json(content)).hexdigest()[:ID_LENGTH]


def secret_kept_id(content: object) -> str:
    """Return the id of a kept edit of a sensitive value, stretched so that guessing the value from it is slow."""
    return short_id(content, secret=True)


def all_conflicts_id(ids: Iterable[str]) -> str | None:
    """Return one id that stands for exactly these conflicts, or None if there are none."""
    ordered = sorted(ids)
    return short_id(ordered) if ordered else None


def plan_id(writes: Sequence[RowChange], all_inserts: Mapping[BoundTable, Iterable[bytes]] | None = None) -> str:
    """Return a digest of the writes. It does not depend on the order of rows, the time, or generated ids.

    Where `writes` has only a sample of a table's inserts, `all_inserts` has them all in the order of the keys, as
    JSON lists of `ROWS_PER_CHUNK` rows.
    """
    groups: dict[tuple[BoundTable, WriteKind | None], list[tuple[object, ...]]] = defaultdict(list)
    for (table, kind), alike in groupby(writes, attrgetter("row.table", "kind")):
        content = attrgetter("row.seed") if kind is WriteKind.INSERT else _update_or_delete_content
        groups[table, kind] += map(content, alike)
    digest = hashlib.sha256()
    for table, kind in sorted(groups, key=lambda group: (group[0].label, group[1])):
        contents = groups[table, kind]
        # Each starts with its key, and no two keys are equal. An insert's key may hold None, which has no order.
        contents.sort(key=table.key_of if kind is WriteKind.INSERT and table.spec.null_keys else None)
        digest.update(to_json([table.label, kind, table.columns]))
        for chunk in (all_inserts or {}).get(table) or map(to_json, batches(contents, ROWS_PER_CHUNK)):
            digest.update(chunk)
    return short_id(digest.hexdigest(), secret=any(table.sensitive for table, _ in groups))


def _update_or_delete_content(row_change: RowChange) -> tuple[object, ...]:
    """Return what the plan's id covers of one write: the key, and the old and new values."""
    row, table = row_change.row, row_change.row.table
    assert row.database is not None
    if row_change.kind is WriteKind.DELETE:
        return (row.key, row.database, sorted(edits(row).items()))
    mark_is_a_time = row.seed is None and table.spec.retire is not None and table.spec.retire.value is None
    values = []
    for column, new in sorted(row_change.values.items()):
        old = row.database[table.positions[column]] if column in table.positions else row.stored(column)
        values.append((column, old, None if mark_is_a_time else new))
    return (row.key, values)
