"""Finds the rows of a large table whose seed, entry and table row all agree, without making an object for any.

The entry is compared with both other sides. It equals a seed row if its page has the digest of that row's text, or
failing that if their values hash alike. The table has it if the digest of the whole table is the one that was recorded,
or failing that if a row of the table hashes alike.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import compress, repeat
from typing import Any

from seedset.driver_api.contract import Driver, Page
from seedset.driver_api.digests import rows_digest
from seedset.driver_api.schema import Values
from seedset.engine.load.large.large_seed import LargeSeed
from seedset.engine.load.ledger_pages import UnparsedPage
from seedset.engine.load.page_columns import PageColumns
from seedset.ledger.headings import HeadingReader, section_of
from seedset.ledger.in_sync import page_digest
from seedset.ledger.page_text import PlainPage
from seedset.ledger.pages import PageId
from seedset.merge.model import BoundTable, Row


@dataclass
class SettledRows:
    """One pass over a table's pages, and the entries on them that are settled."""

    driver: Driver
    table: BoundTable
    count: int = 0
    pages: list[UnparsedPage] = field(default_factory=list)
    """Every page, with only the entries that are not settled. One that has none of those has no body."""
    page_digests: dict[PageId, str] = field(default_factory=dict)
    bodies: dict[int, str] = field(default_factory=dict)
    """For each page that may have to be written again, the body that holds its settled entries."""
    are_in_todays_terms: bool = True
    """False if any page is another ledger name's, or has other columns or types than the table now."""
    unmatched: set[int] = field(default_factory=set)
    """The digests of the seed's rows that are not settled."""
    recorded_digest: int | None = None
    """The `rows_digest` of all the entries as the table would store them, if the ledger has it."""

    def count_entries(self, test: Callable[[Values], bool]) -> int:
        """Count the settled entries whose values pass a test. The driver must still be in the attempt."""
        return sum(map(test, self._entries()))

    def _entries(self) -> Iterator[Values]:
        """The driver is busy until the last is read."""
        whole = {each.page.number for each in self.pages if each.page.body is None}
        for page in self.driver.read_ledger([section_of(self.table.catalog.name)]):
            body = page.body if page.number in whole else self.bodies.get(page.number or 0)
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


def entries_not_in_table(driver: Driver, table: BoundTable) -> dict[int | None, set[int]]:
    """Return, by page, the hashes of the entries that no row equals. This is a pass of its own, to save memory."""
    in_table, lacking = set(map(hash, driver.read(table.catalog, table.columns))), {}
    for page in driver.read_ledger([section_of(table.catalog.name)]):
        plain = PlainPage.of(page.body or "")
        rows = (plain and plain.rows()) or [()]  # A page that is not all plain values must not pass for whole.
        if hashes := set(map(hash, rows)) - in_table:
            lacking[page.number] = hashes
    return lacking


def match_entries(
    seed: LargeSeed,
    driver: Driver,
    owner: str,
    lacking: Mapping[int | None, Collection[int]],
    *,
    by_text: bool,
    left_out: Collection[int] = (),
) -> SettledRows:
    """Read a table's pages, and match their entries with the seed's rows, `by_text` or else by value.

    Neither the entries that the table is `lacking` settle, nor the rows whose digests are `left_out`.
    """
    table, settled = seed.table, SettledRows(driver, seed.table)
    pending = _by_text(seed) if by_text else _by_value(seed)
    withheld = set(left_out)
    if len(pending) < len(seed):  # Some rows are alike or do not convert. The ordinary way reports on those.
        withheld |= set(seed.digests).difference(pending.values())
        withheld |= {digest for digest, times in Counter(seed.digests).items() if times > 1}
    for key in [key for key, digest in pending.items() if digest in withheld] if withheld else ():
        del pending[key]
    reader, columns_of = HeadingReader(), cache(partial(PageColumns, table))
    for page in driver.read_ledger([section_of(table.catalog.name)]):
        heading = reader.read(page)
        settled.page_digests[PageId(page.section, page.number or 0)] = page_digest(page)
        settled.are_in_todays_terms &= heading.owner == owner and columns_of(heading).is_current
        plain = PlainPage.of(page.body or "") if settled.are_in_todays_terms else None
        keys = _keys(plain, lacking.get(page.number, ()), by_text=by_text) if plain else ()
        found = list(map(pending.pop, keys, repeat(None)))
        rest = _set_aside(settled, page, plain, found, keep_body=not by_text) if plain and any(found) else page
        settled.pages.append(UnparsedPage(rest, heading))
    settled.unmatched = withheld.union(pending.values())
    return settled


def _by_text(seed: LargeSeed) -> dict[int, int]:
    """Return the digest of each row's text, under that digest."""
    digests = seed.digests.tolist()
    return dict(zip(digests, digests, strict=True))


def _by_value(seed: LargeSeed) -> dict[int, int]:
    """Return the digest of each row's text, under the hash of its values. That takes converting them all."""
    rows: dict[int, int] = {}
    for positions, columns in seed.converted():
        if columns:
            hashes = map(hash, zip(*columns, strict=True))
            rows.update(zip(hashes, seed.digests[positions.start : positions.stop], strict=True))
    return rows


def _keys(page: PlainPage, lacking: Collection[int], *, by_text: bool) -> Sequence[Any]:
    """Return what each entry is looked up by, or None for one that the table lacks."""
    if by_text and not lacking:
        return page.sources
    hashes = list(map(hash, page.rows() or ()))
    keys = page.sources if by_text else hashes
    if len(keys) != len(hashes):
        return ()
    return [None if each in lacking else key for key, each in zip(keys, hashes, strict=True)] if lacking else keys


def _set_aside(settled: SettledRows, page: Page, plain: PlainPage, found: list[Any], *, keep_body: bool) -> Page:
    """Note a page's settled entries, whose rows' digests are in `found`, and return the page without them."""
    unsettled = found.count(None)
    settled.count += len(found) - unsettled
    if not (unsettled or keep_body):
        return Page(page.section, page.number, None)
    lines = plain.lines()
    settled.bodies[page.number or 0] = plain.with_lines(compress(lines, found), list(filter(None, found)))
    rest = [line for line, digest in zip(lines, found, strict=False) if not digest]
    return Page(page.section, page.number, plain.with_lines(rest, ()) if rest else None)
