"""Translates between the ids that references store and names: the natural keys, as one text, that a seed writes.

A row that the seed gives is named by what the seed says of it, so a rename, or an admin's edit of a `by` column, does
not change which row is meant. Any other row is named by what the database holds, and is read only when it is needed.
"""

import json
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import cast

from seedset.driver_api.contract import Driver
from seedset.driver_api.schema import MISSING, Column, Key, Names, Value
from seedset.engine.load.conversion import reconvert
from seedset.engine.load.keys import fold_parts
from seedset.merge.model import NOTHING, UNSET, BoundTable, HashedValue, Hop, Path, Reference, Row, Side
from seedset.rows import flatten_reference

_UNNAMED = re.compile(r"<id (.*)>", re.DOTALL)


def name_from(parts: Sequence[str]) -> str:
    """Return a natural key as one text: its only part, or a JSON list of them."""
    return parts[0] if len(parts) == 1 else json.dumps(list(parts), ensure_ascii=False)


def unnamed(reference: Reference, stored: str | None) -> str:
    """Return the name of an id whose row is unknown, or has no name of its own."""
    return str(stored) if reference.paths == (Path((), reference.stored_column),) else f"<id {stored}>"


def _split(name: str, width: int) -> Key | None:
    parts = flatten_reference(name, width)
    return cast("Key", tuple(parts)) if parts and None not in parts else None


def read_rows(
    driver: Driver, table: BoundTable, by: Names, keys: Sequence[Key], *scopes: Mapping[str, Value]
) -> Iterable[Row]:
    """Yield the rows with these values in `by`, in these scopes or else the table's. References are still ids."""
    width = len(table.columns)
    for match in (match for scope in scopes or [table.scope] for match in table.matches(by, keys, scope)):
        for values in driver.read(table.catalog, table.read_columns, match):
            yield Row(table, table.key_of(values), None, values[:width], values[width:])


class NaturalKeyIndexes:
    """The indexes of one attempt, made on demand, and the rows that they share.

    `managed` gives a table's rows with their three sides matched, and none for a table outside the SeedSet.
    """

    def __init__(self, driver: Driver, managed: Callable[[BoundTable], Sequence[Row]]) -> None:
        self.driver, self.managed = driver, managed
        self.as_recorded: dict[Row, Side] = {}
        """Last applied as the ledger had it, for rows in which a name has since been brought up to date."""
        self.depends_on_ids = False
        """The very text of an id has mattered, as when it names a row, and not only which rows hold the same one."""
        self._by_naming: dict[tuple[object, ...], NaturalKeyIndex] = {}
        self._by_id: dict[tuple[BoundTable, str], dict[Value, Row]] = {}

    def of(self, reference: Reference) -> "NaturalKeyIndex":
        """Return the index that a reference uses, and point its `targets` at that index's rows."""
        shared = (reference.parent, reference.paths, reference.stored_column)
        if shared not in self._by_naming:
            self._by_naming[shared] = NaturalKeyIndex(self, reference)
        reference.targets = self._by_naming[shared].rows
        return self._by_naming[shared]

    def by_id(self, table: BoundTable, column: str) -> dict[Value, Row]:
        """Return the rows of a table that have been read so far, by what they store in a column."""
        if (table, column) not in self._by_id:
            present = (row for row in self.managed(table) if row.database is not None)
            self._by_id[table, column] = {row.stored(column): row for row in present}
        return self._by_id[table, column]

    def pointed_at(self, pointing: Column, parent: BoundTable, column: str, ids: Iterable[Value]) -> dict[str, Row]:
        """Return the rows that these values of another table's column lead to."""
        index, pointed = self.by_id(parent, column), parent.catalog.columns[column]
        wanted = {each: each for each in ids if each is not None and each != MISSING}
        unknown = [each for each in wanted if each not in index]
        if unknown and pointing.type != pointed.type:
            fitting = reconvert(self.driver, parent.catalog, pointed, unknown)
            unknown = list(fitting.values())
            wanted |= fitting
            self.depends_on_ids |= any(fitting.get(each) != each for each in wanted if each not in index)
        # A value that is unique only within a scope means the row there.
        is_unique = not parent.scope or parent.catalog.refuses_duplicates((column,))
        for scope in (NOTHING,) if is_unique else (*parent.lookup_scopes, NOTHING):
            keys = [(each,) for each in set(unknown) if each not in index]
            for row in list(read_rows(self.driver, parent, (column,), keys, scope)):
                index.setdefault(row.stored(column), row)
        if not pointed.exact and (unknown := [each for each in unknown if each not in index]):
            self.depends_on_ids = True
            known = [each for each in index if each is not None]
            tokens = self.driver.fold(parent.catalog, pointed, known + unknown)
            rows = dict(zip(tokens, map(index.__getitem__, known), strict=False))
            index |= {
                each: rows[token] for each, token in zip(unknown, tokens[len(known) :], strict=True) if token in rows
            }
        return {given: index[spelled] for given, spelled in wanted.items() if spelled in index}

    def parts(self, rows: Sequence[Row], path: Path, *, formerly: bool) -> list[Value]:
        """Return one part of each row's name: after the apply or, `formerly`, after the last one."""
        if rows and (table := rows[0].table).scope:  # A row that is another tenant's, or out of scope, has no name.
            visible = [row for row in rows if table.lookup_rank(row) is not None]
            return list(map(dict(zip(visible, self._parts(visible, path, formerly), strict=True)).get, rows))
        return self._parts(rows, path, formerly)

    def _parts(self, rows: Sequence[Row], path: Path, formerly: bool) -> list[Value]:
        if not path.hops:
            position = rows[0].table.positions.get(path.column) if rows else None
            return [_value(row, self._side(row, position, formerly), path.column, position) for row in rows]
        parents = self._parents(rows, path.hops[0], formerly)
        distinct = list(dict.fromkeys(filter(None, parents)))
        onward = self.parts(distinct, Path(path.hops[1:], path.column), formerly=formerly)
        found: dict[Row | None, Value] = dict(zip(distinct, onward, strict=True))
        return list(map(found.get, parents))

    def _parents(self, rows: Sequence[Row], hop: Hop, formerly: bool) -> list[Row | None]:
        if not rows:
            return []
        table = rows[0].table
        reference, position = table.references.get(hop.column), table.positions.get(hop.column)
        sides = [self._side(row, position, formerly) for row in rows]
        values = [_value(row, side, hop.column, position) for row, side in zip(rows, sides, strict=True)]
        named = [bool(reference and side) for side in sides]
        ids = (value for value, is_name in zip(values, named, strict=True) if not is_name)
        by_id = self.pointed_at(table.catalog.columns[hop.column], hop.parent, hop.parent_column, ids)
        by_name: dict[str, Row] = {}
        if reference and any(named):
            index = self.of(reference)
            for n, (row, side) in enumerate(zip(rows, sides, strict=True)):
                if side and ((formerly and row.packed_entry) or row.seed is None) and (name := values[n]) is not None:
                    values[n] = index.renamed.get(name, name)
            names = {value for value, is_name in zip(values, named, strict=True) if is_name and value is not None}
            spellings = index.look_up(names, table.catalog.columns[hop.column])
            by_name = {name: index.rows[spelled] for name, spelled in spellings.items()}
        return [
            None if value is None else (by_name if is_name else by_id).get(value)
            for value, is_name in zip(values, named, strict=True)
        ]

    def _side(self, row: Row, position: int | None, formerly: bool) -> Side | None:
        """Return the side that names a row in this column, or None if only the database can."""
        if position is None:
            return None
        last = row.last_applied and self.as_recorded.get(row, row.last_applied.values)
        # A row that left the seed under an admin's key keeps the seed's name, by which it is known if it returns.
        is_named_by_last = row.database is None or row.found_elsewhere
        for side in (last, row.seed) if formerly else (row.seed, last if is_named_by_last else None):
            if side and side[position] is not UNSET and not isinstance(side[position], HashedValue):
                return side
        return None


def _precedence(row: Row) -> tuple[bool, int | None]:
    """Return what decides between two rows of one name: the seed's goes first, and then the tenant's own."""
    return row.seed is None, row.table.lookup_rank(row)


def _value(row: Row, side: Side | None, column: str, position: int | None) -> Value:
    if side and position is not None:
        return cast("Value", side[position])
    return None if row.database is None else row.stored(column)


class NaturalKeyIndex:
    """The rows of one table by name, for one choice of `by`. Rows that the seed does not manage are read on demand."""

    def __init__(self, indexes: NaturalKeyIndexes, reference: Reference) -> None:
        self.rows: dict[str, Row] = {}
        self.renamed: dict[str, str] = {}
        """From a name as the ledger has it to the same row's name now."""
        self.ambiguous: set[str] = set()
        """The names that fit more than one row."""
        self._indexes, self._reference = indexes, reference
        self._names: dict[Row, str] = {}
        self._spellings: dict[str, str] = {}
        self._sought: set[str] = set()
        managed = indexes.managed(reference.parent)
        self._add([row for row in managed if row.seed is not None])
        self._add([row for row in managed if row.seed is None])
        self._own = set(self.rows)
        changed = [row for row in managed if row.packed_entry and (row.packed_entry is not row.seed or self._has_hops)]
        for row, former in zip(changed, self._name(changed, formerly=True), strict=True):
            if former is not None and row in self._names and former != self._names[row]:
                self.renamed[former] = self._names[row]

    def names_of(self, ids: Collection[Value], pointing: Column) -> dict[Value, Value]:
        """Return the name of the row that each id leads to. `pointing` is the column that holds the ids."""
        reference = self._reference
        found = self._indexes.pointed_at(pointing, reference.parent, reference.stored_column, ids)
        names: dict[Value, Value] = dict(self.names_of_rows(found).items())
        nameless = [each for each in ids if each not in names and each not in (None, MISSING)]
        self._indexes.depends_on_ids |= bool(nameless)
        return {each: unnamed(reference, each) for each in nameless} | names | {None: None, MISSING: MISSING}

    def names_of_rows(self, rows: Mapping[str, Row]) -> dict[str, str]:
        """Return the names of rows, by whatever they are given under. One that is gone from both sides has none."""
        new = [row for row in dict.fromkeys(rows.values()) if row not in self._names]
        if shared := [row for row in new if row.table.lookup_rank(row)]:
            # The tenant's own row of the same name comes first.
            names = filter(None, self._name(shared, formerly=False))
            self._seek({name: parts for name in names if name not in self._own and (parts := self._split(name))})
        self._add([row for row in new if row not in self._names])
        return {given: self._names[row] for given, row in rows.items() if row in self._names}

    def look_up(self, names: Collection[str], pointing: Column) -> dict[str, str]:
        """Return, for each name that leads to a row, that row's own spelling of it."""
        if sought := [name for name in names if name not in self._own and name not in self._sought]:
            self._sought.update(sought)
            ids = {name: found[1] for name in sought if (found := _UNNAMED.fullmatch(name))}
            self._indexes.depends_on_ids |= bool(ids)
            spelled = self.names_of(list(ids.values()), pointing)
            self._spellings |= {name: str(spelled[each]) for name, each in ids.items()}
            self._seek({name: parts for name in sought if name not in ids and (parts := self._split(name))})
        spellings = ((name, name if name in self.rows else self._spellings.get(name)) for name in names)
        return {name: spelled for name, spelled in spellings if spelled is not None and spelled in self.rows}

    @property
    def _has_hops(self) -> bool:
        return any(path.hops for path in self._reference.paths)

    def _split(self, name: str) -> Key | None:
        return _split(name, len(self._reference.paths))

    def _seek(self, wanted: dict[str, Key]) -> None:
        reference = self._reference
        rows = self._candidates(reference.parent, reference.paths, list(wanted.values()), reference.stored_column)
        self._add([row for row in rows if row not in self._names])
        leaves = [reference.leaf(path) for path in reference.paths]
        if all(column.exact for _, column in leaves):
            return
        if unmatched := {name: parts for name, parts in wanted.items() if name not in self.rows}:
            known = {name: parts for name in self.rows if not _UNNAMED.fullmatch(name) and (parts := self._split(name))}
            tokens = fold_parts(self._indexes.driver, leaves, [*known.values(), *unmatched.values()])
            spellings = dict(reversed(list(zip(tokens, known, strict=False))))
            matches = zip(unmatched, map(spellings.get, tokens[len(known) :]), strict=True)
            self._spellings |= {name: spelled for name, spelled in matches if spelled is not None}

    def _candidates(self, table: BoundTable, paths: Sequence[Path], keys: Sequence[Key], identity: str) -> list[Row]:
        """Read every row that may have one of these names, and perhaps others."""
        plain = {path.column: position for position, path in enumerate(paths) if not path.hops}
        # Plain columns alone would find the rows of every tenant, where the table belongs to one through a link.
        if plain and not any(path.hops and path.hops[0].parent.scope and not table.scope for path in paths):
            by, wanted = tuple(plain), {tuple(key[position] for position in plain.values()) for key in keys}
        else:
            hops = [path.hops[0] for path in paths if path.hops]
            hop = next((each for each in hops if each.parent.scope), hops[0])
            along = [position for position, path in enumerate(paths) if path.hops[:1] == (hop,)]
            onward = [Path(paths[position].hops[1:], paths[position].column) for position in along]
            parts = [tuple(key[position] for position in along) for key in keys]
            parents = [
                *self._candidates(hop.parent, onward, parts, hop.parent_column),
                *self._indexes.managed(hop.parent),
            ]
            ids = {row.stored(hop.parent_column) for row in parents if row.database is not None}
            by, wanted = (hop.column,), {(each,) for each in ids if each is not None}
        index = self._indexes.by_id(table, identity)
        rows = list(read_rows(self._indexes.driver, table, by, list(wanted), *table.lookup_scopes))
        return [index.setdefault(row.stored(identity), row) for row in rows if row.stored(identity) is not None]

    def _name(self, rows: Sequence[Row], *, formerly: bool) -> list[str | None]:
        by_path = [self._indexes.parts(rows, path, formerly=formerly) for path in self._reference.paths]
        if len(by_path) == 1:
            return by_path[0]
        return [None if None in parts else name_from(parts) for parts in zip(*by_path, strict=True)]

    def _add(self, rows: Sequence[Row]) -> None:
        """Index rows. Of two with one name the first keeps it, and the other goes by its id."""
        for row, name in zip(rows, self._name(rows, formerly=False), strict=True):
            if row.seed is None and row.database is None:
                continue
            if name in self.rows and _precedence(self.rows[name]) == _precedence(row):
                self.ambiguous.add(name)
            if name is None or name in self.rows:
                if row.database is None:
                    continue
                name = f"<id {row.stored(self._reference.stored_column)}>"
                self._indexes.depends_on_ids = True
            self.rows[name], self._names[row] = row, name
