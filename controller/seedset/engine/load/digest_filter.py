"""Finds, from digests, the runs whose seed, catalog, rows and entries are all as their last commit left them.

Such a run is in sync, so it needs no parsing, converting or merging. Any difference sends it on to the merge, and so
the filter never causes a write. `commit/digests.py` makes the record that it compares with.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from seedset.api.run import Request
from seedset.api.tables import TableSpec
from seedset.driver_api.contract import Driver, Page, Wanted
from seedset.driver_api.schema import Key, Names, Table
from seedset.driver_api.writes import Match
from seedset.engine.load.spec_tables import former_names, with_sequences
from seedset.engine.sources import Sources
from seedset.ledger.header import LedgerHeader
from seedset.ledger.headings import section_of
from seedset.ledger.in_sync import InSyncRecord, catalog_digest, page_digest, seed_digest, state_digest
from seedset.ledger.pages import PageId


@dataclass(eq=False)
class Candidate:
    """A run whose seed is the one that was last committed, and the digests of what the database now holds."""

    record: InSyncRecord
    seed_key: bytes
    rows: list[int | None] = field(default_factory=list)
    pages: dict[PageId, str] = field(default_factory=dict)

    def add_page(self, page: Page) -> None:
        """Take in one of the pages of `entry_sections`."""
        self.pages[PageId(page.section, page.number or 0)] = page_digest(page)

    @property
    def is_unchanged(self) -> bool:
        """Whether the rows and pages that were taken in are those of the record."""
        return state_digest(self.seed_key, self.rows, self.pages) == self.record.state


class _Query(NamedTuple):
    """What tenants must have in common for one query to digest a table's rows for them all."""

    columns: Names
    by: Names
    nulls: Names
    rows: int


def unchanged_revision(driver: Driver, header: LedgerHeader, request: Request, sources: Sources) -> str | None:
    """Return the revision that was applied last, if nothing has changed since. The driver must be in an attempt."""
    candidate, specs = as_candidate(header, request, sources), request.spec.tables
    if candidate is None or not digest_tables(driver, specs, [candidate]):
        return None
    for page in driver.read_ledger(entry_sections(driver, specs)):
        candidate.add_page(page)
    return candidate.record.revision if candidate.is_unchanged and not header.is_stale(driver) else None


def as_candidate(header: LedgerHeader, request: Request, sources: Sources) -> Candidate | None:
    """Return a run as a candidate, unless its seed has changed or it has a fence to see to."""
    owner, fence = header.owners.get(request.ledger_name), request.fence
    if not (header.head and owner and owner.in_sync):
        return None
    if owner.in_sync.seed != seed_digest(sources.key, owner.in_sync.tables):
        return None
    if fence and (fence.claim or owner.has_replaced(fence, time.time())):
        return None
    return Candidate(owner.in_sync, sources.key)


def digest_tables(driver: Driver, specs: Sequence[TableSpec], candidates: Sequence[Candidate]) -> list[Candidate]:
    """Return the candidates whose catalog is unchanged, with their `rows` filled in. They all share the tables."""
    names = [driver.table_name(spec.name, spec.schema_name) for spec in specs]
    keys = [(*spec.key, *covered.scope) for spec, covered in zip(specs, candidates[0].record.tables, strict=True)]
    described = driver.describe(list(map(Wanted, names, keys)))
    if not described.keys() >= set(names):
        return []
    tables = [with_sequences(driver, spec, described[name]) for spec, name in zip(specs, names, strict=True)]
    catalog = catalog_digest(tables)
    remaining = [candidate for candidate in candidates if candidate.record.catalog == catalog]
    for position, table in enumerate(tables):
        _digest_table(driver, table, position, remaining)
    return remaining


def entry_sections(driver: Driver, specs: Iterable[TableSpec]) -> list[str]:
    """Return the sections of the ledger that may hold these tables' entries."""
    names = [(spec, driver.table_name(spec.name, spec.schema_name)) for spec in specs]
    return sorted({section_of(each) for spec, name in names for each in (name, *former_names(driver, spec, name))})


def _digest_table(driver: Driver, table: Table, position: int, candidates: Iterable[Candidate]) -> None:
    groups: dict[_Query, dict[Candidate, Key]] = defaultdict(dict)
    for candidate in candidates:
        covered = candidate.record.tables[position]
        given = {name: value for name, value in covered.scope.items() if value is not None}
        nulls = tuple(name for name in covered.scope if name not in given)
        groups[_Query(covered.columns, tuple(given), nulls, covered.rows)][candidate] = tuple(given.values())
    for query, keys in groups.items():
        scopes = Match(query.by, list(keys.values()), nulls=query.nulls)
        for candidate, digest in zip(keys, driver.digest_rows(table, query.columns, scopes, query.rows), strict=True):
            candidate.rows.append(digest)
