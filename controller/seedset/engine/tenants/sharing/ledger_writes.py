"""The pages of a recorded commit, and the same pages for another tenant: with its ids, and its own digests."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from seedset.driver_api.contract import Page, Progress
from seedset.driver_api.digests import rows_digest
from seedset.driver_api.schema import TableName, Value, Values
from seedset.driver_api.writes import Generated, Insert, Step
from seedset.engine.commit.digests import stored_rows
from seedset.engine.load.inputs import MergeInputs
from seedset.engine.tenants.sharing.id_columns import TableColumn
from seedset.engine.tenants.sharing.renumbering import Renumbering
from seedset.engine.tenants.sharing.transcript import Transcript
from seedset.ledger.header import parse_header, with_digests, without_digests
from seedset.ledger.headings import section_of
from seedset.ledger.in_sync import DigestedTable, InSyncRecord, page_digest
from seedset.ledger.page_text import split_ids, with_ids
from seedset.ledger.pages import PageId
from seedset.merge.plan import Plan


class _Returned(NamedTuple):
    """What one insert returned in one column."""

    column: TableColumn
    placeholders: Sequence[Generated]
    values: Sequence[Value]


class _DigestedRows(NamedTuple):
    """A table's rows after the commit, as its `InSyncRecord` covers them."""

    table: TableName
    covered: DigestedTable
    rows: Sequence[Values]
    digest: int


def recorded_id_columns(inputs: MergeInputs) -> dict[str, TableColumn]:
    """Return, for each seeded table's section, the column whose values its pages hold as ids."""
    return {section_of(table.catalog.name): (table.catalog.name, table.id_column or "") for table in inputs.tables}


class LedgerWrites:
    """What a recorded commit wrote to the ledger. Its last page is the owner's record."""

    def __init__(self, transcript: Transcript, inputs: MergeInputs, plan: Plan) -> None:
        assert transcript.commit
        self._transcript = transcript
        *pages, self._owner_page = transcript.written_pages
        self._seed_key, self._id_columns = inputs.seed_key, recorded_id_columns(inputs)
        self._pages = [
            (page, split_ids(page.body or "") if page.section in self._id_columns else None) for page in pages
        ]
        self._returned = list(_returned(transcript.commit.steps, transcript.generated))
        self._in_sync = parse_header([self._owner_page]).owners[inputs.owner.name].in_sync
        self._digested: list[_DigestedRows] = []
        if self._in_sync:
            for table, covered in zip(inputs.tables, self._in_sync.tables, strict=True):
                rows = list(stored_rows(inputs, plan, table, covered.columns, transcript.generated) or ())
                self._digested.append(_DigestedRows(table.catalog.name, covered, rows, rows_digest(rows)))

    def pages(self, renumbering: Renumbering, read: Iterable[Page], progress: Progress) -> Iterator[Page]:
        """Yield the pages for another tenant, whose ledger had the pages `read` and whose steps have run."""
        for column, placeholders, values in self._returned:
            renumbering.pair_generated(column, values, map(progress.generated.__getitem__, placeholders))
        entries = [page for page in read if page.section in self._id_columns]
        for recorded, parts in self._pages:
            page = recorded
            if parts and parts.ids:
                ids = renumbering.values(self._id_columns[page.section], parts.ids)
                page = Page(page.section, page.number, with_ids(parts.text, ids))
            if parts:
                entries.append(page)
            yield page
        page = self._owner_page
        if self._in_sync:
            record = self._own_record(self._in_sync, renumbering, entries)
            page = Page(page.section, page.number, with_digests(without_digests(page.body or ""), record))
        yield page

    def same_pages(self, renumbering: Renumbering, read: Iterable[Page], progress: Progress) -> Iterable[Page]:
        """As `pages`, for a tenant that had the recorded one's ids before its steps ran."""
        if progress.generated == self._transcript.generated:
            return self._transcript.written_pages
        return self.pages(renumbering, read, progress)

    def _own_record(self, recorded: InSyncRecord, renumbering: Renumbering, entries: Iterable[Page]) -> InSyncRecord:
        tables, digests = [], []
        for name, covered, rows, digest in self._digested:
            [values] = renumbering.rows(name, tuple(covered.scope), [tuple(covered.scope.values())])
            scope = dict(zip(covered.scope, values, strict=True))
            tables.append(DigestedTable(columns=covered.columns, scope=scope, rows=covered.rows))
            own = renumbering.rows(name, covered.columns, rows)
            digests.append(digest if own is rows else rows_digest(own))
        latest = {PageId(page.section, page.number or 0): page for page in entries}
        pages = {place: page_digest(page) for place, page in latest.items() if page.body}
        return InSyncRecord.of(self._seed_key, recorded.revision, recorded.catalog, tuple(tables), digests, pages)


def _returned(steps: Iterable[Step], generated: Mapping[Generated, Value]) -> Iterator[_Returned]:
    for step in steps:
        for name in step.returning if isinstance(step, Insert) else ():
            placeholders = [Generated(ticket, name) for ticket in step.tickets]
            yield _Returned((step.table.name, name), placeholders, [generated[each] for each in placeholders])
