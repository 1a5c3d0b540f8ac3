"""The rows of a large table's first load, kept as lines of JSON: what the plan's id, its digests and its pages need.

A sample of them goes through the merge: the first row, and one for each name in a reference. It finds out what an
insert into this table needs. The others then take the same step.
"""

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress, count, pairwise, starmap
from operator import lt
from typing import Any

from pydantic_core import from_json, to_json

from seedset.driver_api.schema import Values
from seedset.engine.load.large.large_seed import LargeSeed
from seedset.rows.packed import PackedCells
from seedset.util.batches import batches

BLOCK_ROWS = 500
_SORTED_AT_ONCE = 250_000


class NewRows:
    """A seed's rows in canonical text, all of which are to be inserted."""

    def __init__(self, seed: LargeSeed) -> None:
        self.table, self.digests = seed.table, seed.digests
        self.key_columns: Sequence[Any] = [PackedCells() for _ in seed.table.key]
        self.faulty: list[int] = []
        """The positions of the rows that the ordinary way must report on. With any, the rest is of no use."""
        lines = map(to_json, chain.from_iterable(self._converted(seed)))
        self.blocks = list(map(b"\n".join, batches(lines, BLOCK_ROWS)))
        """Each has a line for each of `BLOCK_ROWS` rows."""
        self.sample = sorted({0, *seed.one_for_each_name()})
        self._order = None if self.faulty else self._order_of_keys()

    def __len__(self) -> int:
        return len(self.digests)

    def rows(self, start: int, stop: int) -> Iterator[Values]:
        """Return the rows from one position up to another."""
        return chain.from_iterable(map(_as_rows, self.blocks_between(start, stop)))

    def blocks_between(self, start: int, stop: int) -> Iterator[bytes]:
        """Yield the lines from one position up to another, a block at a time."""
        for first in range(start - start % BLOCK_ROWS, stop, BLOCK_ROWS) if start < stop else ():
            block = self.blocks[first // BLOCK_ROWS]
            is_whole = start <= first and first + BLOCK_ROWS <= stop
            yield block if is_whole else b"\n".join(block.split(b"\n")[max(start - first, 0) : stop - first])

    def has_sample(self, rows: Sequence[object]) -> bool:
        """Tell whether loading has left the sample's rows as they are here. It may respell a reference."""
        return not self.faulty and list(map(to_json, rows)) == list(self._lines_at(self.sample))

    def json_by_key(self, most: int) -> Iterator[bytes]:
        """Yield JSON lists of so many rows, in the order of the keys. An unsorted seed takes a few passes."""
        parts: Iterator[Iterable[bytes]]
        if self._order is None:
            parts = (self.blocks_between(start, min(start + most, len(self))) for start in range(0, len(self), most))
        else:
            lines = chain.from_iterable(map(self._lines_at, batches(self._order, _SORTED_AT_ONCE)))
            parts = batches(lines, most)
        return (_as_list(b"\n".join(part)) for part in parts)

    def _converted(self, seed: LargeSeed) -> Iterator[Iterator[Values]]:
        for positions, columns in seed.converted():
            if columns is None:
                self.faulty += positions
                continue
            for keys, cells in zip(self.key_columns, columns, strict=False):
                keys.extend(cells)
            yield zip(*columns, strict=True)

    def _lines_at(self, positions: Sequence[int]) -> Iterator[bytes]:
        wanted, lines = bytearray(len(self)), dict[int, bytes]()
        for position in positions:
            wanted[position] = True
        for start, block in zip(count(0, BLOCK_ROWS), self.blocks):
            if any(flags := wanted[start : start + BLOCK_ROWS]):
                lines.update(compress(enumerate(block.split(b"\n"), start), flags))
        return map(lines.__getitem__, positions)

    def _keys(self) -> Iterator[Any]:
        """Yield what sorts as the keys do."""
        columns = self.key_columns
        return iter(columns[0]) if len(columns) == 1 else zip(*columns, strict=True)

    def _order_of_keys(self) -> Sequence[int] | None:
        """Return the positions in the order of the keys, or None if they are in it. Note those that share a key."""
        if all(starmap(lt, pairwise(self._keys()))):
            return None
        keys = list(self._keys())
        order = array("I", sorted(range(len(keys)), key=keys.__getitem__))
        if not all(map(lt, map(keys.__getitem__, order), map(keys.__getitem__, order[1:]))):
            repeated = {key for key, times in Counter(keys).items() if times > 1}
            self.faulty = list(compress(count(), map(repeated.__contains__, keys)))
        return order


def _as_list(lines: bytes) -> bytes:
    return b"[%b]" % lines.replace(b"\n", b",")


def _as_rows(block: bytes) -> Iterator[Values]:
    return map(tuple, from_json(_as_list(block), cache_strings=False))
