"""Warns of a new key that differs from one in the table only in case, spacing or characters that look alike."""

import unicodedata
from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter

from seedset.api.kinds import Kind
from seedset.driver_api.contract import Capability
from seedset.driver_api.schema import Key
from seedset.engine.load.conversion import reconvert
from seedset.engine.load.row_index import RowIndex
from seedset.merge.model import Row

MOST_NAMED = 3
MOST_LOOKED_UP = 500
"""With more new rows than this, they are compared only with the seeded ones, which costs no query."""

_RESPELLINGS: tuple[Callable[[str], str], ...] = (
    *(str.lower, str.upper, str.capitalize, str.title, str.strip, "{} ".format),
    *(partial(unicodedata.normalize, "NFKC"), partial(unicodedata.normalize, "NFD")),
)


def warn_of_similar_keys(index: RowIndex) -> None:
    """Compare the keys that would be inserted with those of seeded rows, and look their usual misspellings up."""
    new = [row for row in index.seed.rows if row.database is None and row.packed_entry is None]
    if not new:
        return
    present = [row for row in index.rows.values() if row.database is not None and row.packed_entry is not None]
    if len(new) <= MOST_LOOKED_UP and not index.table.tenant_column and not index.table.has_reference_in_key:
        present += _rows_under_other_spellings(index, new)
    by_appearance = {appearance(row.key): row for row in new} if present else {}
    alike = sorted((row for row in present if appearance(row.key) in by_appearance), key=attrgetter("key"))
    pairs = {by_appearance[appearance(row.key)]: row for row in alike}  # Sorted, since the ledger's order varies.
    if named := [f"{row} looks like {other}" for row, other in pairs.items()]:
        more = f" and {len(named) - MOST_NAMED} more" if len(named) > MOST_NAMED else ""
        index.warnings.append(
            f"The new key {', '.join(named[:MOST_NAMED])}{more}, but is inserted as another row."
            " If it is the same, spell it as the table does, or give it _renamedFrom"
        )


def _rows_under_other_spellings(index: RowIndex, new: Sequence[Row]) -> list[Row]:
    table, driver = index.table, index.driver
    columns = [table.catalog.columns[name] for name in table.key]
    if Capability.REFERENCES not in driver.capabilities or table.spec.null_keys:
        return []
    keys = {
        tuple(
            respell(part) if column.kind is Kind.TEXT else part for part, column in zip(row.key, columns, strict=True)
        )
        for row in new
        for respell in _RESPELLINGS
    }.difference(index.rows)
    for position, column in enumerate(columns):
        if column.kind is Kind.TEXT:
            fitting = reconvert(driver, table.catalog, column, {key[position] for key in keys})
            keys = {key for key in keys if key[position] in fitting}
    return index.read(table.key, sorted(keys))


def appearance(key: Key) -> str:
    """Return a text that is equal for keys which look alike."""
    text = "\0".join(key)
    if not text.isascii():
        text = "".join(char for char in unicodedata.normalize("NFKC", text) if unicodedata.category(char) != "Cf")
    return "\0".join(" ".join(part.split()) for part in text.casefold().split("\0"))
