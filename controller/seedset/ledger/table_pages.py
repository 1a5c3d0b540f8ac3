"""Keeps track of one table's pages in the ledger, and works out which of them a commit must write.

An entry never moves between pages except to a new one, and new pages are written first. So on an engine without
transactions a commit that stops half way may leave an entry twice, which the next run mends, but never loses one.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count

from seedset.driver_api.contract import Page
from seedset.driver_api.schema import Key, TableName, Value
from seedset.ledger.encoding import EntryEncoder, RowHistory
from seedset.ledger.entries import RowsPage
from seedset.ledger.headings import section_of
from seedset.ledger.pages import PageId, bodies
from seedset.merge.model import Row

ROWS_PER_PAGE = 50


@dataclass
class TablePages:
    """What the load stage learned of one table's pages, as it matched their entries to rows."""

    table: TableName
    table_hints: Sequence[tuple[str, str]] = ()
    """The spec's `renamedFrom` of all tables, as old and new section."""
    next_number: int = 0
    """The first page number that no ledger name uses."""
    own: set[PageId] = field(default_factory=set)
    """The pages of this ledger name."""
    has_hashes: bool = False
    sizes: dict[int, int] = field(default_factory=dict)
    """How many entries each of this ledger name's pages has."""
    dirty: set[PageId] = field(default_factory=set)
    """Pages that must be rewritten or removed because they hold duplicate, orphaned or moved entries."""
    stale: set[PageId] = field(default_factory=set)
    """Pages that lack a column, ids or digests. Any commit rewrites them, but they are no reason for one."""
    orphans: list[Key] = field(default_factory=list)
    """Entries that no longer name a row, and are released."""
    taken: dict[PageId, tuple[RowsPage, set[int]]] = field(default_factory=dict)
    """Pages of other ledger names, and which of their entries move here."""
    released: list[RowsPage] = field(default_factory=list)
    """This ledger name's pages, if the table has left the manifest."""
    remembered: list[Row] = field(default_factory=list)
    """Rows that left the seed when a release went back, and have not returned. They take no part in the merge."""
    histories: dict[Row, RowHistory] = field(default_factory=dict)
    ids: dict[Row, Value] = field(default_factory=dict)
    """The primary keys that were recorded."""
    released_types: dict[str, str] = field(default_factory=dict)
    """The types of the columns in which entries have released values."""
    settled: Mapping[int, str] = field(default_factory=dict)
    """For pages with entries that were not loaded, the body that holds just those. See `engine/load/large`."""

    @cached_property
    def section(self) -> str:
        """The section that holds the table's entries from now on."""
        return section_of(self.table)

    def take(self, page: RowsPage, index: int) -> None:
        """Note that an entry on another ledger name's page is taken over."""
        self.taken.setdefault(page.id, (page, set()))[1].add(index)

    def writes(self, rows: Sequence[Row], changed: Iterable[Row], encoder: EntryEncoder) -> Iterator[Page]:
        """Yield the pages to write and to remove, so that the ledger holds the new entries of the changed rows."""
        rewritten, unplaced = self._assign(rows, changed, encoder)
        shrunk = [number for number in rewritten if number in self.settled]
        for number in shrunk:  # Its loaded entries move, so that the others need not be parsed.
            unplaced += rewritten.pop(number)
        numbers = count(self.next_number)
        for body in bodies(unplaced, ROWS_PER_PAGE, encoder.encode):
            yield Page(self.section, next(numbers), body)
        yield from (Page(self.section, number, self.settled[number]) for number in shrunk)
        for number, on_page in rewritten.items():
            texts = bodies(on_page, ROWS_PER_PAGE, encoder.encode)
            first = next(texts, None)
            yield from (Page(self.section, next(numbers), overflow) for overflow in texts)
            yield Page(self.section, number, first)
        yield from (page.removal() for page in sorted(self.dirty) if page.section != self.section)

    def _assign(
        self, rows: Sequence[Row], changed: Iterable[Row], encoder: EntryEncoder
    ) -> tuple[dict[int, list[Row]], list[Row]]:
        """Return the rows of each page that is rewritten, and those that need new pages."""
        numbers = {page.number for page in self.dirty | self.stale if page.section == self.section}
        unplaced: list[Row] = []
        for row in changed:
            if row.page is not None:
                numbers.add(row.page)
            elif encoder.entry_of(row):
                unplaced.append(row)
        if unplaced and self.sizes and self.sizes[last := max(self.sizes)] < ROWS_PER_PAGE and last not in self.settled:
            numbers.add(last)
        rewritten: dict[int, list[Row]] = {number: [] for number in sorted(numbers)}
        if rewritten:
            for row in rows:
                if row.page in rewritten and encoder.entry_of(row):
                    rewritten[row.page].append(row)
        for number, on_page in rewritten.items():
            # The unplaced rows may come from dirty pages, which must stand until the new ones are written.
            while unplaced and len(on_page) < ROWS_PER_PAGE and PageId(self.section, number) not in self.dirty:
                on_page.append(unplaced.pop())
        return rewritten, unplaced
