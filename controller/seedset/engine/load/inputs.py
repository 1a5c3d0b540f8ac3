"""The load stage, step by step: everything that one attempt reads before it merges."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from seedset.api.errors import Reason, SeedSetError
from seedset.api.report import PreviousRun
from seedset.api.run import Request
from seedset.driver_api.contract import Driver, Page
from seedset.driver_api.schema import TableName
from seedset.engine.load.binding import bind_tables
from seedset.engine.load.cells import CellConverter
from seedset.engine.load.ledger_pages import former_names, read_pages
from seedset.engine.load.ledger_side import release_table, set_remembered_aside
from seedset.engine.load.links import ReferenceBinder
from seedset.engine.load.matching import RowMatcher
from seedset.engine.load.release_order import ReleaseOrder, release_order
from seedset.engine.load.seed import SeedRows
from seedset.engine.load.sensitive import logged_names, recover_hashed_values
from seedset.engine.sources import Sources
from seedset.ledger.change_log import masked_pages, read_runs
from seedset.ledger.hashing import SecretHasher
from seedset.ledger.header import LedgerHeader, OwnerRecord, read_header
from seedset.ledger.pages import PageId
from seedset.ledger.table_pages import TablePages
from seedset.merge.model import BoundTable, Tables
from seedset.rows import Faults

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
    page_digests: Mapping[PageId, str] | None
    hasher: SecretHasher
    sensitive: frozenset[tuple[str, str]]
    """The tables and columns of which the change log must hold no value."""
    masked_log: Sequence[Page]
    """Pages of the change log without the values that have become sensitive since they were logged."""
    depends_on_ids: bool
    """The same rows under other ids could have given other inputs."""
    warnings: Sequence[str]


def load_inputs(driver: Driver, request: Request, sources: Sources) -> MergeInputs:
    """Read the ledger, the catalog and the tables, and match them with the seed. The driver must be in an attempt."""
    now, faults, hasher = datetime.now(UTC), Faults(), SecretHasher()
    header = read_header(driver)
    owner = header.owner(request.ledger_name)
    owner.refuse_if_replaced(request.fence, now.timestamp())

    seeds, binder = load_seeds(driver, request, sources, faults, now)
    faults.raise_if_any()

    routed = read_pages(driver, header, owner, seeds)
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
        hasher=hasher,
        sensitive=sensitive,
        masked_log=masked_pages(driver, owner.runs, sensitive - owner.sensitive),
        depends_on_ids=matcher.resolver.depends_on_ids,
        warnings=(*warnings, *matcher.warnings, *_hidden_row_warnings(tables)),
    )


def load_seeds(
    driver: Driver, request: Request, sources: Sources, faults: Faults, now: datetime
) -> tuple[dict[BoundTable, SeedRows], ReferenceBinder]:
    """Bind the tables, and convert their sources to seed rows."""
    bound, binder = bind_tables(driver, request, sources.take(), now)
    if not request.spec.allow_partial_apply and not driver.commits_atomically([table.catalog for table in bound]):
        message = (
            f"This {driver.title} cannot commit an apply whole or not at all. To accept that, set allowPartialApply"
        )
        raise SeedSetError(Reason.TARGET_UNSUPPORTED, message)
    seeds = {}
    for done, (table, own) in enumerate(bound.items()):
        request.progress("Converting values", done, len(bound))
        converter = CellConverter(driver, table, faults, hide_values=request.hide_values, known=sources.conversions)
        seeds[table] = SeedRows(driver, converter)
        seeds[table].load(own)
    return seeds, binder


def previous_run(driver: Driver, owner: OwnerRecord, known: int | None) -> PreviousRun | None:
    """Return this ledger name's last run, if the caller says which it knows of. Only a later one has details."""
    if known is None:
        return None
    number = owner.runs[-1] if owner.runs else 0
    runs = read_runs(driver, [number]) if number > known else []
    details = runs[0].model_dump(include={"actor", "summary", "time"}) if runs else {}
    return PreviousRun(number=number, **details)


def _hidden_row_warnings(tables: Tables) -> list[str]:
    return [
        f"Rows of {table.label} that seem deleted may be hidden from this account by {table.catalog.hides_rows}"
        for table, rows in tables.items()
        if table.catalog.hides_rows and any(row.packed_entry and row.database is None for row in rows)
    ]
