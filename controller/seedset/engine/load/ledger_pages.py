"""Reads the ledger's pages of entries, and decides which table each belongs to, now that tables may be renamed."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from seedset.driver_api.contract import Capability, Driver, Page, Wanted
from seedset.driver_api.schema import TableName
from seedset.engine.load.spec_tables import former_names
from seedset.ledger.entries import RowsPage
from seedset.ledger.header import LedgerHeader, OwnerRecord
from seedset.ledger.headings import Heading, HeadingReader, section_of
from seedset.ledger.in_sync import page_digest
from seedset.ledger.pages import PageId
from seedset.ledger.table_pages import TablePages
from seedset.merge.model import BoundTable


class UnparsedPage(NamedTuple):
    """A page of which only the heading has been read."""

    page: Page
    heading: Heading

    @property
    def id(self) -> PageId:
        """Where the page is."""
        return PageId(self.page.section, self.page.number or 0)


class RoutedPages(NamedTuple):
    """The pages of the seeded tables and of those that left the manifest."""

    pages: dict[TableName, TablePages]
    unparsed: dict[TableName, list[UnparsedPage]]
    """Oldest first, for `parse_pages`."""
    digests: Mapping[PageId, str]
    """Of every page that was read."""
    is_shared: bool
    """Whether some are another ledger name's."""


def read_pages(
    driver: Driver,
    header: LedgerHeader,
    owner: OwnerRecord,
    tables: Collection[BoundTable],
    filtered: Sequence[UnparsedPage] = (),
) -> RoutedPages:
    """Read the pages of every table that the spec or the owner's record names, and fail if any are missing.

    `filtered` has the pages of the sections that the row filter has read. They get no digest here.
    """
    seeded = {section_of(table.catalog.name): table.catalog.name for table in tables}
    hints = [
        (section_of(old), section_of(table.catalog.name))
        for table in tables
        for old in former_names(driver, table.spec, table.catalog.name)
    ]
    left = {section_of(name): name for name in owner.tables if section_of(name) not in seeded}
    reader, sections = HeadingReader(), list(dict.fromkeys([*seeded, *left, *(old for old, _ in hints)]))
    unread = set(sections).difference(each.page.section for each in filtered)
    read = [UnparsedPage(page, reader.read(page)) for page in driver.read_ledger(sorted(unread))] if unread else []
    found = [*read, *filtered]
    _refuse_if_damaged(driver, header, owner, sections, found)

    names = seeded | left
    routed = RoutedPages(
        {name: TablePages(name, hints) for name in names.values()},
        {name: [] for name in names.values()},
        {each.id: page_digest(each.page) for each in read},
        any(heading.owner != owner.name for _, heading in found),
    )
    moves = hints + _reverted_hints(driver, owner, seeded, left, found)
    for unparsed in found:
        section = unparsed.page.section
        if home := names.get(section):
            routed.pages[home].next_number = max(routed.pages[home].next_number, unparsed.id.number + 1)
        name = names[_destination(unparsed, moves, owner, seeded)]
        if unparsed.page.body is not None:
            routed.unparsed[name].append(unparsed)
        if unparsed.heading.owner == owner.name:
            routed.pages[name].own.add(unparsed.id)
    for name, pages in routed.pages.items():
        routed.unparsed[name] = _without_replaced(routed.unparsed[name], pages, owner)
    return routed


def parse_pages(unparsed: list[UnparsedPage]) -> Iterator[RowsPage]:
    """Parse pages, the newest first. The list is emptied on the way, so that text and rows are not both in memory."""
    while unparsed:
        yield RowsPage.parse(*unparsed.pop())


def _refuse_if_damaged(
    driver: Driver, header: LedgerHeader, owner: OwnerRecord, sections: Iterable[str], found: Iterable[UnparsedPage]
) -> None:
    counts = Counter((heading.owner, page.section) for page, heading in found)
    for name, section in counts:
        if name not in header.owners:
            raise header.missing(driver, f"section {section} has entries of {name}, whose own page is missing")
    for section in sections:
        if (has := counts[owner.name, section]) < (had := owner.page_counts.get(section, 0)):
            raise header.missing(driver, f"section {section} has {has} of the {had} pages of {owner.name}")


def _reverted_hints(
    driver: Driver,
    owner: OwnerRecord,
    seeded: Mapping[str, TableName],
    left: Mapping[str, TableName],
    found: Iterable[UnparsedPage],
) -> list[tuple[str, str]]:
    """Return recorded renames the other way round, where the old table is back and the new one is gone."""
    recorded = {hint for _, heading in found if heading.owner == owner.name for hint in heading.table_hints}
    undone = [(new, old) for old, new in recorded if new in left and old in seeded and seeded[old] not in owner.tables]
    if undone and Capability.TYPED_COLUMNS in driver.capabilities:
        remaining = driver.describe([Wanted(left[new]) for new, _ in undone])
        undone = [(new, old) for new, old in undone if left[new] not in remaining]
    return sorted(undone)


def _destination(
    unparsed: UnparsedPage, moves: Iterable[tuple[str, str]], owner: OwnerRecord, seeded: Mapping[str, TableName]
) -> str:
    """Return the section of the table that a page's entries are about.

    If a table is seeded under the old name too, the page moves only if it was written before the hint was given.
    """
    section, heading = unparsed.page.section, unparsed.heading
    for old, new in moves:
        if old == section:
            in_format_1 = heading.column_hints is None
            followed = seeded[new] in owner.tables if in_format_1 else (old, new) in heading.table_hints
            if section not in seeded or (heading.owner == owner.name and not followed):
                return new
    return section


def _without_replaced(unparsed: list[UnparsedPage], pages: TablePages, owner: OwnerRecord) -> list[UnparsedPage]:
    """Sort a table's pages, and drop those of an earlier table that had its name, if a renamed one now takes it."""
    unparsed.sort(key=lambda each: (each.page.section == pages.section, each.page.number))
    arriving = {(page.section, pages.section) for page in pages.own if page.section != pages.section}
    if arriving:
        replaced = {
            each.id
            for each in unparsed
            if each.id in pages.own
            and each.page.section == pages.section
            and not arriving & {*each.heading.table_hints}
        }
        pages.dirty |= replaced
        return [each for each in unparsed if each.id not in replaced]
    return unparsed
