"""Checks the tables that the tenants of a column share, once, before any tenant starts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

from seedset.api.errors import Reason, SeedSetError
from seedset.api.lines import place, printable
from seedset.api.run import Request
from seedset.driver_api.contract import Driver
from seedset.engine.attempts import in_attempt, retry_on_stale
from seedset.engine.load.inputs import load_seeds
from seedset.engine.load.seed import SeedRows
from seedset.engine.sources import Sources
from seedset.engine.tenants.listing import ListedTenant
from seedset.engine.tenants.places import Places
from seedset.ledger.entries import RowsPage
from seedset.ledger.header import read_header
from seedset.ledger.headings import REFERENCE_TYPE, HeadingReader, section_of
from seedset.merge.model import BoundTable
from seedset.rows import Faults


class Claim(NamedTuple):
    """An entry of the ordinary ledger for a row that the seed also gives to a tenant."""

    owner: str
    row: str
    value: str | None
    """The tenant's value, or None if the entry does not tell tenants apart."""


def check_shared_tables(
    driver: Driver, places: Places, sources: Sources, tenants: Sequence[ListedTenant]
) -> tuple[list[ListedTenant], list[str]]:
    """Fail on what is wrong for all. Return the tenants, with a fault on any whose row another owns, and warnings."""
    claims = _claims_if_the_seed_fits(driver, places, sources, tenants)
    name = places.request.ledger_name
    others = {claim.value: claim for claim in claims if claim.owner != name}
    if None in others:
        raise _owned(others[None], places)
    checked = [replace(t, fault=_owned(others[t.place], places)) if t.place in others else t for t in tenants]
    warning = (
        "This SeedSet was applied here without tenants, and that last applied is not used: each tenant's rows are"
        " adopted afresh. To drop it, apply once with no tenants and no tables"
    )
    return checked, [warning] if any(claim.owner == name for claim in claims) else []


def _claims_if_the_seed_fits(
    driver: Driver, places: Places, sources: Sources, tenants: Iterable[ListedTenant]
) -> list[Claim]:
    """Fail if the seed does not fit the tables, whichever tenant's sources are read."""
    errors = []
    tried: set[tuple[int, ...]] = set()
    driver.use_partition(None)
    for tenant in (tenant for tenant in tenants if not tenant.fault):
        own = sources.for_tenant(tenant.name)
        choice = tuple(id(rows) for table in own.parse() for rows in table)
        if choice not in tried:
            tried.add(choice)
            try:
                return retry_on_stale(partial(_check, driver, places.request_for(tenant), own))
            except SeedSetError as error:
                errors.append(error)
    if errors:
        raise errors[0]
    return []


def _check(driver: Driver, request: Request, sources: Sources) -> list[Claim]:
    with in_attempt(driver, write=False):
        faults = Faults()
        seeds, *_ = load_seeds(driver, request, sources, faults, datetime.now(UTC))
        faults.raise_if_any()
        return list(_claims(driver, seeds))


def _claims(driver: Driver, seeds: Mapping[BoundTable, SeedRows]) -> Iterator[Claim]:
    recorded = {name for owner in read_header(driver).owners.values() for name in owner.tables}
    headings = HeadingReader()
    for table, seed in seeds.items():
        if table.tenant_column and table.catalog.name in recorded:
            for page in list(driver.read_ledger([section_of(table.catalog.name)])):
                heading = headings.read(page)
                if not heading.remembered and (table.tenant_column, None) not in heading.scope:
                    yield from _claims_on(RowsPage.parse(page, heading), seed)


def _claims_on(page: RowsPage, seed: SeedRows) -> Iterator[Claim]:
    """Yield the entries of a page that agree with a seed row in every column that the two keys have in common."""
    table, heading = seed.table, page.heading
    scope, common = dict(heading.scope), [name for name in table.key if name in heading.key]
    if any(scope.get(name, value) != value for name, value in table.own_scope.items()):
        return
    seeded = {tuple(row.key[table.positions[name]] for name in common) for row in seed.rows}
    column = str(table.tenant_column)
    # A reference is recorded by its target's name, from which the tenant's value cannot be told.
    by_name = column in heading.key and heading.types[heading.key.index(column)].startswith(REFERENCE_TYPE)
    for key in page.row_keys():
        values = scope | dict(zip(heading.key, key, strict=True))
        is_shared = column in values and values[column] is None
        if not is_shared and tuple(values[name] for name in common) in seeded:
            yield Claim(heading.owner, place(table.label, key), None if by_name else values.get(column))


def _owned(claim: Claim, places: Places) -> SeedSetError:
    return SeedSetError(
        Reason.OWNED_BY_OTHER,
        f"{claim.row} belongs to {printable(claim.owner)}, which has no tenants, and may be a tenant's row."
        f" Give that SeedSet's table scope: {{{places.settings.column}: {{isNull: true}}}},"
        " or take the row out of one of the two",
    )
