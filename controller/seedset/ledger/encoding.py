"""Turns rows into the pages that record them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from seedset.driver_api.schema import Value
from seedset.ledger.entries import Note, digests_in, page_content
from seedset.ledger.hashing import SecretHasher
from seedset.ledger.headings import Heading
from seedset.merge.model import NOTHING, BoundTable, Entry, HashedValue, PackedEntry, RefusedUpdate, Row, unpack

EntryOf = Callable[[Row], PackedEntry]
"""Gives a row's last applied after the commit."""


@dataclass(frozen=True)
class RowHistory:
    """What the ledger keeps so as to know a row again, beside its last applied. Most rows have none."""

    local_key: Mapping[str, str] = field(default_factory=dict)
    """Its key in the table, where that is not the seed's."""
    former_keys: tuple[Mapping[str, str], ...] = ()
    """The keys that the seed gave it before, newest first."""
    remembered: bool = False
    """It left the seed when a release went back."""
    dropped: Mapping[str, Value] = field(default_factory=lambda: NOTHING)
    """Last applied in columns that the table has lost. Other entries may still name the row by them. Not stored."""


NO_HISTORY = RowHistory()


class EntryEncoder:
    """Turns a table's rows into the content of a page, with each sensitive value hashed."""

    def __init__(
        self,
        table: BoundTable,
        heading: Heading,
        hasher: SecretHasher,
        entry_of: EntryOf,
        histories: Mapping[Row, RowHistory],
        ids: Mapping[Row, Value],
        sources: Mapping[Row, int],
    ) -> None:
        """`sources` has, for a large table, the digest of each seed row's text."""
        self.entry_of = entry_of
        self._table, self._heading, self._hasher = table, heading.content(), hasher
        self._histories, self._ids, self._sources = histories, ids, sources

    def encode(self, rows: Sequence[Row]) -> object:
        """Return the content of one page that holds these rows' entries. Each row must have one."""
        table, packed = self._table, list(map(self.entry_of, rows))
        ids = list(map(self._ids.get, rows)) if table.id_column else []
        sources = list(map(self._source, rows, packed)) if self._sources else ()
        if not table.sensitive and set(map(type, packed)) == {tuple} and self._histories.keys().isdisjoint(rows):
            return page_content(self._heading, packed, {}, ids, (), {}, sources)
        hashed = dict.fromkeys(name for name in table.columns if name in table.sensitive)
        values: list[Sequence[object]] = []
        notes = {}
        for index, (row, entry) in enumerate(zip(rows, map(unpack, packed), strict=True)):
            assert entry is not None
            if table.sensitive or (entry.values is not row.seed and HashedValue in map(type, entry.values)):
                values.append(
                    list(self._as_stored(row, zip(table.columns, entry.values, strict=True), hashed).values())
                )
            else:
                values.append(entry.values)
            if any(entry[1:]) or row in self._histories:
                notes[index] = self._note(row, entry, hashed)
        joint = self._hasher.hash_jointly(digests_in(values, notes)) if hashed else {}
        return page_content(self._heading, values, notes, ids, hashed, joint, sources)

    def _source(self, row: Row, packed: PackedEntry) -> int:
        """Return the digest of a row's text if its entry says just what that text does, and otherwise 0."""
        values = packed.values if isinstance(packed, Entry) else packed
        return self._sources.get(row, 0) if values == row.seed else 0

    def _note(self, row: Row, entry: Entry, hashed: dict[str, None]) -> Note:
        history = self._histories.get(row, NO_HISTORY)
        return Note(
            stored=self._as_stored(row, entry.stored.items(), hashed),
            released=self._as_stored(row, entry.released.items(), hashed),
            retired=entry.retired,
            refused=tuple(name for name, value in entry.stored.items() if isinstance(value, RefusedUpdate)),
            resets=dict(entry.resets),
            local_key=dict(history.local_key),
            former_keys=[dict(key) for key in history.former_keys],
            remembered=history.remembered,
        )

    def _as_stored(self, row: Row, values: Iterable[tuple[str, Any]], hashed: dict[str, None]) -> dict[str, Any]:
        """Return values by column with the sensitive ones hashed, and add their columns to `hashed`."""
        texts = dict(values)
        for name, text in texts.items():
            if isinstance(text, HashedValue) or (isinstance(text, str) and name in self._table.sensitive):
                texts[name], hashed[name] = (self._hasher.hash(row, name, text),), None
        return texts
