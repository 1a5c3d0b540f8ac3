"""Weighs the ids that entries have recorded. They count only as far as the table's rows have kept theirs."""

from collections.abc import Sequence
from enum import Enum, auto
from functools import cached_property

from seedset.driver_api.schema import RowIds, Value
from seedset.engine.load.likeness import agreements, suggest_other_rows
from seedset.engine.load.old_entries import OldEntry
from seedset.engine.load.row_index import RowIndex
from seedset.merge.model import Row


class Evidence(Enum):
    """What the recorded id says of a table row that an entry's key finds."""

    NONE = auto()
    """No id was recorded, or a renumbering may have given the row its id."""
    SAME = auto()
    OTHER = auto()
    """It has another id, while the table's other rows have kept theirs."""
    DOUBTFUL = auto()
    """It has another id, and there are too few rows to tell whether the table was renumbered."""


class RecordedIds:
    """The ids of one table's old entries, against those of the rows that the old keys find."""

    def __init__(self, index: RowIndex, entries: Sequence[OldEntry]) -> None:
        self._index, self._table = index, index.table
        recorded = [(entry.decoded.row_id, entry.in_table) for entry in entries if entry.decoded.row_id is not None]
        kept = [row_id in map(self._id, rows) for row_id, rows in recorded if rows and self._table.id_column]
        self._kept, self._changed = kept.count(True), kept.count(False)
        self.may_be_renumbered = self._changed >= max(self._kept, 1)

    def evidence(self, entry: OldEntry, row: Row) -> Evidence:
        """Return what an entry's id says of a table row."""
        is_renumbered = self._changed > max(self._kept, 1)
        if entry.decoded.row_id is None or self._table.id_column is None or is_renumbered:
            return Evidence.NONE
        if self._id(row) == entry.decoded.row_id:
            return Evidence.NONE if self.may_be_renumbered else Evidence.SAME
        return Evidence.OTHER if self._kept > self._changed else Evidence.DOUBTFUL

    def alone_prove(self, entry: OldEntry, row: Row) -> bool:
        """Tell whether a row that the old key does not find is the entry's. An id that can be reused shows nothing."""
        return self.evidence(entry, row) is Evidence.SAME and self._table.catalog.row_ids is RowIds.NEVER_REUSED

    def table_rows(self, entry: OldEntry) -> list[Row]:
        """Return the table's rows with the entry's old key, or just the one of them that has its recorded id."""
        rows = entry.in_table or []
        return [row for row in rows if self.evidence(entry, row) is Evidence.SAME] or rows

    def possible_rows(self, entry: OldEntry) -> list[Row]:
        """Return those of `table_rows` that are not shown to be another's."""
        return [row for row in self.table_rows(entry) if self.evidence(entry, row) is not Evidence.OTHER]

    def followed_seed_row(self, entry: OldEntry) -> Row | None:
        """Return the seed row whose table row has the entry's id, under `Follow`: the seed took an admin's key."""
        may_follow = self._table.follows_renames and not self._changed and not entry.in_table
        row = self._seed_rows_by_id.get(entry.decoded.row_id) if may_follow and entry.decoded.row_id else None
        if row is None or self._kept:
            return row
        return None if suggest_other_rows(agreements(entry.decoded.entry, row, entry.source.columns.key)) else row

    @cached_property
    def _seed_rows_by_id(self) -> dict[Value, Row]:
        return {self._id(row): row for row in self._index.seed.rows if row.database is not None}

    def _id(self, row: Row) -> Value:
        return row.stored(self._table.id_column or "")
