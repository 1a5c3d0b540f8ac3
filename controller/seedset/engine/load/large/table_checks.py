"""Tells whether a large table holds just what its entries say, by the digest that its last commit recorded.

A server takes longer over that digest than we take to parse the seed. So it is asked for ahead of the first attempt,
and the wait goes into parsing the sources and matching their rows with the entries.
"""

from array import array
from collections import deque
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING

from seedset.api.tables import TableSpec
from seedset.driver_api.contract import Driver, Page, Wanted
from seedset.driver_api.schema import Table
from seedset.ledger.header import LedgerHeader
from seedset.ledger.headings import section_of
from seedset.ledger.in_sync import TableDigests
from seedset.rows import SourceRows, digests_of
from seedset.util.batches import drained

if TYPE_CHECKING:
    from seedset.engine.load.large.entry_matches import EntryMatches

MOST_ROWS_MATCHED_AHEAD = 250_000
"""The driver is busy during the digest, so the pages are read before it, and are in memory beside the seed's text."""

Parse = Callable[[], Sequence[Sequence[SourceRows]]]
"""Gives the sources of each table of the spec."""


class TableChecks:
    """The checks of one run. What was found ahead serves only once, and only if no apply has committed since."""

    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._head: str | None = None
        self._is_intact: dict[TableDigests, bool] = {}
        self._matches: dict[TableDigests, tuple[array[int], EntryMatches]] = {}

    def check_ahead(self, specs: Sequence[TableSpec], header: LedgerHeader, ledger_name: str, parse: Parse) -> None:
        """Check the tables that have a record. The driver must be in an attempt."""
        driver, owner, records = self._driver, header.owner(ledger_name), {}
        self._head = header.head
        for position, spec in enumerate(specs):
            name = driver.table_name(spec.name, spec.schema_name)
            if record := owner.table_digests.get(section_of(name)):
                records[Wanted(name, tuple(spec.key))] = position, record
        described = driver.describe(list(records)) if records else {}
        for wanted, (position, record) in records.items():
            if wanted.name in described and _can_be_checked(described[wanted.name], record):
                self._check_ahead(described[wanted.name], record, position, parse)

    def forget_unless_current(self, header: LedgerHeader) -> None:
        """Drop what was found ahead if the ledger has changed. Another SeedSet may have taken entries over."""
        if header.head != self._head:
            self._is_intact, self._matches = {}, {}

    def is_intact(self, table: Table, record: TableDigests) -> bool:
        """Tell whether a table has its recorded digest."""
        if record in self._is_intact:
            return self._is_intact.pop(record)
        return _can_be_checked(table, record) and self._has_digest(table, record, lambda: None)

    def take_matches(self, record: TableDigests, digests: "array[int]") -> "EntryMatches | None":
        """Return what `match_by_text` made of an intact table's pages and these rows, if that was done ahead."""
        matched, matches = self._matches.pop(record, (None, None))
        return matches if matched == digests else None

    def _check_ahead(self, table: Table, record: TableDigests, position: int, parse: Parse) -> None:
        pages = deque[Page]()
        if record.count <= MOST_ROWS_MATCHED_AHEAD:
            pages += self._driver.read_ledger([section_of(table.name)])

        @cache  # The driver calls it at each wait.
        def meanwhile() -> None:
            from seedset.engine.load.large.entry_matches import match_by_text  # Not for a run with nothing to do.

            digests = digests_of(parse()[position])
            if pages:
                self._matches[record] = digests, match_by_text(digests, drained(pages), {})

        self._is_intact[record] = self._has_digest(table, record, meanwhile)
        if not self._is_intact[record]:
            self._matches.pop(record, None)
        elif pages:  # The driver did not have to wait.
            meanwhile()

    def _has_digest(self, table: Table, record: TableDigests, meanwhile: Callable[[], None]) -> bool:
        return self._driver.digest_table(table, record.columns, max(record.count, 0), meanwhile) == record.rows


def _can_be_checked(table: Table, record: TableDigests) -> bool:
    return record.rows is not None and bool(record.columns) and table.columns.keys() >= set(record.columns)
