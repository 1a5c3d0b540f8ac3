"""What the stages after loading need to know of a large table, of which they get only some rows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

from seedset.engine.load.large.new_rows import NewRows
from seedset.engine.load.large.settled_rows import SettledRows
from seedset.engine.load.seed import SeedRows
from seedset.engine.load.similar_keys import appearance
from seedset.merge.model import Row


class AllRowsNeededError(Exception):
    """The merge of the rows that were loaded may depend on one that was left out."""


@dataclass(frozen=True)
class FilteredTable:
    """A large table's rows: those that are loaded, and either the settled or the new ones."""

    settings: str
    """The digest of all that decides what a source's text means for this table."""
    digests: Sequence[int]
    """Of the text of every row of the seed."""
    loaded: Sequence[int]
    """The positions of those that are loaded."""
    has_old_digests: bool
    """The pages lack the digests of the rows' texts, so a commit writes them all again."""
    settled: SettledRows | None = None
    new: NewRows | None = None
    witnesses: Collection[int] = ()
    """The positions of settled rows that are loaded all the same: one for each name in a reference."""

    def source_digests(self, seed: SeedRows) -> Mapping[Row, int]:
        """Return the digest of each loaded row's text. A row that gets a warning must get it on every run."""
        digests = map(self.digests.__getitem__, self.loaded)
        return {} if seed.converter.warnings else dict(zip(seed.rows, digests, strict=True))

    def check(self, seed: SeedRows, rows: Sequence[Row]) -> None:
        """Raise `AllRowsNeededError` unless the loaded rows, now matched, are independent of the others."""
        if self.new and not self.new.has_sample([row.seed for row in rows]):
            raise AllRowsNeededError
        if not (self.settled and self.settled.count):
            return
        if not all(map(_is_in_sync, compress(seed.rows, map(self.witnesses.__contains__, self.loaded)))):
            raise AllRowsNeededError  # A name now stands for another row, or for none.
        if any(row.found_elsewhere or (row.last_applied and row.last_applied.stored) for row in rows):
            raise AllRowsNeededError  # Its table row may be one that is settled under its own key.
        # A row that comes or goes may repeat a settled row's key, or look like it.
        looks = {appearance(row.key) for row in rows if row.seed is None or row.packed_entry is None}
        if looks and self.settled.count_entries(lambda values: appearance(seed.table.key_of(values)) in looks):
            raise AllRowsNeededError


def _is_in_sync(row: Row) -> bool:
    return row.last_applied is not None and row.seed == row.database == row.last_applied.values and not row.outdated
