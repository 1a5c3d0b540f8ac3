"""Looks up, in the seed and in the table, entries that were made under another key or scope than the table has now."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from seedset.api.lines import place
from seedset.driver_api.contract import Capability
from seedset.driver_api.schema import Key, Names
from seedset.engine.load.decoding import DecodedEntry
from seedset.engine.load.keys import fold_columns
from seedset.engine.load.ledger_side import DecodedPage
from seedset.engine.load.page_columns import PageColumns
from seedset.engine.load.row_index import RowIndex
from seedset.ledger.headings import REFERENCE_TYPE
from seedset.merge.model import NULL_KEY, UNSET, BoundTable, Row


@dataclass(eq=False)
class OldEntry:
    """An entry that was made under another key or scope, and what its old key finds now."""

    source: DecodedPage
    position: int
    decoded: DecodedEntry
    label: Key
    """Its old key, for messages."""
    in_seed: list[Row] = field(default_factory=list)
    in_table: list[Row] | None = None
    """None if the table cannot be asked, because a column of the old key is gone."""
    out_of_scope: bool = False
    """Its row is not part of the table as the spec scopes it now."""

    def name(self, table: BoundTable) -> str:
        """Return what messages call it."""
        return place(table.label, self.label)


def look_up_old_entries(index: RowIndex, pages: Iterable[DecodedPage]) -> Iterator[OldEntry]:
    """Yield the entries of these pages, each with the rows that have its old key."""
    alike: dict[Hashable, list[DecodedPage]] = defaultdict(list)
    for page in pages:
        alike[page.columns.key, tuple(page.columns.scope.items())].append(page)
    for group in alike.values():
        table, columns = index.table, group[0].columns
        # Where rows are read only by their whole key, it is their address, so another key means other rows.
        is_searchable = Capability.REFERENCES in index.driver.capabilities
        in_reach = is_searchable and columns.scope.items() <= table.own_scope.items()
        entries = [
            OldEntry(page, n, decoded, tuple(part or "" for part in key), out_of_scope=not in_reach)
            for page in group
            for n, (decoded, key) in enumerate(zip(page.entries, page.page.row_keys(), strict=True))
        ]
        if in_reach and all(_is_usable(table, columns, name) for name in columns.key):
            _find_in_seed(index, cast("Names", columns.key), entries)
            _find_in_table(index, columns, entries)
        yield from entries


def recorded_value(table: BoundTable, decoded: DecodedEntry, column: str, *, as_stored: bool) -> Any:
    """Return what an entry says of a column: the seed's value, or `as_stored` the table's, or else `UNSET`."""
    entry, position = decoded.entry, table.positions.get(column)
    value = entry.released.get(column, UNSET) if position is None else entry.values[position]
    if as_stored:
        value = decoded.history.local_key.get(column, entry.stored.get(column, value))
    return NULL_KEY if value is None else value


def _is_usable(table: BoundTable, columns: PageColumns, name: str | None) -> bool:
    """Tell whether a column of the old key can still be searched. A reference that is no longer managed cannot."""
    if name is None or name not in table.catalog.columns:
        return False
    return name in table.positions or not columns.types[name].startswith(REFERENCE_TYPE)


def _find_in_seed(index: RowIndex, old_key: Names, entries: Sequence[OldEntry]) -> None:
    table = index.table
    if all(name in table.positions or name in table.scope for name in old_key):
        index.resolver.resolve_seed_columns(index.seed, old_key)
        by_key = {row: tuple(_seed_value(row, name) for name in old_key) for row in index.seed.rows}
        wanted = _old_keys(index, old_key, entries, as_stored=False)
        for entry, rows in zip(entries, _rows_with(index, old_key, wanted, by_key), strict=True):
            entry.in_seed = rows


def _find_in_table(index: RowIndex, columns: PageColumns, entries: Sequence[OldEntry]) -> None:
    table, old_key = index.table, cast("Names", columns.key)
    wanted = table.stored_values(old_key, _old_keys(index, old_key, entries, as_stored=True))
    added = table.own_scope.keys() - columns.scope.keys()
    old_scope = {name: value for name, value in table.scope.items() if name not in added}
    found = index.read(old_key, list({key: None for key in wanted if table.is_whole_key(key)}), old_scope)
    by_key = {row: tuple(NULL_KEY if part is None else part for part in row.stored_in(old_key)) for row in found}
    for entry, rows in zip(entries, _rows_with(index, old_key, wanted, by_key), strict=True):
        entry.in_table = [row for row in rows if table.is_in(table.scope, row)]
        row_id = entry.decoded.row_id
        # If none of them has the recorded id, they are other people's rows, and ours was deleted.
        ours = [row for row in rows if not table.id_column or row_id in (None, row.stored(table.id_column))]
        entry.out_of_scope = bool(ours) and not entry.in_table


def _old_keys(index: RowIndex, old_key: Names, entries: Sequence[OldEntry], *, as_stored: bool) -> list[Key]:
    """Return the entries' old keys, with each reference under its target's present name."""
    table, parts = index.table, []
    for name in old_key:
        values = [recorded_value(table, entry.decoded, name, as_stored=as_stored) for entry in entries]
        # Those in the new key have been brought up to date already.
        present = {} if name in table.key else index.resolver.present_names(table, name, values)
        parts.append([present.get(value, value) for value in values])
    return list(zip(*parts, strict=True))


def _seed_value(row: Row, column: str) -> Any:
    assert row.seed is not None
    table = row.table
    value = table.scope[column] if column in table.scope else row.seed[table.positions[column]]
    return NULL_KEY if value is None else value


def _rows_with(index: RowIndex, columns: Names, wanted: Sequence[Key], keys: Mapping[Row, Key]) -> list[list[Row]]:
    """Return, for each wanted key, the rows whose key the database takes for equal to it."""
    whole = [key for key in dict.fromkeys([*wanted, *keys.values()]) if index.table.is_whole_key(key)]
    tokens = dict(zip(whole, fold_columns(index.driver, index.table, columns, whole), strict=True))
    rows: dict[Hashable, list[Row]] = defaultdict(list)
    for row, key in keys.items():
        if key in tokens:
            rows[tokens[key]].append(row)
    return [rows.get(tokens[key], []) if key in tokens else [] for key in wanted]
