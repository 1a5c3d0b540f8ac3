"""Carries entries over to the rows that they are about, when `key` or `scope` has changed since they were made.

An entry follows to the seed row that has its old key, and the table must agree. No part of a key is ever made up. Where
it cannot be told which row is meant, the run stops.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from enum import Enum, auto
from functools import cached_property
from typing import Any

from seedset.api.errors import Reason, SeedSetError
from seedset.api.lines import place
from seedset.api.tables import OnRemove
from seedset.driver_api.schema import Key, RowIds
from seedset.engine.load.keys import folded
from seedset.engine.load.ledger_side import DecodedPage
from seedset.engine.load.likeness import agreements, suggest_other_rows
from seedset.engine.load.old_entries import OldEntry, look_up_old_entries, recorded_value
from seedset.engine.load.renames import hinted_keys, returning_rows
from seedset.engine.load.row_index import RowIndex
from seedset.merge.model import UNKNOWN, UNSET, BoundTable, HashedValue, Row

MOST_NAMED = 5


class _Evidence(Enum):
    """What the recorded id says of a table row that an entry's key finds."""

    NONE = auto()
    """No id was recorded, or a renumbering may have given the row its id."""
    SAME = auto()
    OTHER = auto()
    """It has another id, while the table's other rows have kept theirs."""
    DOUBTFUL = auto()
    """It has another id, and there are too few rows to tell whether the table was renumbered."""


class _AmbiguousError(Exception):
    """It cannot be told which row an entry is about. The text says why."""


def follow_key_change(index: RowIndex, own: Sequence[DecodedPage], offered: Sequence[DecodedPage]) -> None:
    """Give entries that were made under another key or scope to their rows, or release them.

    `offered` are pages of the ledger names in `takeOverFrom`. Only what the seed claims is taken from them.
    """
    pages, entries = index.pages, list(look_up_old_entries(index, [*own, *offered]))
    pages.dirty |= {source.page.id for source in own}
    follower, problems, unclaimed = _Follower(index, entries), [], []
    index.may_be_renumbered = follower.may_be_renumbered
    # Those that the seed and the table both know go first: they settle which of several entries a row is.
    for entry in sorted(entries, key=lambda entry: (not entry.in_seed, not entry.in_table)):
        is_own = entry.source.page.id in pages.own
        try:
            claimed = (is_own or not entry.decoded.history.remembered) and follower.give_to_seed_row(entry)
        except _AmbiguousError as error:
            problems.append(f"{place(index.table.label, entry.label)} {error}")
            continue
        if claimed and not is_own:
            pages.take(entry.source.page, entry.position)
        elif is_own and not claimed:
            unclaimed.append(entry)
    if problems:
        raise _mismatch(index.table, problems)
    shared, lost = _shared_keys(index, unclaimed), follower.with_anothers_key(unclaimed)
    for entry in unclaimed:
        is_kept = entry not in lost and follower.keep_as_removed(entry, shared)
        if not is_kept and not entry.decoded.history.remembered:
            pages.orphans.append(entry.label)


def _shared_keys(index: RowIndex, entries: Sequence[OldEntry]) -> set[Key]:
    """Return those new keys of the entries' rows that several rows of the table have, unless a rename follows."""
    table, hinted = index.table, hinted_keys(index)
    entries = [
        entry
        for entry in entries
        for row in (entry.in_table or [])[:1]
        if not _will_be_renamed(index, entry, row.key, hinted)
    ]
    keys = list({row.key: None for entry in entries for row in entry.in_table or () if table.is_whole_key(row.key)})
    found = [row.key for row in index.read(table.key, table.stored_keys(keys))] if keys else []
    tokens = folded(index.driver, table, found)
    counts = Counter(tokens)
    return {key for key, token in zip(found, tokens, strict=True) if counts[token] > 1}


def _will_be_renamed(index: RowIndex, entry: OldEntry, key: Key, hinted: Collection[Key]) -> bool:
    """Tell whether an entry has this new key only until a later step of this run renames its row."""
    history = entry.decoded.history
    return not history.remembered and (key in hinted or bool(returning_rows(index, key, history)))


class _Follower:
    """Decides, entry by entry, which row each is about."""

    def __init__(self, index: RowIndex, entries: Sequence[OldEntry]) -> None:
        self._index, self._table = index, index.table
        self._claims: dict[Row, OldEntry] = {}
        recorded = [(entry.decoded.row_id, entry.in_table) for entry in entries if entry.decoded.row_id is not None]
        kept = [row_id in map(self._id, rows) for row_id, rows in recorded if rows and self._table.id_column]
        self._kept_ids, self._changed_ids = kept.count(True), kept.count(False)
        self.may_be_renumbered = self._changed_ids >= max(self._kept_ids, 1)
        self._plainly_claimed = {row for entry in entries for row in self._plain_claims(entry)}

    def give_to_seed_row(self, entry: OldEntry) -> bool:
        """Give an entry to the seed row that it is about, and tell whether there was one."""
        if entry.out_of_scope:
            return False
        found = self._table_rows(entry)
        row = self._seed_row(entry, found)
        if row is None or not self._is_free(entry, row, found):
            return False
        if row.database is not None:
            if not self._is_its_row(entry, row, found):
                return False
            self._give(row, entry, unrecorded=row.seed)
            return True
        if only := self._row_under_old_key(entry, row, found):
            self._index.set_database_side(row, only)
        # Without proof, a key part that was never applied must not pass for its default: the row may be another's.
        is_proven = only is None or self._evidence(entry, only) is _Evidence.SAME
        self._give(row, entry, unrecorded=None if is_proven else [UNKNOWN] * len(row.key))
        row.found_elsewhere = True
        return True

    def keep_as_removed(self, entry: OldEntry, shared: Collection[Key]) -> bool:
        """Make a row for an entry that the seed lacks, so that `onRemove` acts on it. Tell whether that could be done.

        It is given a table row only if its old key finds exactly one, and nothing says that this is another's.
        With a new key that is `shared` it could not be found again, were it held or retired, so it is released.
        """
        index, is_renamed = self._index, self._is_about_to_be_renamed(entry)
        found = self._row_to_rename(entry) if is_renamed else entry.in_table or []
        only = found[0] if len(found) == 1 and not index.holder(found[0]) else None
        if len(found) > 1 and self._table.spec.on_remove is not OnRemove.KEEP:
            self._warn(entry, f"stays in the table, since {len(found)} rows have that key. Remove it by hand")
        evidence = self._evidence(entry, only) if only else None
        if evidence is _Evidence.DOUBTFUL:
            self._warn(entry, f"counts as deleted, since its key finds only {only}, which has another id")
        if evidence in (_Evidence.OTHER, _Evidence.DOUBTFUL):
            only = None
        values = self._recorded_key(entry, only.database if only else None)
        key = self._table.key_of(values)
        is_taken = (known := index.find(key)) and (known.seed is not None or known.packed_entry is not None)
        if entry.out_of_scope or is_taken or not self._table.is_whole_key(key):
            return False
        if only and ((only.key in shared and not is_renamed) or not self._table.is_whole_key(only.key)):
            if self._table.spec.on_remove is not OnRemove.KEEP:
                self._warn(
                    entry, "stays in the table, since the new key does not tell it from others. Remove it by hand"
                )
            return False
        row = index.rows[key] = Row(self._table, key, found_elsewhere=bool(only and only.key != key))
        index.set_database_side(row, only)
        self._give(row, entry, unrecorded=values)
        if is_renamed:
            self._note_old_key(entry, row)
        return True

    def with_anothers_key(self, entries: Sequence[OldEntry]) -> set[OldEntry]:
        """Return the entries whose row is gone and whose new key another row has: kept, they would pass to it."""
        index, table, hinted = self._index, self._table, self._hinted
        recorded = {entry: table.key_of(self._recorded_key(entry, None)) for entry in entries if entry.in_table == []}
        keys = {
            entry: key
            for entry, key in recorded.items()
            if table.is_whole_key(key) and not _will_be_renamed(index, entry, key, hinted)
        }
        found = index.read(table.key, table.stored_keys(set(keys.values()))) if keys else []
        tokens = folded(index.driver, table, [*keys.values(), *(row.key for row in found)])
        rows = dict(zip(tokens[len(keys) :], found, strict=True))
        holders = {entry: rows[token] for entry, token in zip(keys, tokens, strict=False) if token in rows}
        return {entry for entry, row in holders.items() if not self._id_alone_proves(entry, row)}

    def _is_about_to_be_renamed(self, entry: OldEntry) -> bool:
        found = self._table_rows(entry)
        key = self._table.key_of(self._recorded_key(entry, found[0].database if len(found) == 1 else None))
        return _will_be_renamed(self._index, entry, key, self._hinted)

    def _row_to_rename(self, entry: OldEntry) -> list[Row]:
        """Return the one table row with the entry's old key that is its own, if any. Fail if that cannot be told."""
        found = [row for row in self._table_rows(entry) if self._evidence(entry, row) is not _Evidence.OTHER]
        name = place(self._table.label, entry.label)
        if len(found) > 1:
            raise _mismatch(self._table, [f"{name} is renamed, and fits {len(found)} rows of the table"])
        if found and self._evidence(entry, found[0]) is _Evidence.DOUBTFUL:
            raise _mismatch(self._table, [f"{name} is renamed, and finds only {found[0]}, which has another id"])
        return found

    def _warn(self, entry: OldEntry, words: str) -> None:
        if not entry.decoded.history.remembered:
            self._index.warnings.append(f"{place(self._table.label, entry.label)} {words}")

    def _table_rows(self, entry: OldEntry) -> list[Row]:
        """Return the table's rows with the entry's old key, or just the one of them that has its recorded id."""
        rows = entry.in_table or []
        return [row for row in rows if self._evidence(entry, row) is _Evidence.SAME] or rows

    def _seed_row(self, entry: OldEntry, found: Sequence[Row]) -> Row | None:
        """Return the seed row with the entry's old key. If none has it, the table or the entry may know its new one."""
        index, rows = self._index, entry.in_seed
        holders = [index.holder(each) for each in found]
        by_recorded_key = self._by_recorded_key(entry)
        if not rows:
            if found and by_recorded_key not in holders and by_recorded_key in self._plainly_claimed:
                by_recorded_key = None  # That seed row is another entry's, and this one has a row of its own.
            if by_recorded_key and by_recorded_key.seed is not None and not found:
                self._refuse_if_a_former_key_returns(entry, by_recorded_key)
            # If the entry and the table disagree, the entry wins here, and the run stops later.
            known = [row for row in (by_recorded_key, holders[0] if len(holders) == 1 else None) if row]
            return next((row for row in known if row.seed is not None), None) if known else self._followed_by_id(entry)
        if len(rows) > 1:
            rows = [row for row in rows if row in holders] or rows
        if len(rows) > 1 and by_recorded_key not in rows:
            raise _AmbiguousError(f"could be {' or '.join(map(str, rows[:MOST_NAMED]))}")
        return rows[0] if len(rows) == 1 else by_recorded_key

    def _by_recorded_key(self, entry: OldEntry) -> Row | None:
        return self._index.find(self._table.key_of(self._recorded_key(entry, None)))

    def _plain_claims(self, entry: OldEntry) -> Collection[Row | None]:
        """Return the seed rows with the entry's old key, or else the one that has its last applied and its row."""
        return entry.in_seed or {self._by_recorded_key(entry)} & set(map(self._index.holder, self._table_rows(entry)))

    def _refuse_if_a_former_key_returns(self, entry: OldEntry, row: Row) -> None:
        """Fail if a deleted row could be this seed row, which has its recorded key, or one that it once was."""
        history = entry.decoded.history
        if history.remembered or (row.database is not None and self._id_alone_proves(entry, row)):
            return
        for other in returning_rows(self._index, row.key, history):
            if other is not row:
                raise _AmbiguousError(f"could be {row} or {other}, which it once was")

    def _followed_by_id(self, entry: OldEntry) -> Row | None:
        """Return the seed row whose table row has the entry's id, under `Follow`: the seed took an admin's key."""
        may_follow = self._table.follows_renames and not self._changed_ids and not entry.in_table
        row = self._seed_rows_by_id.get(entry.decoded.row_id) if may_follow and entry.decoded.row_id else None
        if row is None or self._kept_ids:
            return row
        return None if suggest_other_rows(agreements(entry.decoded.entry, row, entry.source.columns.key)) else row

    @cached_property
    def _hinted(self) -> set[Key]:
        """The keys that hints name. It must be asked for only once the seed's rows have had their entries."""
        return hinted_keys(self._index)

    @cached_property
    def _seed_rows_by_id(self) -> dict[str | None, Row]:
        return {self._id(row): row for row in self._index.seed.rows if row.database is not None}

    def _is_free(self, entry: OldEntry, row: Row, found: Sequence[Row]) -> bool:
        """Tell whether a seed row has no entry yet. Fail if this entry has as good a claim to it as an earlier one."""
        earlier = self._claims.get(row)
        if earlier and bool(earlier.in_seed) == bool(entry.in_seed) and bool(earlier.in_table) == bool(found):
            raise _AmbiguousError(f"and {place(self._table.label, earlier.label)} both lead to {row}")
        return row.packed_entry is None

    def _is_its_row(self, entry: OldEntry, row: Row, found: Sequence[Row]) -> bool:
        """Tell whether the table row that the new key finds is the entry's. If it cannot be shown, it is adopted."""
        if row in map(self._index.holder, found):
            return True
        if any(self._evidence(entry, each) is not _Evidence.OTHER for each in found):
            raise _AmbiguousError(f"is the row now keyed {found[0]}, but the seed's {row} is another row of the table")
        if entry.in_table is None:
            return self._evidence(entry, row) in (_Evidence.SAME, _Evidence.NONE)
        return self._id_alone_proves(entry, row)

    def _row_under_old_key(self, entry: OldEntry, row: Row, found: Sequence[Row]) -> Row | None:
        """Return the entry's table row where the new key finds none, or None if it has been deleted."""
        found = [each for each in found if self._evidence(entry, each) is not _Evidence.OTHER]
        if len(found) > 1:
            raise _AmbiguousError(f"fits {len(found)} rows of the table, and none of them is {row}")
        if found and (holder := self._index.holder(found[0])):
            raise _AmbiguousError(f"is {row} in the seed, but {holder} in the table")
        if found and self._evidence(entry, found[0]) is _Evidence.DOUBTFUL:
            raise _AmbiguousError(f"is {row} in the seed, but finds only {found[0]}, which has another id")
        return found[0] if found else None

    def _give(self, row: Row, entry: OldEntry, unrecorded: Sequence[Any] | None) -> None:
        """Give a row an entry. `unrecorded` has the key parts to assume where the entry has none."""
        decoded, width = entry.decoded, len(row.key)
        values = decoded.entry.values
        if unrecorded is not None:
            values = (
                *(unrecorded[n] if part is UNSET else part for n, part in enumerate(values[:width])),
                *values[width:],
            )
        self._index.give_entry(row, decoded._replace(entry=decoded.entry._replace(values=values)))
        self._index.forget_local_key(row)
        if self._has_another_old_key(entry, row):
            self._note_old_key(entry, row)
        row.outdated, self._claims[row] = True, entry

    def _note_old_key(self, entry: OldEntry, row: Row) -> None:
        """Remember an old key that the seed no longer has, since an older release knows the row by it."""
        table = self._table
        names = {*filter(None, entry.source.columns.key)} - table.sensitive - (table.references.keys() - {*table.key})
        values = {name: recorded_value(table, entry.decoded, name, as_stored=False) for name in sorted(names)}
        if old_key := {name: value for name, value in values.items() if type(value) is str}:
            self._index.add_former_values(row, [old_key])

    def _has_another_old_key(self, entry: OldEntry, row: Row) -> bool:
        """Tell whether a seed row gives another value than its entry does to a column of the old key."""
        places = [n for n, name in enumerate(self._table.columns) if name in entry.source.columns.key]
        return any(row.seed and row.seed[n] != entry.decoded.entry.values[n] for n in places)

    def _recorded_key(self, entry: OldEntry, otherwise: Sequence[Any] | None) -> tuple[Any, ...]:
        """Return what an entry says of the new key's columns, and `otherwise` for those of which it says nothing."""
        parts = entry.decoded.entry.values[: len(self._table.key)]
        return tuple(
            (UNSET if otherwise is None else otherwise[n]) if part is UNSET or isinstance(part, HashedValue) else part
            for n, part in enumerate(parts)
        )

    def _evidence(self, entry: OldEntry, row: Row) -> _Evidence:
        is_renumbered = self._changed_ids > max(self._kept_ids, 1)
        if entry.decoded.row_id is None or self._table.id_column is None or is_renumbered:
            return _Evidence.NONE
        if self._id(row) == entry.decoded.row_id:
            return _Evidence.NONE if self.may_be_renumbered else _Evidence.SAME
        return _Evidence.OTHER if self._kept_ids > self._changed_ids else _Evidence.DOUBTFUL

    def _id_alone_proves(self, entry: OldEntry, row: Row) -> bool:
        """Tell whether a row that the old key does not find is the entry's. An id that can be reused shows nothing."""
        return self._evidence(entry, row) is _Evidence.SAME and self._table.catalog.row_ids is RowIds.NEVER_REUSED

    def _id(self, row: Row) -> str | None:
        return row.stored(self._table.id_column or "")


def _mismatch(table: BoundTable, problems: Sequence[str]) -> SeedSetError:
    more = f"; and {len(problems) - MOST_NAMED} more" if len(problems) > MOST_NAMED else ""
    return SeedSetError(
        Reason.SCHEMA_MISMATCH,
        f"The key of {table.label} is now ({', '.join(table.key)}), and it cannot be told which rows were seeded:"
        f" {'; '.join(problems[:MOST_NAMED])}{more}. Give those rows their new keys in the table, or apply the new key"
        " in a release that adds and removes no row",
    )
