"""Makes the records by which `load/digest_filter.py` and `load/large` know what has not changed since this commit.

They describe tables that hold the seed and nothing else, and are worked out from the seed, never read back. So an edit
that races with the commit cannot become part of one. The record of the whole run is made only if a run would find
nothing to say in that state.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from seedset.api.report import Action, Report
from seedset.driver_api.contract import Driver, Page, Progress
from seedset.driver_api.digests import rows_digest
from seedset.driver_api.schema import Names, Value, Values
from seedset.driver_api.writes import Generated
from seedset.engine.commit.first_loads import FirstLoads
from seedset.engine.load.digest_filter import entry_sections
from seedset.engine.load.inputs import MergeInputs
from seedset.ledger.header import OwnerRecord
from seedset.ledger.headings import section_of
from seedset.ledger.in_sync import DigestedTable, InSyncRecord, TableDigests, catalog_digest, page_digest, pages_digest
from seedset.ledger.pages import PageId
from seedset.merge.model import UNSET, BoundTable, PackedEntry, Row, Tables, unpack
from seedset.merge.plan import Plan


class CommitDigests:
    """The digests of one commit. Those that need no generated id are made at once, before any row is locked."""

    def __init__(
        self, driver: Driver, inputs: MergeInputs, plan: Plan, first_loads: FirstLoads, report: Report
    ) -> None:
        self._inputs, self._plan, self._pages = inputs, plan, dict(inputs.page_digests)
        self._sections = entry_sections(driver, inputs.request.spec.tables)
        self._unmanaged = _unmanaged_ids(inputs.tables)
        self._covers_the_run = _could_be_in_sync(inputs, plan, report)
        large = (table for table in inputs.filtered if not (table.references and plan.left_absent))
        covered = (
            inputs.tables if self._covers_the_run else [t for t in large if _entries_are_the_seed(inputs, plan, t)]
        )
        self._settled = {t: rows.digest(inputs.tables[t]) for t, rows in inputs.settled_rows.items() if t in covered}
        self._first_loads, self._new = first_loads, [table for table in covered if table in inputs.new_rows]
        self._covered = [table for table in covered if table not in self._new]
        growing = {insert.row.table for insert in plan.planned.inserts}
        self._rows = {
            table: self._digest(table, {})
            for table in self._covered
            if not (table in growing and self._unmanaged[table])
            and growing.isdisjoint(reference.parent for reference in table.references.values())
        }

    def noting(self, pages: Iterable[Page]) -> Iterator[Page]:
        """Yield the commit's pages of entries, and keep their digests."""
        for page in pages:
            if page.body is None:
                self._pages.pop(PageId(page.section, page.number or 0), None)
            else:
                self._pages[PageId(page.section, page.number or 0)] = page_digest(page)
            yield page

    def added_to(self, owner: OwnerRecord, progress: Progress, read_back: Mapping[Row, PackedEntry]) -> OwnerRecord:
        """Return an owner's record with the digests, once the pages have all been noted.

        `read_back` has the entries that triggers amended.
        """
        for table in self._covered:
            if table not in self._rows:
                self._rows[table] = self._digest(table, progress.generated)
        self._rows |= {table: self._first_loads.digest(table, progress) for table in self._new}
        large = {section_of(table.catalog.name): self._of_large_table(table) for table in self._inputs.filtered}
        is_the_seed = not progress.unmade and all(_is_the_seed(row, entry) for row, entry in read_back.items())
        in_sync = self._of_the_run() if self._covers_the_run and is_the_seed else None
        return replace(owner, table_digests={} if self._inputs.shares_tables else large, in_sync=in_sync)

    def _of_large_table(self, table: BoundTable) -> TableDigests:
        filtered, section = self._inputs.filtered[table], section_of(table.catalog.name)
        pages = pages_digest({page: digest for page, digest in self._pages.items() if page.section == section})
        rows = self._rows.get(table)
        return TableDigests(
            settings=filtered.settings, pages=pages, columns=table.columns, count=len(filtered.digests), rows=rows
        )

    def _of_the_run(self) -> InSyncRecord | None:
        inputs = self._inputs
        rows = [self._rows[table] for table in inputs.tables]
        if None in rows:
            return None
        pages = {page: digest for page, digest in self._pages.items() if page.section in self._sections}
        counts = {table: len(seed.rows) for table, seed in inputs.seeds.items()}
        counts |= {table: len(filtered.digests) for table, filtered in inputs.filtered.items()}
        tables = tuple(
            DigestedTable(columns=table.columns + self._unmanaged[table], scope=table.scope, rows=count)
            for table, count in counts.items()
        )
        catalog = catalog_digest(table.catalog for table in inputs.tables)
        return InSyncRecord.of(inputs.seed_key, inputs.revision, catalog, tables, rows, pages)

    def _digest(self, table: BoundTable, generated: Mapping[Any, Value]) -> int | None:
        """Return the digest of a table that holds the seed, or None if an insert did not return an id in it."""
        if not (self._unmanaged[table] or table.references):
            return self._inputs.seeds[table].digest() + self._settled.get(table, 0)
        rows = stored_rows(self._inputs, self._plan, table, table.columns + self._unmanaged[table], generated)
        return None if rows is None else rows_digest(rows) + self._settled.get(table, 0)


def stored_rows(
    inputs: MergeInputs, plan: Plan, table: BoundTable, columns: Names, generated: Mapping[Any, Value]
) -> Iterator[Values] | None:
    """Return these columns of a table that holds the seed, or None if an insert did not return an id in them."""
    stored = {name: _stored(plan, table, name, inputs.seeds[table].rows) for name in columns}
    for name in (name for name in columns if name in table.references or name not in table.positions):
        stored[name] = list(map(generated.get, stored[name], stored[name]))
        if Generated in map(type, stored[name]):
            return None
    return zip(*stored.values(), strict=True)


def _stored(plan: Plan, table: BoundTable, column: str, rows: Sequence[Row]) -> list[Any]:
    """Return what a column stores when these rows are as the seed has them. A reference is its target's id."""
    if column not in table.positions or not all(row.seed for row in rows):
        return [plan.planned.value(row, column) for row in rows]
    position, reference = table.positions[column], table.references.get(column)
    values: list[Any] = [row.seed and row.seed[position] for row in rows]
    if reference is None:
        return values
    targets = {name: reference.targets[name] for name in set(values) - {None}}
    ids = _stored(plan, reference.parent, reference.stored_column, list(targets.values()))
    return list(map(dict(zip(targets, ids, strict=True)).get, values))


def _could_be_in_sync(inputs: MergeInputs, plan: Plan, report: Report) -> bool:
    """Tell whether tables that hold the seed and nothing else would give the next run nothing to do or to say."""
    if inputs.order.goes_back or inputs.shares_tables or plan.left_absent or Action.KEEP_EDIT in report.counts:
        return False
    return all(
        not table.tenant_links
        and _has_index_on_scope(table)
        and all(_names_only_seed_rows(inputs.tables, table, column) for column in table.references)
        and _entries_are_the_seed(inputs, plan, table)
        for table in inputs.tables
    )


def _entries_are_the_seed(inputs: MergeInputs, plan: Plan, table: BoundTable) -> bool:
    """Tell whether, after the commit, a table's entries say just what its seed does, and that needs no warning."""
    seed, pages, rows = inputs.seeds[table], inputs.pages[table.catalog.name], inputs.tables[table]
    if seed.converter.warnings or pages.remembered or any(history.local_key for history in pages.histories.values()):
        return False
    if table.may_leave_unset and any(UNSET in (row.seed or ()) for row in rows):
        return False
    # The three sides of nearly every row are one tuple.
    others = [row for row in rows if not row.seed is row.database is row.packed_entry or row.found_elsewhere]
    return all(not row.found_elsewhere and _is_the_seed(row, plan.last_applied_after(row)) for row in others)


def _is_the_seed(row: Row, packed: PackedEntry) -> bool:
    """Tell whether an entry says just what the seed does. A row that the seed lacks must have none."""
    if packed is row.seed:
        return True
    entry = unpack(packed)
    return entry is not None and entry.values == row.seed and not (entry.stored or entry.retired)


def _has_index_on_scope(table: BoundTable) -> bool:
    """Tell whether the rows of the scope can be found without a scan, which in a large table would cost more."""
    plain = (unique for unique in table.catalog.uniques if not (unique.condition or unique.loose))
    return not table.scope or any({*unique.columns[: len(table.scope)]} == {*table.scope} for unique in plain)


def _names_only_seed_rows(tables: Tables, table: BoundTable, column: str) -> bool:
    """Tell whether a reference's names rest on nothing but the seed's own rows and managed columns."""
    reference, position = table.references[column], table.positions[column]
    for path in reference.paths:
        reached = reference.parent
        for hop in path.hops:
            if hop.column not in reached.references or reached.references[hop.column].parent is not hop.parent:
                return False
            reached = hop.parent
        if path.column not in reached.positions:
            return False
    names: set[Any] = {row.seed[position] for row in tables[table] if row.seed} - {None}
    return all(target is not None and target.seed is not None for target in map(reference.targets.get, names))


def _unmanaged_ids(tables: Tables) -> dict[BoundTable, Names]:
    """Return each table's columns outside the seed that a run depends on: what references store, and a followed id."""
    ids = {table: {table.id_column if table.follows_renames else None} for table in tables}
    for reference in (reference for table in tables for reference in table.references.values()):
        if reference.parent in ids:
            ids[reference.parent].add(reference.stored_column)
    return {table: tuple(sorted(filter(None, own.difference(table.columns)))) for table, own in ids.items()}
