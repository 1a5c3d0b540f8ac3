"""One tenant's run, kept so that tenants who are alike can have its report and its commit."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from seedset.api.report import Report
from seedset.api.run import Tenant
from seedset.driver_api.contract import HEAD, Commit, Driver, Page
from seedset.driver_api.schema import Table, TableName, Value, Values
from seedset.engine.load.scopes import tenant_value
from seedset.engine.tenants.sharing.id_columns import IdColumns, TableColumn
from seedset.engine.tenants.sharing.ledger_writes import LedgerWrites, recorded_id_columns
from seedset.engine.tenants.sharing.renumbering import Renumbering, UnlikeError
from seedset.engine.tenants.sharing.transcript import Read, Transcript, Writes
from seedset.ledger.header import OWNERS, without_digests
from seedset.ledger.in_sync import catalog_digest
from seedset.ledger.page_text import split_ids
from seedset.ledger.pages import PageId


class LedgerState(NamedTuple):
    """A tenant's pages before its run, split into what tenants that are alike have in common and what they don't."""

    pages: frozenset[Page]
    common: frozenset[Page]
    ids: Mapping[PageId, Values]


def ledger_state(pages: frozenset[Page]) -> LedgerState:
    """Split the pages of the head, of the owners and of entries."""
    common, ids = [], {}
    for section, number, body in pages:
        text = body or ""
        if section == OWNERS:
            text = without_digests(text)
        elif section != HEAD:
            text, ids[PageId(section, number or 0)] = split_ids(text)
        common.append(Page(section, number, text))
    return LedgerState(pages, frozenset(common), ids)


class Questions(NamedTuple):
    """The reads of a plan that have been started for one tenant."""

    plan: "SharedPlan"
    renumbering: Renumbering
    reads: Sequence[Callable[[], Iterable[Values]] | None]


class SharedPlan:
    """A finished run of one tenant. Any number of threads may repeat it at once."""

    def __init__(self, transcript: Transcript, columns: IdColumns, report: Report) -> None:
        assert transcript.merged
        inputs, plan = transcript.merged
        self.began, self.request, self.seed_key = transcript.began, inputs.request, inputs.seed_key
        self.ledger = ledger_state(frozenset(transcript.pages.values()))
        self._transcript, self._columns, self._report = transcript, columns, report
        self._header = inputs.header
        self._id_columns = recorded_id_columns(inputs)
        self._catalogs = {name: table for _, tables in transcript.descriptions for name, table in tables.items()}
        types = {self._catalogs[table].columns[name].type for table, name in columns.tenant_values}
        self._has_one_tenant_type = len(types) <= 1
        self._ledger_writes = LedgerWrites(transcript, inputs, plan) if transcript.commit else None

    def ask(self, driver: Driver, tenant: Tenant) -> Questions:
        """Compare another tenant's catalog, and start the reads that need no id. The driver must be in an attempt.

        Raises `UnlikeError` if the tenant is not alike.
        """
        self._compare_catalog(driver)
        renumbering = Renumbering(self._columns, self._tenant_values(driver, tenant))
        reads = [
            _start(driver, renumbering, read) if self._needs_no_id(read) else None for read in self._transcript.reads
        ]
        return Questions(self, renumbering, reads)

    def repeat(self, driver: Driver, asked: Questions, ledger: LedgerState) -> Report:
        """Make the same commit, if there was one, for the tenant that was asked, and return the report.

        `ledger` must have been read in the same attempt. Raises `UnlikeError` if the tenant is not alike.
        """
        renumbering, is_the_same = asked.renumbering, self._is_the_same(asked, ledger)
        if not is_the_same:
            self._compare_rows(driver, asked, ledger)
        if self._header.is_stale(driver):
            raise UnlikeError
        writes = Writes((), (), ())
        if self._transcript.writes:
            writes = self._transcript.writes if is_the_same else renumbering.writes(self._transcript.writes)
            driver.vet(writes.steps)
            if [*driver.vet_locks(*writes), *driver.warnings(writes.steps)] != self._transcript.driver_warnings:
                raise UnlikeError
        if (recorded := self._transcript.commit) and self._ledger_writes:
            steps, rows_checks, pointers_checks = writes
            pages = self._ledger_writes.same_pages if is_the_same else self._ledger_writes.pages
            record = partial(pages, renumbering, ledger.pages)
            driver.commit(Commit(recorded.head, rows_checks, pointers_checks, steps, record, recorded.defers))
        return self._report

    def _compare_catalog(self, driver: Driver) -> None:
        if any(driver.table_name(*spelled) != name for spelled, name in self._transcript.names.items()):
            raise UnlikeError
        for wanted, recorded in self._transcript.descriptions:
            if not _are_alike(recorded, driver.describe(wanted)):
                raise UnlikeError

    def _tenant_values(self, driver: Driver, tenant: Tenant) -> dict[TableColumn, Value]:
        columns = self._columns.tenant_values
        if self._has_one_tenant_type:  # The list of tenants has their values in that type's canonical text.
            return dict.fromkeys(columns, tenant.value)
        return {(table, name): tenant_value(driver, self._catalogs[table], name, tenant) for table, name in columns}

    def _needs_no_id(self, read: Read) -> bool:
        return not any((read.table.name, name) in self._columns.domains for name in read.match.by)

    def _is_the_same(self, asked: Questions, ledger: LedgerState) -> bool:
        """Tell whether a tenant has the recorded one's very ids, as schemas often do. Then none is translated."""
        columns, transcript = self._columns, self._transcript
        if columns.tenant_values or columns.uuids or transcript.counts or ledger.pages != self.ledger.pages:
            return False
        reads = zip(transcript.reads, asked.reads, strict=True)
        return all(started and list(zip(*started(), strict=True)) == read.found for read, started in reads)

    def _compare_rows(self, driver: Driver, asked: Questions, ledger: LedgerState) -> None:
        renumbering = asked.renumbering
        for page, ids in self.ledger.ids.items():
            renumbering.pair(self._id_columns[page.section], ids, ledger.ids[page])
        for read, started in zip(self._transcript.reads, asked.reads, strict=True):
            found = list((started or _start(driver, renumbering, read))())
            renumbering.pair_rows(read.table.name, read.columns, read.found, found)
        for count in map(renumbering.pointers, self._transcript.counts):
            if driver.count_pointers(count.link, count.parent, count.keys) != count.counts:
                raise UnlikeError


def _start(driver: Driver, renumbering: Renumbering, read: Read) -> Callable[[], Iterable[Values]]:
    return driver.read_later(read.table, read.columns, renumbering.match(read.table.name, read.match))


def _are_alike(recorded: Mapping[TableName, Table], described: Mapping[TableName, Table]) -> bool:
    """Tell whether two descriptions say the same. Mostly the driver has handed out the very same objects."""
    if recorded == described:
        return True
    return recorded.keys() == described.keys() and all(
        (catalog_digest([table]), table.referrers) == (catalog_digest([described[name]]), described[name].referrers)
        for name, table in recorded.items()
    )
