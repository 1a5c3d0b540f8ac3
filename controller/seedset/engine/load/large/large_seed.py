"""A large table's sources, read so that only a chunk of their rows is ever unpacked."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain, compress, count
from types import MappingProxyType
from typing import Any

from seedset.driver_api.contract import Driver
from seedset.engine.load.cells import CellConverter
from seedset.engine.load.seed import SeedRows
from seedset.merge.model import BoundTable
from seedset.rows import Faults, SourceRows, digests_of
from seedset.rows.packed import BLOCK, as_packed, blocks_of, cells_at, encoded

CHUNK_BLOCKS = 16
CHUNK_ROWS = CHUNK_BLOCKS * BLOCK


class LargeSeed:
    """The rows of a table's sources, none of which is an overlay. A row's *position* counts through them all."""

    def __init__(self, driver: Driver, table: BoundTable, sources: Sequence[SourceRows]) -> None:
        self.table, self.sources, self._driver = table, sources, driver
        self.digests = digests_of(sources)

    def __len__(self) -> int:
        return len(self.digests)

    def converted(self) -> Iterator[tuple[range, Sequence[Sequence[Any]] | None]]:
        """Yield each chunk's positions and its columns in canonical text, or None if it has a fault or a warning."""
        for offset, rows in self._with_offsets():
            chunks = {name: as_packed(cells).chunks(CHUNK_BLOCKS) for name, cells in rows.columns.items()}
            for start in range(0, len(rows.lines), CHUNK_ROWS):
                columns = MappingProxyType({name: next(each) for name, each in chunks.items()})
                chunk = replace(rows, columns=columns, lines=rows.lines[start : start + CHUNK_ROWS])
                converter = CellConverter(self._driver, self.table, Faults(), hide_values=True)
                converted = SeedRows(self._driver, converter).columns([chunk])
                positions = range(offset + start, offset + start + len(chunk.lines))
                yield positions, None if converter.faults or converter.warnings else converted

    def only(self, positions: Sequence[int]) -> Sequence[SourceRows]:
        """Return the sources with just the rows at these positions, which must be in order."""
        if len(positions) == len(self):
            return self.sources
        narrowed = []
        for offset, rows in self._with_offsets():
            own = positions[bisect_left(positions, offset) : bisect_left(positions, offset + len(rows.lines))]
            indexes = [position - offset for position in own]
            columns = {name: cells_at(cells, indexes) for name, cells in rows.columns.items()}
            narrowed.append(replace(rows, columns=MappingProxyType(columns), lines=[rows.lines[n] for n in indexes]))
        return narrowed

    def one_for_each_name(self, passed_over: Collection[int] = ()) -> set[int]:
        """Return the positions of rows that between them have every name that the rows give in a reference.

        Rows whose digests are `passed_over` don't count.
        """
        chosen: set[int] = set()
        for offset, rows in self._with_offsets() if self.table.references else ():
            counted = [digest not in passed_over for digest in self.digests[offset : offset + len(rows.lines)]]
            for name in self.table.references:
                texts: Iterable[bytes] = [b""] * len(rows.lines)
                if name in rows.columns:
                    texts = chain.from_iterable(map(encoded, blocks_of(rows.columns[name])))
                chosen.update(dict(compress(zip(texts, count(offset)), counted)).values())
        return chosen

    def _with_offsets(self) -> Iterator[tuple[int, SourceRows]]:
        """Yield each source with the position of its first row."""
        return zip(accumulate((len(rows.lines) for rows in self.sources), initial=0), self.sources, strict=False)
