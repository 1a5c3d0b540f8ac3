"""Decides, for each large table of a run, which of its rows are loaded."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress, count

from seedset.driver_api.contract import Driver, Page
from seedset.driver_api.writes import ALL_ROWS
from seedset.engine.load.large.eligibility import can_be_filtered
from seedset.engine.load.large.entry_matches import EntryMatches, match_by_text, match_by_value
from seedset.engine.load.large.filtered_table import FilteredTable
from seedset.engine.load.large.large_seed import LargeSeed
from seedset.engine.load.large.new_rows import NewRows
from seedset.engine.load.large.settled_rows import SettledRows, entries_not_in_table
from seedset.engine.load.large.table_checks import TableChecks
from seedset.engine.load.page_columns import PageColumns
from seedset.ledger.header import LedgerHeader
from seedset.ledger.headings import section_of
from seedset.ledger.in_sync import TableDigests, catalog_digest, pages_digest
from seedset.merge.model import BoundTable
from seedset.rows import SourceRows
from seedset.util.digests import short_id
from seedset.util.release import RELEASE

MOST_UNKNOWN_TEXTS = 0.2
"""If more of the rows have a text that no page knows, the source may only be reformatted. Values decide then."""

Narrowed = tuple[Sequence[SourceRows], FilteredTable | None]
"""A table's sources with only the rows to load, and what was left out."""


class RowFilter:
    """The filter of one attempt, which has read this header."""

    def __init__(self, driver: Driver, checks: TableChecks, header: LedgerHeader, ledger_name: str) -> None:
        self._driver, self._checks, self._owner = driver, checks, header.owner(ledger_name)
        checks.forget_unless_current(header)

    def narrow(self, table: BoundTable, bound: Mapping[BoundTable, Sequence[SourceRows]]) -> Narrowed:
        """Return the rows of a table that must be loaded."""
        if not can_be_filtered(self._driver, table, bound):
            return bound[table], None
        seed, section = LargeSeed(self._driver, table, bound[table]), section_of(table.catalog.name)
        record, settings = self._owner.table_digests.get(section), _settings(table)
        whole = FilteredTable(settings, seed.digests, range(len(seed)), not record or record.settings != settings)
        if self._owner.page_counts.get(section):
            filtered = self._without_settled(seed, whole, record)
        elif self._has_nothing(table):
            new = NewRows(seed)
            filtered = replace(whole, loaded=new.faulty or new.sample, new=new)
        else:
            filtered = whole
        return seed.only(filtered.loaded), filtered

    def _without_settled(self, seed: LargeSeed, whole: FilteredTable, record: TableDigests | None) -> FilteredTable:
        table, owner = seed.table, self._owner.name
        record = record if record and record.columns == table.columns else None
        is_intact = record is not None and self._checks.is_intact(table.catalog, record)
        ahead = self._checks.take_matches(record, seed.digests) if record and is_intact else None
        if table.references and not is_intact:  # The table has ids where the entries have names.
            return whole
        lacking = {} if is_intact else entries_not_in_table(self._driver, table)

        def match(*, by_text: bool, left_out: Collection[int] = ()) -> EntryMatches:
            pages = self._pages(table)
            if by_text:
                return match_by_text(seed.digests, pages, lacking, left_out)
            return match_by_value(seed, pages, lacking, left_out)

        matches = match(by_text=False) if whole.has_old_digests else ahead or match(by_text=True)
        del ahead  # Or it would stay in memory beside a later match.
        is_current = all(each.owner == owner and PageColumns(table, each).is_current for each in matches.headings)
        if not is_current or (record and record.pages != pages_digest(matches.page_digests)):
            return replace(whole, has_old_digests=True)
        if matches.by_text and len(matches.unmatched) > MOST_UNKNOWN_TEXTS * len(seed):
            del matches  # Or both would be in memory.
            matches = match(by_text=False)
        by_text, witnesses = matches.by_text, seed.one_for_each_name(matches.unmatched)
        if witnesses:
            del matches
            matches = match(by_text=by_text, left_out={seed.digests[position] for position in witnesses})
        settled = SettledRows(self._driver, table, matches, record.rows if record else None)
        loaded = list(compress(count(), map(matches.unmatched.__contains__, seed.digests)))
        return replace(whole, loaded=loaded, has_old_digests=not by_text, settled=settled, witnesses=witnesses)

    def _pages(self, table: BoundTable) -> Iterator[Page]:
        """The query starts only when the first is asked for, since converting rows needs the driver too."""
        yield from self._driver.read_ledger([section_of(table.catalog.name)])

    def _has_nothing(self, table: BoundTable) -> bool:
        """Tell whether a table has no row, and no ledger name an entry for one."""
        is_empty = self._driver.digest_rows(table.catalog, table.key, ALL_ROWS, 0) == [0]
        return is_empty and not list(self._pages(table))


def _settings(table: BoundTable) -> str:
    """Return a digest of all that decides what a row's text means. Another release may read it differently."""
    spec = table.spec.model_dump(mode="json", exclude={"rows", "rows_from"}, exclude_defaults=True)
    parents = [reference.leaf(path)[0] for reference in table.references.values() for path in reference.paths]
    return short_id([RELEASE, json.dumps(spec), table.columns, catalog_digest([table.catalog, *parents])])
