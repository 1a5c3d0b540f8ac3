"""Finds the seeded rows whose key an admin has changed: by the key that the ledger has for them, or by their id."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from seedset.api.errors import Reason, SeedSetError
from seedset.api.tables import OnRemove
from seedset.driver_api.schema import Key, RowIds, Value
from seedset.engine.load.keys import folded
from seedset.engine.load.likeness import agreements, suggest_other_rows
from seedset.engine.load.renames import hinted_keys, returning_rows
from seedset.engine.load.row_index import RowIndex
from seedset.ledger.pages import PageId
from seedset.merge.model import Row

MOST_WARNINGS = 5


def follow_recorded_local_keys(index: RowIndex) -> None:
    """Give each row the table row that has its recorded local key. If there is none, the seed's key counts again."""
    table = index.table
    keys = {
        row: tuple(map(history.local_key.get, table.key, row.key))
        for row, history in index.pages.histories.items()
        if history.local_key
    }
    if not keys:
        return
    found = index.read(table.key, table.stored_keys(keys.values()))
    tokens = folded(index.driver, table, [*keys.values(), *(each.key for each in found)])
    by_token: dict[object, list[Row]] = defaultdict(list)
    for token, each in zip(tokens[len(keys) :], found, strict=True):
        by_token[token].append(each)
    for row, token in zip(keys, tokens, strict=False):
        only = _only_row(index, row, by_token[token])
        if only and _follow(index, row, only):
            continue
        if row in index.with_shared_key:
            index.refuse_duplicate(row)
        index.forget_local_key(row)


def _only_row(index: RowIndex, row: Row, found: list[Row]) -> Row | None:
    """Return the table row with a row's local key. Among several the recorded id decides, or else the run stops."""
    if len(found) > 1 and (column := index.table.id_column):
        found = [each for each in found if each.stored(column) == index.pages.ids.get(row)] or found
    if len(found) > 1:
        index.refuse_duplicate(row)
    return found[0] if len(found) == 1 else None


def follow_ids(index: RowIndex, foreign_keys: Collection[Key]) -> None:
    """Look for each missing row by its recorded id, and follow it or warn, as `onLocalRename` says.

    Ids prove nothing once any seeded row has another than was recorded, since the table may have been renumbered.
    Where no seeded row is left to show that, `Follow` goes by the values of the rows that the ids find.
    """
    table, ids, column = index.table, index.pages.ids, index.table.id_column
    if column is None:
        return
    recorded = [row for row in index.rows.values() if row.packed_entry is not None]
    unrecorded = [row for row in recorded if row.database is not None and ids.get(row) != row.stored(column)]
    absent = [row for row in recorded if row.database is None and row in ids]
    # A remembered row may have the id of a managed one, which then counts.
    missing = {str(ids[row]): row for row in sorted(absent, key=lambda row: not _is_set_aside(index, row))}
    changed = {str(ids[row]): row for row in unrecorded if row in ids}
    is_any_kept = any(row.database and row in ids for row in {*recorded} - {*unrecorded})
    # If several ids have changed and none is kept, the table was plainly renumbered.
    sought = [*missing, *changed] if is_any_kept or len(changed) == 1 else missing
    found = {each.stored(column): each for each in index.read((column,), [(row_id,) for row_id in sought])}
    is_renumbered = bool(changed) or index.may_be_renumbered
    is_renumbered |= table.follows_renames and not is_any_kept and _are_others(missing, found)
    warnings = _displaced_rows(index, {row: found.get(row_id) for row_id, row in changed.items()})
    hinted = hinted_keys(index) if missing else set()
    for row in absent:
        if is_renumbered or str(ids[row]) not in found:
            del ids[row]
            unrecorded.append(row)
    for row_id, row in missing.items():
        other = found.get(row_id)
        if other is None or other.key in foreign_keys:
            continue
        if _is_set_aside(index, row) and row.key not in hinted and not _is_back_under_its_key(index, other):
            continue
        may_be_renamed = row.key in hinted or returning_rows(index, row.key, index.history(row))
        if table.follows_renames and not is_renumbered and table.is_whole_key(other.key):
            row.outdated |= _follow(index, row, other)
        elif row.seed is None and table.spec.on_remove is OnRemove.KEEP and not may_be_renamed:
            continue  # It is being released, so nothing is missed.
        elif _seems_the_same(index, row, other) and (table.follows_renames or not is_renumbered):
            warnings.append(_warning(row, other, is_renumbered))
    for row in unrecorded:
        # No commit renews a remembered row's id, so it would show the table as renumbered for ever.
        if _is_set_aside(index, row) and row.database is not None and ids.pop(row, None) is None:
            continue
        if table.follows_renames:
            row.outdated = True
        elif row.page is not None:
            index.pages.stale.add(PageId(index.pages.section, row.page))
    more = [f"{len(warnings) - MOST_WARNINGS} more rows of {table.label} seem to live on under other keys"]
    index.warnings += warnings[:MOST_WARNINGS] + more * (len(warnings) > MOST_WARNINGS)


def _are_others(missing: Mapping[str, Row], found: Mapping[Value, Row]) -> bool:
    """Tell whether the rows that have the missing rows' ids seem, by their values, to be other rows."""
    pairs = [(row.last_applied, found[row_id]) for row_id, row in missing.items() if row_id in found]
    return suggest_other_rows(each for entry, other in pairs if entry for each in agreements(entry, other))


def _displaced_rows(index: RowIndex, by_recorded_id: Mapping[Row, Row | None]) -> list[str]:
    """Warn of rows that seem to have been renamed, and their keys given to other rows. Under `Follow`, fail.

    A renumbering of part of the table can look just the same, so neither row can be taken for the seeded one.
    """
    table = index.table
    displaced = {
        row: other
        for row, other in by_recorded_id.items()
        if other and not ((holder := index.holder(other)) and holder.packed_entry)
    }
    if len(displaced) < len(by_recorded_id) or not (
        table.follows_renames or table.catalog.row_ids is RowIds.NEVER_REUSED
    ):
        return []
    causes = [
        f"{row} seems to live on as {other}, which has its id, and another row has its key"
        for row, other in displaced.items()
        if not _is_set_aside(index, row)
    ]
    if causes and table.follows_renames:
        message = (
            f"{'; '.join(causes[:MOST_WARNINGS])}. To follow the old row, give the new one another key for one apply."
            " To take the new row, or if the table was renumbered, apply once with onLocalRename: Warn"
        )
        raise SeedSetError(Reason.SCHEMA_MISMATCH, message)
    return [
        f"{cause}. The seed's changes reach that other row. If they should not, change the keys back"
        for cause in causes
    ]


def _is_set_aside(index: RowIndex, row: Row) -> bool:
    """Tell whether a row is only remembered, and has not come back to the seed."""
    return row.seed is None and index.history(row).remembered


def _is_back_under_its_key(index: RowIndex, found: Row) -> bool:
    """Tell whether, under `Follow`, a new seed row has taken the key that an admin gave to this table row."""
    holder = index.holder(found)
    return index.table.follows_renames and holder is not None and holder.packed_entry is None


def _follow(index: RowIndex, row: Row, found: Row) -> bool:
    """Make a table row the database side of a row that has another key, and tell whether that could be done."""
    holder = index.holder(found)
    if holder is None:
        index.set_database_side(row, found)
        row.found_elsewhere = True
        return True
    if holder.packed_entry is not None:
        return False
    if row.seed is not None:
        message = (
            f"The table has {row} under the key of {holder}, and the seed has both."
            f" Drop {row} from the seed to accept the new key, or change one of the keys"
        )
        raise SeedSetError(Reason.SCHEMA_MISMATCH, message)
    index.move_entry(row, holder)  # The seed has taken the admin's key.
    index.forget_local_key(holder)
    index.add_former_keys(holder, [row.key])
    holder.outdated = True
    return True


def _seems_the_same(index: RowIndex, row: Row, found: Row) -> bool:
    """Tell whether a table row with a missing row's id is worth a warning. Where ids are reused, values must agree."""
    table, entry, holder = row.table, row.last_applied, index.holder(found)
    if holder and holder.packed_entry and not _is_set_aside(index, holder):
        return False
    assert entry is not None
    return all(agreements(entry, found)) or table.catalog.row_ids is RowIds.NEVER_REUSED


def _warning(row: Row, found: Row, is_renumbered: bool) -> str:
    start = f"{row} counts as deleted, but seems to live on as {found}, which the seed's changes do not reach."
    if is_renumbered:
        return f"{start} It is not followed, because the table may have been renumbered: change the key back"
    if row.table.catalog.row_ids is RowIds.NEVER_REUSED and not row.table.follows_renames:
        return f"{start} Change the key back, or set onLocalRename: Follow"
    return f"{start} Change the key back, or give the new key to the seed"
