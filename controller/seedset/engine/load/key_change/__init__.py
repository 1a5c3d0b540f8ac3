"""Carries entries over to the rows that they are about, when `key` or `scope` has changed since they were made.

An entry follows to the seed row that has its old key, and the table must agree. No part of a key is ever made up. Where
it cannot be told which row is meant, the run stops.

| Module | Job |
|---|---|
| `ids` | What the recorded ids say of the rows that the keys find |
| `claims` | Which seed row an entry is about |
| `unclaimed` | The entries that no seed row claims |
| `rekeying` | Gives a row an entry under the new key, or stops the run |
"""

from collections.abc import Sequence

from seedset.engine.load.key_change.claims import AmbiguousError, Claims
from seedset.engine.load.key_change.ids import RecordedIds
from seedset.engine.load.key_change.rekeying import mismatch
from seedset.engine.load.key_change.unclaimed import UnclaimedEntries
from seedset.engine.load.ledger_side import DecodedPage
from seedset.engine.load.old_entries import look_up_old_entries
from seedset.engine.load.row_index import RowIndex


def follow_key_change(index: RowIndex, own: Sequence[DecodedPage], offered: Sequence[DecodedPage]) -> None:
    """Give entries that were made under another key or scope to their rows, or release them.

    `offered` are pages of the ledger names in `takeOverFrom`. Only what the seed claims is taken from them.
    """
    pages, entries = index.pages, list(look_up_old_entries(index, [*own, *offered]))
    pages.dirty |= {source.page.id for source in own}
    ids = RecordedIds(index, entries)
    index.may_be_renumbered = ids.may_be_renumbered
    claims, problems, unclaimed = Claims(index, ids, entries), [], []
    # Those that the seed and the table both know go first: they settle which of several entries a row is.
    for entry in sorted(entries, key=lambda entry: (not entry.in_seed, not entry.in_table)):
        is_own = entry.source.page.id in pages.own
        try:
            claimed = (is_own or not entry.decoded.history.remembered) and claims.give_to_seed_row(entry)
        except AmbiguousError as error:
            problems.append(f"{entry.name(index.table)} {error}")
            continue
        if claimed and not is_own:
            pages.take(entry.source.page, entry.position)
        elif is_own and not claimed:
            unclaimed.append(entry)
    if problems:
        raise mismatch(index.table, problems)
    if unclaimed:
        UnclaimedEntries(index, ids, unclaimed).keep_or_release()
