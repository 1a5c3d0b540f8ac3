"""Works out the pages of entries that a commit writes, and how many each ledger name has afterwards."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from seedset.driver_api.contract import Page, Progress
from seedset.driver_api.schema import Value
from seedset.engine.commit.first_loads import FirstLoads
from seedset.engine.load.inputs import MergeInputs
from seedset.ledger.encoding import NO_HISTORY, EntryEncoder, EntryOf, RowHistory
from seedset.ledger.headings import Heading
from seedset.ledger.pages import PageId
from seedset.ledger.table_pages import TablePages
from seedset.merge.model import BoundTable, PackedEntry, Row
from seedset.merge.plan import Plan
from seedset.merge.rows import RowChange, WriteKind
from seedset.ordering.preconditions import key_after


class EntryPages:
    """The writes to the sections of entries. `page_counts` is right once they have all been taken."""

    def __init__(
        self,
        inputs: MergeInputs,
        plan: Plan,
        progress: Progress,
        entry_of: EntryOf,
        first_loads: FirstLoads | None = None,
    ) -> None:
        self._first_loads = first_loads
        self._inputs, self._plan, self._progress, self._entry_of = inputs, plan, progress, entry_of
        self._own = {page for pages in inputs.pages.values() for page in pages.own}
        self._unmade = {plan.planned.writes[ticket].row for ticket in progress.unmade}

    def __iter__(self) -> Iterator[Page]:
        """Yield this ledger name's pages, and then those of others from which it takes entries."""
        changed, seeded = self._plan.changed_rows(), {table.catalog.name: table for table in self._inputs.tables}
        for name, pages in self._inputs.pages.items():
            table = seeded.get(name)
            for page in self._of_table(table, pages, changed.pop(table, [])) if table else self._of_left_table(pages):
                (self._own.discard if page.body is None else self._own.add)(PageId(page.section, page.number or 0))
                yield page
        yield from self._of_other_owners()

    def page_counts(self) -> Mapping[str, int]:
        """Return how many pages this ledger name has in each section."""
        read = {pages.section for pages in self._inputs.pages.values()}
        read |= {page.section for pages in self._inputs.pages.values() for page in pages.own}
        unread = {section: count for section, count in self._inputs.owner.page_counts.items() if section not in read}
        return unread | dict(sorted(Counter(page.section for page in self._own).items()))

    def _of_table(self, table: BoundTable, pages: TablePages, changed: list[Row]) -> Iterator[Page]:
        inputs = self._inputs
        if self._first_loads and table in inputs.new_rows:
            return self._first_loads.pages(table)
        rows, entry_of, histories = inputs.tables[table], self._entry_of, self._histories(table, pages)
        released = set(filter(self._is_released, changed if inputs.order.goes_back else ()))
        if released:
            histories |= {row: replace(histories.get(row, NO_HISTORY), remembered=True) for row in released}

            def entry_of(row: Row) -> PackedEntry:
                return row.packed_entry if row in released else self._entry_of(row)

        if pages.remembered:
            rows, changed = [*rows, *pages.remembered], changed + [row for row in pages.remembered if row.page is None]
        heading = Heading.of(table, inputs.owner.name, pages.released_types, pages.table_hints)
        filtered = inputs.filtered.get(table)
        sources = filtered.source_digests(inputs.seeds[table]) if filtered else {}
        encoder = EntryEncoder(table, heading, inputs.hasher, entry_of, histories, self._ids(table, pages), sources)
        return pages.writes(rows, changed, encoder)

    def _of_left_table(self, pages: TablePages) -> Iterator[Page]:
        if self._inputs.order.goes_back:
            return (page.rewritten(remembered=True) for page in pages.released)
        return (page.removal() for page in sorted(pages.dirty))

    def _of_other_owners(self) -> Iterator[Page]:
        """Yield the pages from which entries are taken over. An owner's count goes down before its page is removed."""
        taken = [each for pages in self._inputs.pages.values() for each in pages.taken.values()]
        emptied = [page for page, indexes in taken if len(indexes) == len(page.rows)]
        for name in sorted({page.heading.owner for page in emptied}):
            owner = self._inputs.header.owners[name]
            lost = Counter(page.id.section for page in emptied if page.heading.owner == name)
            yield replace(owner, page_counts=dict(Counter(owner.page_counts) - lost)).as_page()
        yield from (page.rewritten(without=indexes) for page, indexes in taken)

    def _is_released(self, row: Row) -> bool:
        change = self._plan.row_changes.get(row)
        return change is not None and change.kind is None and change.packed_entry is None

    def _histories(self, table: BoundTable, pages: TablePages) -> dict[Row, RowHistory]:
        """Return the rows' histories, each with the local key that the row will have."""
        histories = dict(pages.histories)
        for row in (*self._inputs.tables[table], *pages.remembered):
            if row.found_elsewhere and row.database is not None:
                write = None if row in self._unmade else self._plan.row_changes.get(row)
                key = key_after(write or RowChange(row, None))
                local_key = {} if key == row.key else table.key_by_column(key)
                histories[row] = replace(histories.get(row, NO_HISTORY), local_key=local_key)
        return histories

    def _ids(self, table: BoundTable, pages: TablePages) -> Mapping[Row, Value]:
        """Return the primary key that each row will have. A missing row keeps the one that was recorded."""
        column = table.id_column
        if column is None:
            return {}
        stored = {row: row.stored(column) for row in self._inputs.tables[table] if row.database is not None}
        return pages.ids | stored | self._written_ids[table]

    @cached_property
    def _written_ids(self) -> Mapping[BoundTable, dict[Row, Value]]:
        """The ids that the commit gives or changes, found in one pass over the writes of all tables."""
        planned = self._plan.planned
        ids: dict[BoundTable, dict[Row, Value]] = defaultdict(dict)
        for write in planned.updates_and_deletes:
            row, column = write.row, write.row.table.id_column
            if column and write.kind is WriteKind.UPDATE and column in write.values:
                [(ids[row.table][row],)] = self._progress.resolve([planned.values(row, (column,))])
        for generated, value in self._progress.generated.items():
            if generated.column == (row := planned.writes[generated.ticket].row).table.id_column:
                ids[row.table][row] = value
        return ids
