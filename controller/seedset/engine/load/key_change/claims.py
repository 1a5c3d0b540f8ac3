"""Decides which seed row an entry that was made under another key is about, and which table row goes with it."""

from collections.abc import Collection, Sequence

from seedset.engine.load.key_change.ids import Evidence, RecordedIds
from seedset.engine.load.key_change.rekeying import MOST_NAMED, give, recorded_key
from seedset.engine.load.old_entries import OldEntry
from seedset.engine.load.renames import returning_rows
from seedset.engine.load.row_index import RowIndex
from seedset.merge.model import UNKNOWN, Row


class AmbiguousError(Exception):
    """It cannot be told which row an entry is about. The text says why."""


class Claims:
    """The seed rows that one table's old entries have gone to."""

    def __init__(self, index: RowIndex, ids: RecordedIds, entries: Sequence[OldEntry]) -> None:
        self._index, self._table, self._ids = index, index.table, ids
        self._given: dict[Row, OldEntry] = {}
        self._without_row: dict[Row, OldEntry] = {}
        """Seed rows that have an entry's old key, and whose new key finds a row that is not that entry's."""
        self._plainly_claimed = {row for entry in entries for row in self._plain_claims(entry)}

    def give_to_seed_row(self, entry: OldEntry) -> bool:
        """Give an entry to the seed row that it is about, and tell whether there was one."""
        row = None if entry.out_of_scope else self._seed_row(entry)
        if row is None or not self._is_free(entry, row):
            return False
        if row.database is None:
            self._give_under_old_key(entry, row)
        elif not self._is_its_row(entry, row):
            if entry.in_seed and not entry.decoded.history.remembered:
                self._without_row[row] = entry
            return False
        elif (other := self._without_row.get(row)) and not entry.in_seed:
            raise AmbiguousError(f"is {row} in the table, but in the seed that is {other.name(self._table)}")
        else:
            give(self._index, row, entry, unrecorded=row.seed)
        self._given[row] = entry
        return True

    def _seed_row(self, entry: OldEntry) -> Row | None:
        """Return the seed row with the entry's old key. Among several, the table or the last applied decides."""
        rows = entry.in_seed
        if not rows:
            return self._seed_row_by_new_key(entry)
        if len(rows) > 1:
            holders = self._holders(entry)
            rows = [row for row in rows if row in holders] or rows
        if len(rows) == 1:
            return rows[0]
        if (recorded := self._by_recorded_key(entry)) not in rows:
            raise AmbiguousError(f"could be {' or '.join(map(str, rows[:MOST_NAMED]))}")
        return recorded

    def _seed_row_by_new_key(self, entry: OldEntry) -> Row | None:
        """Return the seed row with the new key that the entry, or else its table row, has."""
        recorded, holders = self._by_recorded_key(entry), self._holders(entry)
        if holders and recorded not in holders and recorded in self._plainly_claimed:
            recorded = None  # That seed row is another entry's, and this one has a row of its own.
        if recorded and recorded.seed is not None and not holders:
            self._refuse_if_a_former_key_returns(entry, recorded)
        # If the entry and the table disagree, the entry wins here, and the run stops later.
        known = [row for row in (recorded, holders[0] if len(holders) == 1 else None) if row]
        if not known:
            return self._ids.followed_seed_row(entry)
        return next((row for row in known if row.seed is not None), None)

    def _by_recorded_key(self, entry: OldEntry) -> Row | None:
        return self._index.find(self._table.key_of(recorded_key(self._table, entry)))

    def _holders(self, entry: OldEntry) -> list[Row | None]:
        """Return, for each table row that the old key finds, the row of the index that the new key has given it to."""
        return list(map(self._index.holder, self._ids.table_rows(entry)))

    def _plain_claims(self, entry: OldEntry) -> Collection[Row | None]:
        """Return the seed rows with the entry's old key, or else the one that has its last applied and its row."""
        return entry.in_seed or {self._by_recorded_key(entry)}.intersection(self._holders(entry))

    def _refuse_if_a_former_key_returns(self, entry: OldEntry, row: Row) -> None:
        """Fail if a deleted row could be this seed row, which has its recorded key, or one that it once was."""
        history = entry.decoded.history
        if history.remembered or (row.database is not None and self._ids.alone_prove(entry, row)):
            return
        for other in returning_rows(self._index, row.key, history):
            if other is not row:
                raise AmbiguousError(f"could be {row} or {other}, which it once was")

    def _is_free(self, entry: OldEntry, row: Row) -> bool:
        """Tell whether a seed row has no entry yet. Fail if this entry has as good a claim to it as an earlier one."""
        earlier = self._given.get(row)
        if earlier and bool(earlier.in_seed) == bool(entry.in_seed) and bool(earlier.in_table) == bool(entry.in_table):
            raise AmbiguousError(f"and {earlier.name(self._table)} both lead to {row}")
        return row.packed_entry is None

    def _is_its_row(self, entry: OldEntry, row: Row) -> bool:
        """Tell whether the table row that the new key finds is the entry's. If it cannot be shown, it is adopted."""
        if row in self._holders(entry):
            return True
        if found := self._ids.possible_rows(entry):
            raise AmbiguousError(f"is the row now keyed {found[0]}, but the seed's {row} is another row of the table")
        if entry.in_table is None:
            return self._ids.evidence(entry, row) in (Evidence.SAME, Evidence.NONE)
        return self._ids.alone_prove(entry, row)

    def _give_under_old_key(self, entry: OldEntry, row: Row) -> None:
        """Give an entry to a seed row whose new key finds nothing, with the table row that the old key finds."""
        if only := self._row_under_old_key(entry, row):
            self._index.set_database_side(row, only)
        # Without proof, a key part that was never applied must not pass for its default: the row may be another's.
        is_proven = only is None or self._ids.evidence(entry, only) is Evidence.SAME
        give(self._index, row, entry, unrecorded=None if is_proven else [UNKNOWN] * len(row.key))
        row.found_elsewhere = True

    def _row_under_old_key(self, entry: OldEntry, row: Row) -> Row | None:
        """Return the entry's table row, or None if it has been deleted."""
        found = self._ids.possible_rows(entry)
        if len(found) > 1:
            raise AmbiguousError(f"fits {len(found)} rows of the table, and none of them is {row}")
        if found and (holder := self._index.holder(found[0])):
            raise AmbiguousError(f"is {row} in the seed, but {holder} in the table")
        if found and self._ids.evidence(entry, found[0]) is Evidence.DOUBTFUL:
            raise AmbiguousError(f"is {row} in the seed, but finds only {found[0]}, which has another id")
        return found[0] if found else None
