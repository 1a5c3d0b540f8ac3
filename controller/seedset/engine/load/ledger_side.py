"""Gives each of a table's entries in the ledger to its row, as last applied."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat
from typing import NamedTuple

from seedset.driver_api.schema import Key
from seedset.engine.load.decoding import DecodedEntry, EntryDecoder
from seedset.engine.load.ledger_pages import UnparsedPage, parse_pages
from seedset.engine.load.page_columns import PageColumns
from seedset.engine.load.row_index import RowIndex
from seedset.ledger.encoding import NO_HISTORY
from seedset.ledger.entries import RowsPage
from seedset.ledger.pages import PageId
from seedset.ledger.table_pages import TablePages
from seedset.merge.model import BoundTable, Entry, Row


class DecodedPage(NamedTuple):
    """A page with its entries in today's terms."""

    page: RowsPage
    columns: PageColumns
    entries: list[DecodedEntry]


@dataclass
class UnmatchedPages:
    """The pages whose entries cannot simply be looked up by key. Later steps of matching see to them."""

    rekeyed: list[DecodedPage] = field(default_factory=list)
    """This ledger name's, made under another key or scope."""
    foreign: list[DecodedPage] = field(default_factory=list)
    """Those of other ledger names."""


def release_table(pages: TablePages, unparsed: list[UnparsedPage]) -> None:
    """Make orphans of all this ledger name's entries in a table that left the manifest."""
    for page in parse_pages(unparsed):
        if page.id in pages.own:
            pages.orphans += _active_keys(page)
            pages.dirty.add(page.id)
            pages.released.append(page)


def add_ledger_side(index: RowIndex, unparsed: list[UnparsedPage]) -> UnmatchedPages:
    """Give this ledger name's entries to their rows, and return the pages that need more than a look-up."""
    table, pages, decoder = index.table, index.pages, EntryDecoder(index.driver, index.table)
    to_decode, unmatched = [], UnmatchedPages()
    for page in parse_pages(unparsed):
        pages.has_hashes |= bool(page.hashed)
        if page.id in pages.own and _is_plain(index, page, decoder.columns(page.heading)):
            _add_plain_page(index, page)
        elif page.id in pages.own or not page.heading.remembered:
            to_decode.append(page)
    decoded = decoder.decode(to_decode)
    resolved = index.resolver.resolve_entry_keys(table, decoded)
    for page, recorded, entries in zip(to_decode, decoded, resolved, strict=True):
        # A column that came from a Secret stays a secret when the seed stops naming it.
        table.sensitive |= set(page.hashed) - set(table.columns)
        columns = decoder.columns(page.heading)
        if page.id not in pages.own:
            unmatched.foreign.append(DecodedPage(page, columns, entries))
        elif columns.is_rekeyed:
            unmatched.rekeyed.append(DecodedPage(page, columns, entries))
        else:
            _add_entries(index, page, entries, recorded, outdated=_is_outdated(table, page, columns))
            if columns.names != table.columns:  # Or it would need decoding on every run.
                pages.stale.add(page.id)
        _read_recorded_columns(table, columns, entries)
    pages.released_types = decoder.released_types
    if index.seed.rows:
        own = {name for page in to_decode if page.id in pages.own for name in decoder.columns(page.heading).names}
        index.warnings += [
            f"{table.label}.{name} is no longer managed, since no row names it. Its values stay"
            for name in sorted((table.catalog.columns.keys() & own) - {*table.columns, *table.scope})
        ]
    return unmatched


def set_remembered_aside(rows: list[Row], pages: TablePages) -> list[Row]:
    """Return the rows to merge: all but those that are only remembered. One that is back in the seed is ours again."""
    for row, history in pages.histories.items():
        if history.remembered and row.seed is not None:
            pages.histories[row], row.outdated = replace(history, remembered=False), True
        elif history.remembered and row.packed_entry is not None:
            pages.remembered.append(row)
            if row.outdated and row.page is not None:
                pages.dirty.add(PageId(pages.section, row.page))
    aside = set(pages.remembered)
    return [row for row in rows if row not in aside] if aside else rows


def _is_plain(index: RowIndex, page: RowsPage, columns: PageColumns) -> bool:
    """Tell whether a page's rows can be compared with the seed's with no decoding."""
    table = index.table
    needs_care = page.notes or page.hashed or table.has_reference_in_key or table.spec.null_keys
    return columns.is_current and not needs_care and table.sensitive.isdisjoint(table.columns)


def _is_outdated(table: BoundTable, page: RowsPage, columns: PageColumns) -> bool:
    """Tell whether a page must be written again: it is in old terms, or has a sensitive value in clear."""
    exposed = table.sensitive.intersection(columns.names).difference(page.hashed)
    dropped = any(columns.name(name) not in table.catalog.columns for n in page.notes.values() for name in n.released)
    return columns.is_outdated or bool(exposed) or dropped or page.heading.remembered


def _add_plain_page(index: RowIndex, page: RowsPage) -> None:
    """Add a page that needs no decoding. An entry that equals its seed row, as most do, shares that row's tuple."""
    found = list(map(index.rows.get, page.row_keys()))
    number, ids, others = page.id.number, index.pages.ids, []
    in_place = page.id.section == index.pages.section
    for row, values, row_id in zip(found, page.rows, page.ids or repeat(None), strict=False):
        if row is not None and row.seed == values and row.packed_entry is None and in_place:
            row.packed_entry, row.page = row.seed, number
            if row_id is not None:
                ids[row] = row_id
        else:
            others.append(DecodedEntry(Entry(values), NO_HISTORY, row_id))
    _add_entries(index, page, others, others, outdated=False)


def _add_entries(
    index: RowIndex,
    page: RowsPage,
    entries: Sequence[DecodedEntry],
    recorded: Sequence[DecodedEntry],
    *,
    outdated: bool,
) -> None:
    """Give entries to their rows. `recorded` has them as they were before their references were resolved."""
    table, pages, rows = index.table, index.pages, index.rows
    number = page.id.number if page.id.section == pages.section else None
    if number is None:
        pages.dirty.add(page.id)
    else:
        pages.sizes[number] = len(page.rows)
    if (table.id_column and not page.ids) or page.lacks_joint_digests:
        pages.stale.add(page.id)
    for decoded, old in zip(entries, recorded, strict=True):
        entry, key = decoded.entry, table.key_of(decoded.entry.values)
        row = rows.get(key)
        if entry.stored and row is None:
            row = rows.get(_stored_key(table, entry))
        if row is None and table.is_whole_key(key):
            row = rows[key] = Row(table, key)
        if row is None or row.packed_entry is not None:
            pages.dirty.add(page.id)
            if row is None and not decoded.history.remembered:
                pages.orphans.append(
                    tuple(getattr(part, "text", part) or "" for part in table.key_of(old.entry.values))
                )
            continue
        index.give_entry(row, decoded)
        row.page, row.outdated = number, outdated or number is None
        if old is not decoded:
            index.resolver.note_updated(row, old.entry)
        if entry.stored:
            index.by_stored_key[_stored_key(table, entry)] = row


def _stored_key(table: BoundTable, entry: Entry) -> Key:
    """Return an entry's key as a trigger rewrote it."""
    return table.key_of(tuple(map(entry.stored.get, table.key, entry.values)))


def _read_recorded_columns(table: BoundTable, columns: PageColumns, entries: Iterable[DecodedEntry]) -> None:
    """Have the columns read by which a page's entries knew their rows, and those that hold their retire marks."""
    marked = (decoded.entry.retired.column for decoded in entries if decoded.entry.retired)
    table.also_read(name for name in (*columns.key, *columns.scope, *marked) if name and name in table.catalog.columns)


def _active_keys(page: RowsPage) -> list[Key]:
    """Return the keys of the entries that are not merely remembered."""
    remembered = {index for index, note in page.notes.items() if note.remembered}
    keys = (key for index, key in enumerate(page.row_keys()) if index not in remembered)
    return [tuple(part or "" for part in key) for key in keys]
