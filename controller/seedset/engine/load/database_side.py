"""Reads the table's rows that the seed or the ledger names, and gives each to its row as the database side."""

from collections.abc import Iterable
from itertools import chain
from operator import itemgetter
from typing import Any

from seedset.api.tables import OnRemove
from seedset.driver_api.schema import Key
from seedset.engine.load.keys import matches_exactly
from seedset.engine.load.row_index import RowIndex
from seedset.merge.model import Row
from seedset.util.batches import batches

_BATCH = 128


def add_database_side(index: RowIndex, other_keys: list[Key], *, is_rekeyed: bool) -> None:
    """Read the rows of the index, and those with `other_keys`, which a rename may take over from another owner.

    A row that equals its seed shares the seed's tuple, which saves memory and makes comparing the two quick.
    """
    table, rows, by_stored_key = index.table, index.rows, index.by_stored_key
    _read_what_removals_need(index, may_remove=len(rows) > len(index.seed.rows) or bool(other_keys) or is_rekeyed)
    exact = matches_exactly(table)
    if exact:
        for key in other_keys:
            rows.setdefault(key, Row(table, key))
    keys = [*rows, *(key for key in {*by_stored_key, *other_keys} if key not in rows)]
    width, key_width = len(table.columns), len(table.key)
    find = (lambda key: by_stored_key.get(key) or rows.get(key)) if by_stored_key else rows.get
    # A reference outside the key is still an id. It is put right later, from its copy in `extra`.
    plain = [n for n, name in enumerate(table.columns) if n < key_width or name not in table.references]
    compared = itemgetter(*plain) if len(plain) < width else itemgetter(slice(width))
    key_of = table.key_of
    for batch in batches(_read(index, keys, exact), _BATCH):
        for row, values in zip(list(map(find, map(key_of, batch))), batch, strict=True):
            if row is None:
                if exact:
                    continue
                row = rows.setdefault(key_of(values), Row(table, key_of(values)))
            if row.database is not None:
                index.note_duplicate(row)
            seed: Any = row.seed
            if values == seed:
                row.database = seed
            else:
                row.database = seed if seed and compared(values) == compared(seed) else values[:width]
                row.extra = values[width:]


def _read_what_removals_need(index: RowIndex, *, may_remove: bool) -> None:
    """Have the unmanaged columns read that tell whether a row is edited, or that a hashed value is compared with."""
    table = index.table
    if may_remove and table.spec.on_remove is OnRemove.DELETE:
        table.also_read(name for name, column in table.catalog.columns.items() if not column.generated)
    if table.sensitive:
        table.also_read(index.pages.released_types)


def _read(index: RowIndex, keys: list[Key], exact: bool) -> Iterable[tuple[Any, ...]]:
    table, by_name = index.table, index.table.has_reference_in_key
    matches = table.matches(table.key, table.stored_keys(keys) if by_name else keys, or_others=exact and not by_name)
    found = chain.from_iterable(index.driver.read(table.catalog, table.read_columns, match) for match in matches)
    return index.resolver.resolve_stored_keys(table, list(found)) if by_name else found
