"""Makes rows for the old entries that no seed row has claimed, so that `onRemove` or a rename can act on them.

An entry that could not be told from another row under the new key is released instead.
"""

from collections import Counter
from collections.abc import Collection, Sequence

from seedset.api.tables import OnRemove
from seedset.driver_api.schema import Key
from seedset.engine.load.key_change.ids import Evidence, RecordedIds
from seedset.engine.load.key_change.rekeying import give, mismatch, note_old_key, recorded_key
from seedset.engine.load.keys import folded
from seedset.engine.load.old_entries import OldEntry
from seedset.engine.load.renames import hinted_keys, returning_rows
from seedset.engine.load.row_index import RowIndex
from seedset.merge.model import Row


class UnclaimedEntries:
    """Those of one table. It must be made only once the seed's rows have had their entries."""

    def __init__(self, index: RowIndex, ids: RecordedIds, entries: Sequence[OldEntry]) -> None:
        self._index, self._table, self._ids, self._entries = index, index.table, ids, entries
        self._hinted = hinted_keys(index)

    def keep_or_release(self) -> None:
        """Give each entry a row of the index, or note it as released."""
        shared, lost = self._shared_keys(), self._with_anothers_key()
        for entry in self._entries:
            is_kept = entry not in lost and self._keep(entry, shared)
            if not is_kept and not entry.decoded.history.remembered:
                self._index.pages.orphans.append(entry.label)

    def _shared_keys(self) -> set[Key]:
        """Return those new keys of the entries' rows that several rows of the table have, unless a rename follows."""
        index, table = self._index, self._table
        keys = {
            row.key: None
            for entry in self._entries
            if entry.in_table and not self._will_be_renamed(entry, entry.in_table[0].key)
            for row in entry.in_table
            if table.is_whole_key(row.key)
        }
        found = [row.key for row in index.read(table.key, table.stored_keys(keys))] if keys else []
        tokens = folded(index.driver, table, found)
        counts = Counter(tokens)
        return {key for key, token in zip(found, tokens, strict=True) if counts[token] > 1}

    def _with_anothers_key(self) -> set[OldEntry]:
        """Return the entries whose row is gone and whose new key another row has: kept, they would pass to it."""
        index, table = self._index, self._table
        gone = {entry: table.key_of(recorded_key(table, entry)) for entry in self._entries if entry.in_table == []}
        keys = {
            entry: key
            for entry, key in gone.items()
            if table.is_whole_key(key) and not self._will_be_renamed(entry, key)
        }
        found = index.read(table.key, table.stored_keys(set(keys.values()))) if keys else []
        tokens = folded(index.driver, table, [*keys.values(), *(row.key for row in found)])
        rows = dict(zip(tokens[len(keys) :], found, strict=True))
        holders = {entry: rows[token] for entry, token in zip(keys, tokens, strict=False) if token in rows}
        return {entry for entry, row in holders.items() if not self._ids.alone_prove(entry, row)}

    def _keep(self, entry: OldEntry, shared: Collection[Key]) -> bool:
        """Make a row for an entry, and tell whether that could be done.

        With a new key that is `shared` it could not be found again, were it held or retired, so it is released.
        """
        index, table, is_renamed = self._index, self._table, self._is_about_to_be_renamed(entry)
        only = self._row_to_rename(entry) if is_renamed else self._row_to_remove(entry)
        values = recorded_key(table, entry, only)
        key = table.key_of(values)
        is_taken = (known := index.find(key)) and (known.seed is not None or known.packed_entry is not None)
        if entry.out_of_scope or is_taken or not table.is_whole_key(key):
            return False
        if only and ((only.key in shared and not is_renamed) or not table.is_whole_key(only.key)):
            self._warn_that_it_stays(entry, "the new key does not tell it from others")
            return False
        row = index.rows[key] = Row(table, key, found_elsewhere=bool(only and only.key != key))
        index.set_database_side(row, only)
        give(index, row, entry, unrecorded=values)
        if is_renamed:
            note_old_key(index, row, entry)
        return True

    def _is_about_to_be_renamed(self, entry: OldEntry) -> bool:
        found = self._ids.table_rows(entry)
        values = recorded_key(self._table, entry, found[0] if len(found) == 1 else None)
        return self._will_be_renamed(entry, self._table.key_of(values))

    def _will_be_renamed(self, entry: OldEntry, key: Key) -> bool:
        """Tell whether an entry has this new key only until a later step of this run renames its row."""
        history = entry.decoded.history
        return not history.remembered and (key in self._hinted or bool(returning_rows(self._index, key, history)))

    def _row_to_rename(self, entry: OldEntry) -> Row | None:
        """Return the one table row with the entry's old key that is its own, if any. Fail if that cannot be told."""
        found, name = self._ids.possible_rows(entry), entry.name(self._table)
        if len(found) > 1:
            raise mismatch(self._table, [f"{name} is renamed, and fits {len(found)} rows of the table"])
        if found and self._ids.evidence(entry, found[0]) is Evidence.DOUBTFUL:
            raise mismatch(self._table, [f"{name} is renamed, and finds only {found[0]}, which has another id"])
        return found[0] if found and not self._index.holder(found[0]) else None

    def _row_to_remove(self, entry: OldEntry) -> Row | None:
        """Return the table row with the entry's old key, if there is just one and nothing says that it is another's."""
        found = entry.in_table or []
        if len(found) > 1:
            self._warn_that_it_stays(entry, f"{len(found)} rows have that key")
        if len(found) != 1 or self._index.holder(found[0]):
            return None
        evidence = self._ids.evidence(entry, found[0])
        if evidence is Evidence.DOUBTFUL:
            self._warn(entry, f"counts as deleted, since its key finds only {found[0]}, which has another id")
        return None if evidence in (Evidence.OTHER, Evidence.DOUBTFUL) else found[0]

    def _warn_that_it_stays(self, entry: OldEntry, cause: str) -> None:
        if self._table.spec.on_remove is not OnRemove.KEEP:
            self._warn(entry, f"stays in the table, since {cause}. Remove it by hand")

    def _warn(self, entry: OldEntry, words: str) -> None:
        if not entry.decoded.history.remembered:
            self._index.warnings.append(f"{entry.name(self._table)} {words}")
