"""The digest of a large first load, worked out while the server is busy with its rows."""

from collections.abc import Iterator, Sequence
from operator import itemgetter

from seedset.driver_api.contract import Progress
from seedset.driver_api.digests import lines_digest, rows_digest
from seedset.driver_api.writes import Operands
from seedset.engine.load.large.new_rows import NewRows
from seedset.util.batches import batches


class NewRowsDigest:
    """The `rows_digest` of one table's new rows, a block at a time."""

    def __init__(self, new: NewRows, inserted: Sequence[Operands]) -> None:
        self._new, self._inserted, self._sum = new, inserted, 0
        self._terms: Iterator[int] | None = None

    def advance(self, progress: Progress) -> bool:
        """Digest one more block, and tell whether there was one. The rows that it refers to must have their ids."""
        self._terms = self._terms or self._of_blocks(progress)
        term = next(self._terms, None)
        self._sum += term or 0
        return term is not None

    def total(self, progress: Progress) -> int:
        """Digest the blocks that are left, and return the digest of all."""
        while self.advance(progress):
            pass
        return self._sum

    def _of_blocks(self, progress: Progress) -> Iterator[int]:
        table = self._new.table
        if not table.references:
            return (lines_digest(block.split(b"\n")) for block in self._new.blocks)
        managed = map(itemgetter(slice(len(table.columns))), progress.resolve(self._inserted))
        return map(rows_digest, batches(managed, 500))
