"""The load stage, step by step: everything that one attempt reads before it merges."""

from collections import ChainMap
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from seedset.api.errors import Reason, SeedSetError
from seedset.api.report import PreviousRun
from seedset.api.run import Request
from seedset.driver_api.contract import Driver, Page
from seedset.driver_api.schema import TableName
from seedset.engine.load.binding import bind_tables
from seedset.engine.load.cells import CellConverter
from seedset.engine.load.large.filtered_table import FilteredTable
from seedset.engine.load.large.new_rows import NewRows
from seedset.engine.load.large.row_filter import Narrowed, RowFilter
from seedset.engine.load.large.settled_rows import SettledRows
from seedset.engine.load.large.table_checks import TableChecks
from seedset.engine.load.last_run import previous_run
from seedset.engine.load.ledger_pages import RoutedPages, read_pages
from seedset.engine.load.ledger_side import release_table, set_remembered_aside
from seedset.engine.load.links import ReferenceBinder
from seedset.engine.load.matching import RowMatcher
from seedset.engine.load.release_order import ReleaseOrder, release_order
from seedset.engine.load.seed import SeedRows
from seedset.engine.load.sensitive import logged_names, recover_hashed_values
from seedset.engine.load.spec_tables import former_names
from seedset.engine.sources import Sources
from seedset.ledger.change_log import masked_pages
from seedset.ledger.hashing import SecretHasher
from seedset.ledger.header import LedgerHeader, OwnerRecord, read_header
from seedset.ledger.pages import PageId
from seedset.ledger.table_pages import TablePages
from seedset.merge.model import BoundTable, Tables
from seedset.rows import Faults, SourceRows

Narrow = Callable[[BoundTable, Mapping[BoundTable, Sequence[SourceRows]]], Narrowed]

# A fault in the rows needs a person. The others may pass by themselves, so they are named only when alone.
_REASONS = (Reason.INVALID_ROWS, Reason.WRITE_REJECTED, Reason.SCHEMA_MISMATCH, Reason.REFERENCE_NOT_FOUND)


@dataclass(frozen=True)
class MergeInputs:
    """The result of the load stage. Later stages only read it."""

    request: Request
    now: datetime
    revision: str
    seed_key: bytes
    header: LedgerHeader
    owner: OwnerRecord
    """The ledger's record of this SeedSet."""
    order: ReleaseOrder
    previous_run: PreviousRun | None
    tables: Tables
    """Each seeded table with its rows, their three sides matched."""
    seeds: Mapping[BoundTable, SeedRows]
    pages: Mapping[TableName, TablePages]
    """Of the seeded tables, and of those that have left the manifest."""
    page_digests: Mapping[PageId, str]
    shares_tables: bool
    """Another ledger name has entries for one of the tables."""
    filtered: Mapping[BoundTable, FilteredTable]
    """The large tables, of which `tables` and `seeds` may have only some rows."""
    hasher: SecretHasher
    sensitive: frozenset[tuple[str, str]]
    """The tables and columns of which the change log must hold no value."""
    masked_log: Sequence[Page]
    """Pages of the change log without the values that have become sensitive since they were logged."""
    depends_on_ids: bool
    """The same rows under other ids could have given other inputs."""
    warnings: Sequence[str]

    @property
    def settled_rows(self) -> dict[BoundTable, SettledRows]:
        """The rows that were left out because they are in sync, for each table that has any."""
        return {table: each.settled for table, each in self.filtered.items() if each.settled and each.settled.count}

    @property
    def new_rows(self) -> dict[BoundTable, NewRows]:
        """All the rows of each table of whose first load only a sample was loaded."""
        return {table: each.new for table, each in self.filtered.items() if each.new}


def load_inputs(driver: Driver, request: Request, sources: Sources, checks: TableChecks | None = None) -> MergeInputs:
    """Read the ledger, the catalog and the tables, and match them with the seed. The driver must be in an attempt.

    With `checks`, large tables are filtered, and it may raise `AllRowsNeededError`.
    """
    now, faults, hasher = datetime.now(UTC), Faults(), SecretHasher()
    header = read_header(driver)
    owner = header.owner(request.ledger_name)
    owner.refuse_if_replaced(request.fence, now.timestamp())

    narrow = RowFilter(driver, checks, header, owner.name).narrow if checks else None
    seeds, binder, filtered = load_seeds(driver, request, sources, faults, now, narrow)
    faults.raise_if_any()

    routed = _read_pages(driver, header, owner, seeds, filtered)
    for name in routed.pages.keys() - {table.catalog.name for table in seeds}:
        release_table(routed.pages[name], routed.unparsed[name])
    matcher = RowMatcher(driver, owner.name, binder, seeds, routed)
    for done, table in enumerate(seeds):
        request.progress("Reading tables", done, len(seeds))
        matcher.rows(table)

    tables = {}
    for table, seed in seeds.items():
        rows, pages = matcher.rows(table), routed.pages[table.catalog.name]
        matcher.resolver.resolve_values(seed, rows)
        if pages.has_hashes:
            recover_hashed_values(driver, hasher, rows, seed.converter.spellings)
        tables[table] = set_remembered_aside(rows, pages)
    faults.raise_if_any(next((each for each in _REASONS if each in matcher.resolver.reasons), Reason.INVALID_ROWS))
    for table, each in filtered.items():
        each.check(seeds[table], tables[table])

    sensitive = frozenset(
        column
        for table in tables
        for column in logged_names(table, former_names(driver, table.spec, table.catalog.name))
    )
    warnings = [warning for seed in seeds.values() for warning in seed.converter.warnings]
    return MergeInputs(
        request=request,
        now=now,
        revision=sources.revision,
        seed_key=sources.key,
        header=header,
        owner=owner,
        order=release_order(driver, owner, request.spec, sources.revision),
        previous_run=previous_run(driver, owner, request.known_run),
        tables=tables,
        seeds=seeds,
        pages=routed.pages,
        page_digests=routed.digests,
        shares_tables=routed.is_shared,
        filtered=filtered,
        hasher=hasher,
        sensitive=sensitive,
        masked_log=masked_pages(driver, owner.runs, sensitive - owner.sensitive),
        depends_on_ids=matcher.resolver.depends_on_ids,
        warnings=(*warnings, *matcher.warnings, *_hidden_row_warnings(tables)),
    )


def load_seeds(
    driver: Driver, request: Request, sources: Sources, faults: Faults, now: datetime, narrow: Narrow | None = None
) -> tuple[dict[BoundTable, SeedRows], ReferenceBinder, dict[BoundTable, FilteredTable]]:
    """Bind the tables, and convert their sources to seed rows: all of them, or those that `narrow` leaves."""
    bound, binder = bind_tables(driver, request, sources.take(), now)
    if not request.spec.allow_partial_apply and not driver.commits_atomically([table.catalog for table in bound]):
        message = (
            f"This {driver.title} cannot commit an apply whole or not at all. To accept that, set allowPartialApply"
        )
        raise SeedSetError(Reason.TARGET_UNSUPPORTED, message)
    seeds, filtered = {}, {}
    for done, table in enumerate(bound):
        request.progress("Converting values", done, len(bound))
        converter = CellConverter(driver, table, faults, hide_values=request.hide_values, known=sources.conversions)
        converter.name_reference_defaults()
        own, left_out = narrow(table, bound) if narrow and not faults else (bound[table], None)
        if left_out:
            filtered[table] = left_out
        seeds[table] = SeedRows(driver, converter)
        seeds[table].load(own)
    return seeds, binder, filtered


def _read_pages(
    driver: Driver,
    header: LedgerHeader,
    owner: OwnerRecord,
    tables: Collection[BoundTable],
    filtered: Mapping[BoundTable, FilteredTable],
) -> RoutedPages:
    """Read the pages that the row filter has not, and tell each large table's `TablePages` what the filter found."""
    settled = [each.settled.matches for each in filtered.values() if each.settled]
    routed = read_pages(driver, header, owner, tables, [page for rows in settled for page in rows.pages])
    for table, each in filtered.items():
        pages = routed.pages[table.catalog.name]
        pages.settled = each.settled.matches.bodies if each.settled else {}
        if each.has_old_digests and not routed.is_shared:
            pages.stale |= pages.own
    return routed._replace(digests=ChainMap(dict(routed.digests), *(rows.page_digests for rows in settled)))


def _hidden_row_warnings(tables: Tables) -> list[str]:
    return [
        f"Rows of {table.label} that seem deleted may be hidden from this account by {table.catalog.hides_rows}"
        for table, rows in tables.items()
        if table.catalog.hides_rows and any(row.packed_entry and row.database is None for row in rows)
    ]
