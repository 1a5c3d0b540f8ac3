"""Puts every reference, on all three sides, in one form: its target's name as it will be after the apply."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any, TypeVar, cast

from seedset.api.errors import Reason
from seedset.api.lines import place
from seedset.driver_api.contract import Driver
from seedset.driver_api.schema import MISSING, Names, Value, Values
from seedset.engine.load.decoding import DecodedEntry
from seedset.engine.load.former_references import FormerName, FormerReferences
from seedset.engine.load.natural_keys import NaturalKeyIndexes
from seedset.engine.load.seed import SeedRows
from seedset.merge.model import NULL_KEY, UNKNOWN, BoundTable, Entry, HashedValue, Row

T = TypeVar("T", bound=tuple[Any, ...])
Replacements = dict[int, Mapping[Any, Any]]
"""For some positions of a row, what each value there becomes."""


class ReferenceResolver:
    """Rewrites the references of an attempt's rows as names, and reports those that lead nowhere."""

    def __init__(
        self,
        driver: Driver,
        managed: Callable[[BoundTable], Sequence[Row]],
        dropped: Callable[[Row], Mapping[str, Value]],
    ) -> None:
        self._indexes = NaturalKeyIndexes(driver, managed)
        self._spelled: set[tuple[BoundTable, str]] = set()
        self.as_recorded = self._indexes.as_recorded
        self.former = FormerReferences(self._indexes, dropped)
        self.reasons: set[Reason] = set()
        """Why the references that lead nowhere do. Each is also a fault of its seed row."""

    @property
    def depends_on_ids(self) -> bool:
        """Whether any reference has rested on the very text of an id."""
        return self._indexes.depends_on_ids

    def resolve_seed_keys(self, seed: SeedRows) -> None:
        """Resolve the references in the seed's keys. These come first, since the sides are matched by key."""
        table = seed.table
        self.resolve_seed_columns(seed, table.key)
        if table.has_reference_in_key and seed.old_keys:
            changes = self._updates(table, table.key, [key for keys in seed.old_keys.values() for key in keys])
            seed.old_keys = {row: [_changed(key, changes) for key in keys] for row, keys in seed.old_keys.items()}
        if table.tenant_links:
            self._refuse_shared_rows(seed)

    def resolve_entry_keys(self, table: BoundTable, pages: list[list[DecodedEntry]]) -> list[list[DecodedEntry]]:
        """Return the entries with each reference in their keys under its target's present name."""
        entries = [decoded for page in pages for decoded in page]
        keys = [key for _, history, _ in entries for key in (history.local_key, *history.former_keys) if key]
        sides = [*(decoded.entry.values for decoded in entries), *(tuple(map(key.get, table.key)) for key in keys)]
        changes = self._updates(table, table.key, sides)
        return (
            [[_with_present_keys(table, decoded, changes) for decoded in page] for page in pages] if changes else pages
        )

    def resolve_stored_keys(self, table: BoundTable, found: list[Values]) -> Iterable[Values]:
        """Return rows of the table with each id in their keys as a name."""
        positions = _positions(table, table.key)
        changes: Replacements = {n: self._names(table, n, map(itemgetter(n), found)) for n in positions}
        return (_changed(values, changes) for values in found)

    def resolve_values(self, seed: SeedRows, rows: Sequence[Row]) -> None:
        """Resolve the references outside the key, on all three sides of matched rows."""
        table = seed.table
        columns = table.columns[len(table.key) :]
        positions = _positions(table, columns)
        if not positions and not self.former.columns[table]:
            return
        self.resolve_seed_columns(seed, columns)
        present = [row for row in rows if row.database is not None]
        for position in positions:
            place_of_id = table.extra[table.columns[position]]
            ids = [row.extra[place_of_id] for row in present]
            names = self._names(table, position, ids)
            for row, name in zip(present, map(names.get, ids, ids), strict=True):
                if (held := row.database) and held[position] != name:
                    row.database = (*held[:position], name, *held[position + 1 :])
        recorded = (row.packed_entry for row in rows if row.packed_entry)
        updates = self._updates(table, columns, [r.values if isinstance(r, Entry) else r for r in recorded])
        if not updates:
            return
        for row in rows:
            if (last := row.last_applied) and (updated := _updated(last, updates)) is not last:
                self.note_updated(row, last)
                row.packed_entry = updated

    def note_updated(self, row: Row, recorded: Entry) -> None:
        """Note that a name in a row's entry has changed from what the ledger has, which is `recorded`."""
        self._indexes.as_recorded.setdefault(row, recorded.values)
        row.outdated = True

    def present_names(self, table: BoundTable, column: str, values: Iterable[object]) -> dict[str, str]:
        """Map the names that the ledger has in a column to what the same rows are called now, where that differs."""
        if column not in table.references and column not in self.former.columns[table]:
            return {}
        recorded = _names_among(values)
        present = self.former.resolve(table, column, [name for name in recorded if isinstance(name, FormerName)])
        if reference := table.references.get(column):
            index = self._indexes.of(reference)
            names = {name: index.renamed.get(name, name) for name in recorded if name not in present}
            spellings = index.look_up(set(names.values()), table.catalog.columns[column])
            present |= {old: now for old, new in names.items() if (now := spellings.get(new, new)) != old}
        return present

    def resolve_seed_columns(self, seed: SeedRows, columns: Names) -> None:
        """Give the seed's references in these columns their targets' own spelling, and report those with no target."""
        table = seed.table
        positions = [n for n in _positions(table, columns) if (table, table.columns[n]) not in self._spelled]
        self._spelled.update((table, name) for name in columns)
        changes: Replacements = {}
        for position in positions:
            column = table.columns[position]
            index = self._indexes.of(table.references[column])
            names = _names_among(row.seed[position] for row in seed.rows if row.seed)
            default = table.defaults[column]
            spellings = index.look_up({*names, *_names_among([default])}, table.catalog.columns[column])
            if default is not None:
                table.defaults[column] = spellings.get(default, default)
            if respelled := {name: spelled for name, spelled in spellings.items() if name != spelled}:
                changes[position] = respelled
            lost = {
                name: name in spellings
                for name in names
                if spellings.get(name) is None or spellings[name] in index.ambiguous
            }
            if lost:
                for row in seed.rows:
                    if row.seed and isinstance(name := row.seed[position], str) and name in lost:
                        self._leads_nowhere(seed, row, column, name, ambiguous=lost[name])
        if changes:
            for row in seed.rows:
                row.seed, row.key = _changed(row.seed or (), changes), _changed(row.key, changes)

    def _leads_nowhere(self, seed: SeedRows, row: Row, column: str, name: str, *, ambiguous: bool) -> None:
        reference = seed.table.references[column]
        parent = reference.parent.label
        if ambiguous:
            reason, cause = Reason.SCHEMA_MISMATCH, f"names more than one row of {parent}"
        elif not reference.parent.columns:
            reason, cause = Reason.REFERENCE_NOT_FOUND, f"names no row of {parent}"
        else:
            reason, cause = Reason.INVALID_ROWS, f"names no row of {parent}, in the seed or in the database"
        if reference.implied:
            reason = Reason.WRITE_REJECTED
            cause += f", so {place(seed.table.label, row.key)} would break foreign key {reference.link.name}"
        self.reasons.add(reason)
        seed.fault(row, cause, column, name)

    def _names(self, table: BoundTable, position: int, ids: Iterable[Value]) -> dict[Value, Value]:
        """Map the ids that the table holds to names."""
        column = table.catalog.columns[table.columns[position]]
        return self._indexes.of(table.references[column.name]).names_of(dict.fromkeys(ids), column)

    def _updates(self, table: BoundTable, columns: Names, sides: Sequence[tuple[Any, ...]]) -> Replacements:
        """Return `present_names` for each of these columns in which any has changed, by position."""
        positions = {name: table.positions[name] for name in columns}
        changes = {n: self.present_names(table, name, map(itemgetter(n), sides)) for name, n in positions.items()}
        return {position: names for position, names in changes.items() if names}

    def _refuse_shared_rows(self, seed: SeedRows) -> None:
        """Report rows that would belong to no tenant, because their key names only rows that all tenants share."""
        table = seed.table
        links = [(table.positions[name], table.references[name].targets) for name in table.tenant_links]
        for row in seed.rows:
            parents = [targets.get(row.key[position]) for position, targets in links]
            if all(
                parent.table.lookup_rank(parent) if parent else row.key[n] == NULL_KEY
                for parent, (n, _) in zip(parents, links, strict=True)
            ):
                self.reasons.add(Reason.INVALID_ROWS)
                seed.fault(row, "names no row of the tenant's own, so this row would be shared", table.tenant_links[0])


def _positions(table: BoundTable, columns: Names) -> list[int]:
    return [table.positions[name] for name in table.references if name in columns]


def _names_among(values: Iterable[object]) -> list[str]:
    """Return the distinct values that can be looked up."""
    texts = (value for value in dict.fromkeys(values) if isinstance(value, str))
    return [text for text in texts if not isinstance(text, HashedValue) and text not in (MISSING, UNKNOWN, NULL_KEY)]


def _with_present_keys(table: BoundTable, decoded: DecodedEntry, changes: Replacements) -> DecodedEntry:
    by_column = {table.columns[position]: names for position, names in changes.items()}
    entry, history = _updated(decoded.entry, changes), decoded.history
    if history.local_key or history.former_keys:
        local_key, *former_keys = (
            {name: by_column.get(name, {}).get(part, part) for name, part in key.items()}
            for key in (history.local_key, *history.former_keys)
        )
        history = replace(history, local_key=local_key, former_keys=tuple(former_keys))
    return decoded if (entry, history) == decoded[:2] else decoded._replace(entry=entry, history=history)


def _changed(values: T, changes: Replacements) -> T:
    changed = list(values)
    for position, mapping in changes.items():
        if position < len(changed):
            changed[position] = mapping.get(changed[position], changed[position])
    return cast("T", tuple(changed))


def _updated(entry: Entry, changes: Replacements) -> Entry:
    values = _changed(entry.values, changes)
    return entry if values == entry.values else entry._replace(values=values)
