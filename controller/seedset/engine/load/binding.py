"""Binds each table of the spec to the database's own description of it."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from seedset.api.errors import Reason, SeedSetError
from seedset.api.run import Request, Tenant
from seedset.api.tables import Generate, TableSpec
from seedset.driver_api.contract import Capability, Driver, Wanted
from seedset.driver_api.schema import RowIds, Table, TableName
from seedset.engine.load.cascades import with_distant_referrers
from seedset.engine.load.column_names import require_column, value_columns, with_catalog_names
from seedset.engine.load.constants import bind_constants, retire_column
from seedset.engine.load.links import ReferenceBinder, parent_name, read_naming_columns, refuse_missing_table
from seedset.engine.load.scopes import bind_scope, bind_tenant_links, tenant_column
from seedset.engine.load.spec_tables import former_names, with_sequences
from seedset.ledger.entries import recorded_columns
from seedset.merge.model import BoundTable
from seedset.rows import SourceRows

MOST_ROWS_WITH_IDS = 10_000
"""A larger table's ids are recorded only for `onLocalRename: Follow`, since asking for them slows a first load."""


class Binding(NamedTuple):
    """The spec's tables, bound."""

    sources: dict[BoundTable, list[SourceRows]]
    """Each table's sources, under the table's own column names."""
    binder: ReferenceBinder


def bind_tables(driver: Driver, request: Request, parsed: Sequence[Sequence[SourceRows]], now: datetime) -> Binding:
    """Describe the spec's tables, and bind each to its description: its columns, scope, constants and references."""
    specs, tenant = request.spec.tables, request.tenant
    names = _table_names(driver, specs)
    described = driver.describe(_wanted(driver, specs, names, parsed, tenant))
    described |= with_distant_referrers(driver, {name: described[name] for name in described if name in names})
    bound = {}
    for spec, name, own in zip(specs, names, parsed, strict=True):
        catalog = described.get(name) or refuse_missing_table(driver, name)
        if catalog.unsupported:
            raise SeedSetError(Reason.TARGET_UNSUPPORTED, f"{name} cannot be seeded: {catalog.unsupported}")
        catalog = with_sequences(driver, spec, catalog)
        sources = [with_catalog_names(catalog, rows) for rows in own]
        table = _bind_columns(spec, catalog, sources, tenant)
        bind_constants(driver, table, now)
        bind_scope(driver, table, spec.scope, tenant)
        table.id_column = _id_column(table, sum(len(rows.lines) for rows in sources))
        bound[table] = sources
    binder = ReferenceBinder(driver, bound, described, tenant)
    for table in bound:
        binder.bind_references(table)
    bind_tenant_links(bound, tenant)
    for table in bound:
        _read_what_writes_depend_on(table, binder.tables)
    return Binding(bound, binder)


def _table_names(driver: Driver, specs: Sequence[TableSpec]) -> list[TableName]:
    names = [driver.table_name(spec.name, spec.schema_name) for spec in specs]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise SeedSetError(Reason.INVALID_SPEC, f"Table {twice} is listed twice")
    if ours := next((name for name in names if name.name.lower().startswith("_seedset_")), None):
        raise SeedSetError(Reason.TARGET_UNSUPPORTED, f"{ours} cannot be seeded: that name is kept for the ledger")
    return names


def _wanted(
    driver: Driver,
    specs: Sequence[TableSpec],
    names: Sequence[TableName],
    parsed: Sequence[Sequence[SourceRows]],
    tenant: Tenant | None,
) -> list[Wanted]:
    """Return the tables to describe, each with every column that the spec, the rows or a `ref` names."""
    keys: dict[TableName, tuple[str, ...]] = {}
    columns: dict[TableName, list[str]] = {name: [] for name in names}
    for spec, name, sources in zip(specs, names, parsed, strict=True):
        keys[name] = (*spec.key, *_scope_columns(spec, tenant))
        columns[name] += [*keys[name], *spec.columns, *(column for rows in sources for column in value_columns(rows))]
        columns[name] += [spec.retire.column] if spec.retire else []
        if Capability.TYPED_COLUMNS not in driver.capabilities:  # Only the ledger knows of a column that was released.
            columns[name] += recorded_columns(driver, [name, *former_names(driver, spec, name)])
        for ref in (settings.ref for settings in spec.columns.values() if settings.ref):
            if Capability.REFERENCES not in driver.capabilities:
                raise SeedSetError(Reason.TARGET_UNSUPPORTED, f"{name}: {driver.title} does not support ref")
            parent = parent_name(driver, spec, ref)
            shared = [tenant.column] if tenant and tenant.column and parent not in names else []
            columns.setdefault(parent, []).extend([*(ref.by or ()), *(ref.scope or ()), *shared])
    return [Wanted(name, keys.get(name, ()), tuple(dict.fromkeys(named))) for name, named in columns.items()]


def _scope_columns(spec: TableSpec, tenant: Tenant | None) -> list[str]:
    return [*(spec.scope or ()), *filter(None, [tenant_column(spec, tenant)])]


def _bind_columns(spec: TableSpec, catalog: Table, sources: Sequence[SourceRows], tenant: Tenant | None) -> BoundTable:
    """Decide which columns are managed, and which of them are sensitive."""
    retire = retire_column(spec)
    for name in filter(None, [*spec.key, *spec.columns, retire]):
        require_column(catalog, name)
    scoped = [name for name in _scope_columns(spec, tenant) if name in catalog.columns]
    for name in {*spec.key, retire or ""}.intersection(scoped):
        message = f"{catalog.name}.{name} is set by the scope or the tenant, so it cannot be in key or retire"
        raise SeedSetError(Reason.INVALID_SPEC, message)
    roles = {name: "generated" for name, settings in spec.columns.items() if settings.generate}
    roles |= dict.fromkeys(scoped, "set by the scope or the tenant") | ({retire: "the retire column"} if retire else {})
    for rows in sources:
        for name in rows.columns.keys() & roles.keys():
            raise SeedSetError(Reason.INVALID_ROWS, f"{rows.source} gives values for {name}, which is {roles[name]}")
    named = {name for name, settings in spec.columns.items() if not settings.sequence}
    named |= {name for rows in sources for name in value_columns(rows)}
    sensitive = {name for name, settings in spec.columns.items() if settings.sensitive}
    sensitive |= {name for rows in sources if rows.sensitive for name in value_columns(rows)} - {*spec.key}
    return BoundTable(spec, catalog, (*spec.key, *sorted(named - {*spec.key, *roles})), sensitive=sensitive)


def _id_column(table: BoundTable, rows: int) -> str | None:
    """Return the primary key if it is to be recorded, and refuse `Follow` where that cannot tell a row."""
    catalog = table.catalog
    column = catalog.primary_key[0] if catalog.row_ids is not RowIds.UNKNOWN else None
    if column in (*table.key, *table.scope, *table.sensitive):
        column = None
    if not table.follows_renames:
        return column if rows <= MOST_ROWS_WITH_IDS else None
    if column is None or not (
        catalog.row_ids is RowIds.NEVER_REUSED or table.settings(column).generate is Generate.UUID
    ):
        raise SeedSetError(
            Reason.TARGET_UNSUPPORTED,
            f"{table.label}: onLocalRename: Follow knows a row by its primary key, so that must be one column outside"
            " key whose values are never used again: from a sequence, AUTOINCREMENT or a UUID",
        )
    return column


def _read_what_writes_depend_on(table: BoundTable, bound: Mapping[TableName, BoundTable]) -> None:
    """Have the columns read by which rows are found, and those that decide the order of writes."""
    catalog = table.catalog
    table.also_read(filter(None, [*table.identity, *table.at_update, table.id_column]))
    if retire := retire_column(table.spec):
        table.also_read([retire])
    for unique in catalog.uniques:
        table.also_read(unique.columns + unique.condition)
    for link in catalog.foreign_keys:
        if link.parent in bound:
            table.also_read(link.columns)
    for link in catalog.referrers:
        table.also_read(link.parent_columns)
        if link.child in bound:
            bound[link.child].also_read(link.columns)
    for reference in table.references.values():
        table.also_read(reference.link.columns)
        read_naming_columns(reference)
