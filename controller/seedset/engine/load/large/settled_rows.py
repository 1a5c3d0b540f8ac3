"""The rows of a large table whose seed, entry and table row all agree.

`entry_matches` compares the entries with the seed. The table has them all if its digest is the one that was recorded.
Failing that, it has those that hash like one of its rows.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from seedset.driver_api.contract import Driver
from seedset.driver_api.digests import rows_digest
from seedset.driver_api.schema import Values
from seedset.engine.load.large.entry_matches import EntryMatches, Lacking
from seedset.ledger.headings import section_of
from seedset.ledger.page_text import PlainPage
from seedset.merge.model import BoundTable, Row


@dataclass(frozen=True)
class SettledRows:
    """What later stages may ask about the rows that were left out of the merge."""

    driver: Driver
    table: BoundTable
    matches: EntryMatches
    recorded_digest: int | None
    """The `rows_digest` of all the entries as the table would store them, if the ledger has it."""

    @property
    def count(self) -> int:
        """How many there are."""
        return self.matches.count

    def count_entries(self, test: Callable[[Values], bool]) -> int:
        """Count the settled entries whose values pass a test. The driver must still be in the attempt."""
        return sum(map(test, self._entries()))

    def _entries(self) -> Iterator[Values]:
        """The driver is busy until the last is read."""
        whole = {each.page.number for each in self.matches.pages if each.page.body is None}
        for page in self.driver.read_ledger([section_of(self.table.catalog.name)]):
            body = page.body if page.number in whole else self.matches.bodies.get(page.number or 0)
            if plain := body and PlainPage.of(body):
                yield from plain.rows() or ()

    def digest(self, loaded: Sequence[Row]) -> int:
        """Return the `rows_digest` of the settled rows, given the table's other rows."""
        if self.recorded_digest is None:
            return rows_digest(self._entries())
        recorded = [row for row in loaded if row.packed_entry is not None]
        if self.table.references:  # Such a table is filtered only while it holds just what its entries say.
            others: list[Any] = [row.stored_in(self.table.columns) for row in recorded if row.database is not None]
        else:
            others = [entry.values for row in recorded if (entry := row.last_applied)]
        return self.recorded_digest - rows_digest(others)


def entries_not_in_table(driver: Driver, table: BoundTable) -> Lacking:
    """Find the entries that no row equals. This is a pass of its own, to save memory."""
    in_table, lacking = set(map(hash, driver.read(table.catalog, table.columns))), {}
    for page in driver.read_ledger([section_of(table.catalog.name)]):
        plain = PlainPage.of(page.body or "")
        rows = (plain and plain.rows()) or [()]  # A page that is not all plain values must not pass for whole.
        if hashes := set(map(hash, rows)) - in_table:
            lacking[page.number] = hashes
    return lacking
