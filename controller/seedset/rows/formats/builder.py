"""Rows turned into columns a batch at a time, so that no reader ever holds a list or dict for every row."""

from array import array
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain, repeat

from seedset.rows import limits
from seedset.rows.packed import BLOCK, Block, PackedCells
from seedset.rows.source_rows import Cell, Gap

_LEFT_OUT = Gap.LEFT_OUT


class SourceRowsBuilder:
    """Collects the rows of one source into columns, within the limits on rows and columns."""

    def __init__(self, room: int) -> None:
        self.room = room
        """How many rows the SeedSet may still have."""
        self.columns: dict[str, PackedCells] = {}
        self.lines = array("I")
        self.line_digests = array("Q")
        """Of the rows that are each one plain line. If all are, these spare digesting the rows' cells."""
        self._given = 0
        self._records: list[Mapping[str, Cell]] = []
        self._record_lines: list[int] = []

    def add_record(self, record: Mapping[str, Cell], line: int) -> None:
        self._records.append(record)
        self._record_lines.append(line)
        if len(self._records) == BLOCK:
            self.flush()

    def flush(self) -> None:
        records, lines = self._records, self._record_lines
        if not records:
            return
        self._records, self._record_lines = [], []
        names = dict.fromkeys(chain.from_iterable(records))
        limits.check_width(len(names), lines[0])
        batch = {name: [record.get(name, _LEFT_OUT) for record in records] for name in names}
        self.add_columns(batch, lines, given=sum(map(len, records)))

    def add_columns(self, batch: Mapping[str, Iterable[Cell]], lines: Sequence[int], given: int | None = None) -> None:
        """Add rows, column by column. `given` counts the cells that they do not leave out."""
        self.flush()
        self._make_room(batch, lines, given)
        for name, cells in self.columns.items():
            cells.extend(batch[name] if name in batch else repeat(_LEFT_OUT, len(lines)))

    def add_texts(self, batch: Mapping[str, Block], lines: Sequence[int], marker: str, meaning: Gap | None) -> None:
        """Add rows that have a plain text in every column. Those that equal `marker` stand for `meaning`."""
        self._make_room(batch, lines, None)
        for name, cells in self.columns.items():
            cells.extend_texts(batch[name], len(lines), marker, meaning)

    def _make_room(self, batch: Collection[str], lines: Sequence[int], given: int | None) -> None:
        """Check the limits, start the columns that are new, and note the lines."""
        before, after = len(self.lines), len(self.lines) + len(lines)
        if after > self.room:
            raise limits.RowLimitError
        new = [name for name in batch if name not in self.columns]
        width = len(self.columns) + len(new)
        limits.check_width(width, lines[0])
        self._given += len(batch) * len(lines) if given is None else given
        limits.check_density(width * after, self._given, lines[0])
        for name in new:
            self.columns[name] = PackedCells(repeat(_LEFT_OUT, before))
        self.lines.fromlist(list(lines))
