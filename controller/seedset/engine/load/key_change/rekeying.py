"""Gives a row an entry that was made under another key."""

from collections.abc import Sequence
from typing import Any

from seedset.api.errors import Reason, SeedSetError
from seedset.engine.load.old_entries import OldEntry, recorded_value
from seedset.engine.load.row_index import RowIndex
from seedset.merge.model import UNSET, BoundTable, HashedValue, Row

MOST_NAMED = 5


def recorded_key(table: BoundTable, entry: OldEntry, found: Row | None = None) -> tuple[Any, ...]:
    """Return what an entry says of the new key's columns. Where it says nothing, the table row's value stands."""
    parts = entry.decoded.entry.values[: len(table.key)]
    otherwise = (found and found.database) or [UNSET] * len(parts)
    return tuple(
        otherwise[n] if part is UNSET or isinstance(part, HashedValue) else part for n, part in enumerate(parts)
    )


def give(index: RowIndex, row: Row, entry: OldEntry, unrecorded: Sequence[Any] | None) -> None:
    """Give a row an entry. `unrecorded` has the key parts to assume where the entry has none."""
    decoded, width = entry.decoded, len(row.key)
    values = decoded.entry.values
    if unrecorded is not None:
        key = (unrecorded[n] if part is UNSET else part for n, part in enumerate(values[:width]))
        values = (*key, *values[width:])
    index.give_entry(row, decoded._replace(entry=decoded.entry._replace(values=values)))
    index.forget_local_key(row)
    if _has_another_old_key(row, entry):
        note_old_key(index, row, entry)
    row.outdated = True


def note_old_key(index: RowIndex, row: Row, entry: OldEntry) -> None:
    """Remember an old key that the seed no longer has, since an older release knows the row by it."""
    table = index.table
    names = {*filter(None, entry.source.columns.key)} - table.sensitive - (table.references.keys() - {*table.key})
    values = {name: recorded_value(table, entry.decoded, name, as_stored=False) for name in sorted(names)}
    if old_key := {name: value for name, value in values.items() if type(value) is str}:
        index.add_former_values(row, [old_key])


def mismatch(table: BoundTable, problems: Sequence[str]) -> SeedSetError:
    """Return the error for entries whose rows cannot be told."""
    more = f"; and {len(problems) - MOST_NAMED} more" if len(problems) > MOST_NAMED else ""
    return SeedSetError(
        Reason.SCHEMA_MISMATCH,
        f"The key of {table.label} is now ({', '.join(table.key)}), and it cannot be told which rows were seeded:"
        f" {'; '.join(problems[:MOST_NAMED])}{more}. Give those rows their new keys in the table, or apply the new key"
        " in a release that adds and removes no row",
    )


def _has_another_old_key(row: Row, entry: OldEntry) -> bool:
    """Tell whether a seed row gives another value than its entry does to a column of the old key."""
    places = [n for n, name in enumerate(row.table.columns) if name in entry.source.columns.key]
    return any(row.seed and row.seed[n] != entry.decoded.entry.values[n] for n in places)
