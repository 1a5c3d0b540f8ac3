"""One table's rows by key, while their three sides are being brought together."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from operator import attrgetter

from seedset.api.errors import Reason, SeedSetError
from seedset.api.lines import place
from seedset.driver_api.contract import Driver
from seedset.driver_api.schema import Key, Names, Value, Values
from seedset.engine.load.decoding import DecodedEntry
from seedset.engine.load.keys import folded
from seedset.engine.load.natural_keys import read_rows
from seedset.engine.load.references import ReferenceResolver
from seedset.engine.load.seed import SeedRows
from seedset.ledger.encoding import NO_HISTORY, RowHistory
from seedset.ledger.pages import PageId
from seedset.ledger.table_pages import TablePages
from seedset.merge.model import Entry, Row

MOST_FORMER_KEYS = 10


class RowIndex:
    """The rows of one table by key, starting with the seed's. The steps of `RowMatcher` add the other two sides.

    Keys are first compared by their very text. Only where the database has a looser idea of equal keys is it then
    asked to fold them.
    """

    def __init__(self, driver: Driver, seed: SeedRows, pages: TablePages, resolver: ReferenceResolver) -> None:
        self.driver, self.seed, self.table, self.pages, self.resolver = driver, seed, seed.table, pages, resolver
        self.rows: dict[Key, Row] = dict(zip(map(attrgetter("key"), seed.rows), seed.rows, strict=True))
        self.by_stored_key: dict[Key, Row] = {}
        """Rows by the key that the table has, where a trigger rewrote it."""
        self.with_shared_key: set[Row] = set()
        """Rows that have left the seed, whose seeded key finds several rows. Their local key may yet find one."""
        self.may_be_renumbered = False
        """Under an old key, rows were found with other ids. Their entries may since have let go of those rows."""
        self.warnings: list[str] = []
        self._tokens: dict[Key, object] = {}
        self._by_token: dict[object, Row] | None = None
        if len(self.rows) < len(seed.rows):
            self.rows = {}
            for row in seed.rows:
                if (first := self.rows.setdefault(row.key, row)) is not row:
                    self._report_same_key(first, row)

    def find(self, key: Key) -> Row | None:
        """Return the row with this key or, after `fold`, with any spelling of it that was folded."""
        row = self.rows.get(key)
        return row if row or self._by_token is None else self._by_token.get(self._tokens.get(key))

    def token(self, key: Key) -> object:
        """Return something that is equal for every folded spelling of a key."""
        return self._tokens.get(key, key)

    def fold(self, other_keys: Iterable[Key]) -> None:
        """Join the rows whose keys the database takes for one. `other_keys` are spellings that `find` may be given."""
        keys = [*self.rows, *other_keys]
        self._tokens = dict(zip(keys, folded(self.driver, self.table, keys), strict=True))
        self._by_token = {}
        for key, row in list(self.rows.items()):
            first = self._by_token.setdefault(self._tokens[key], row)
            if first is not row:
                del self.rows[key]
                self._join(first, row)

    def give_entry(self, row: Row, decoded: DecodedEntry) -> None:
        """Give a row an entry from the ledger, with its history and its recorded id."""
        entry = decoded.entry
        row.packed_entry = Entry(row.seed, *entry[1:]) if row.seed and entry.values == row.seed else entry
        if decoded.history is not NO_HISTORY:
            self.pages.histories[row] = decoded.history
        else:
            self.pages.histories.pop(row, None)
        if decoded.row_id is not None:
            self.pages.ids[row] = decoded.row_id

    def move_entry(self, source: Row, row: Row) -> None:
        """Give one row's entry to another."""
        row.packed_entry, row.page, row.outdated = source.packed_entry, source.page, source.outdated
        source.packed_entry = None
        for by_row in (self.pages.histories, self.pages.ids, self.resolver.as_recorded):
            if source in by_row:
                by_row[row] = by_row.pop(source)  # type: ignore[assignment]

    def history(self, row: Row) -> RowHistory:
        """Return what the ledger keeps of a row beside its entry."""
        return self.pages.histories.get(row, NO_HISTORY)

    def forget_local_key(self, row: Row) -> None:
        """Note that the table no longer has a row under its recorded local key."""
        if (history := self.history(row)).local_key:
            self.pages.histories[row], row.outdated = replace(history, local_key={}), True

    def add_former_keys(self, row: Row, keys: Iterable[Key]) -> None:
        """Note keys that a row had, so that it is known again if a release goes back to one of them."""
        self.add_former_values(row, map(self.table.key_by_column, keys))

    def add_former_values(self, row: Row, keys: Iterable[Mapping[str, str]]) -> None:
        """Note former keys by column. Their columns need not be those of the present key."""
        history = self.history(row)
        known = [*keys, *history.former_keys]
        former = [key for position, key in enumerate(known) if key not in known[:position]]
        self.pages.histories[row] = replace(history, former_keys=tuple(former[:MOST_FORMER_KEYS]))

    def read(self, by: Names, keys: Sequence[Key], scope: Mapping[str, Value] | None = None) -> list[Row]:
        """Read the table's rows that store these values, as rows of their own. By default only those in the scope."""
        table = self.table
        found = list(read_rows(self.driver, table, by, keys, table.scope if scope is None else scope))
        named = self.resolver.resolve_stored_keys(table, [row.database or () for row in found])
        for row, values in zip(found, named, strict=True):
            row.key, row.database = table.key_of(values), values
        return found

    def holder(self, found: Row) -> Row | None:
        """Return the row of the seed or the ledger that has this row of the table as its database side."""
        row = self._by_identity.get(found.stored_in(self.table.identity))
        return row if row and (row.seed is not None or row.packed_entry is not None) else None

    def set_database_side(self, row: Row, found: Row | None) -> None:
        """Give a row another database side than the one that its key found, or none."""
        by_identity = self._by_identity
        if row.database is not None and by_identity.get(identity := row.stored_in(self.table.identity)) is row:
            del by_identity[identity]
        row.database, row.extra = (found.database, found.extra) if found else (None, ())
        if found:
            by_identity[found.stored_in(self.table.identity)] = row

    def managed_rows(self) -> list[Row]:
        """Return the rows that the seed or the ledger has."""
        managed = [row for row in self.rows.values() if row.seed is not None or row.packed_entry is not None]
        return self.seed.rows if managed == self.seed.rows else managed  # One long list, not two.

    def note_duplicate(self, row: Row) -> None:
        """Deal with a second table row under a row's seeded key."""
        if row.seed is None and self.history(row).local_key:
            self.with_shared_key.add(row)
        else:
            self.refuse_duplicate(row)

    def refuse_duplicate(self, row: Row) -> None:
        """Fail because the table has two rows with this row's key, unless the row is only remembered."""
        if row.seed is not None or not self.history(row).remembered:
            columns = ", ".join(self.table.key)
            message = f"{self.table.label} has two rows with the key of {row}: ({columns}) must be unique"
            raise SeedSetError(Reason.SCHEMA_MISMATCH, message)

    @cached_property
    def _by_identity(self) -> dict[Values, Row]:
        return {row.stored_in(self.table.identity): row for row in self.rows.values() if row.database is not None}

    def _join(self, first: Row, row: Row) -> None:
        if row.seed is not None:
            self._report_same_key(first, row)
            return
        if row.database is not None:
            if first.database is not None:
                self.note_duplicate(first)
            first.database, first.extra = row.database, row.extra
        if row.packed_entry is not None and first.packed_entry is None:
            self.move_entry(row, first)
        elif row.page is not None:
            self.pages.dirty.add(PageId(self.pages.section, row.page))

    def _report_same_key(self, first: Row, second: Row) -> None:
        key = place(self.table.label, second.key)
        self.seed.fault(second, f"{key} has the same key as the row at {self.seed.where(first)}")
