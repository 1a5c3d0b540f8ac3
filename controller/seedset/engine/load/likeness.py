"""Compares an entry with the table row that has its id, to tell whether the id may have passed to another row."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from seedset.merge.model import UNSET, Entry, Row


def agreements(entry: Entry, found: Row, old_key: Collection[str | None] = ()) -> Iterator[bool]:
    """Yield, for each plain value outside the key, whether the row still has it. NULL on both sides says nothing."""
    table = found.table
    # Where a `ref` has just become a plain id, the entry still has the name.
    ids = (name for link in table.catalog.foreign_keys for name in link.columns)
    passed_over = {*table.key, *old_key, *table.references, *ids, *table.sensitive}
    for name, applied, stored in zip(table.columns, entry.values, found.database or (), strict=True):
        if name not in passed_over and applied is not UNSET and (applied, stored) != (None, None):
            yield applied == stored


def suggest_other_rows(compared: Iterable[bool]) -> bool:
    """Tell whether at least half of these `agreements` are False. Just one is taken for an edit."""
    counts = Counter(compared)
    return counts[False] >= max(counts[True], 2)
