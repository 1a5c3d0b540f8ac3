"""Narrows each table to the rows that are this SeedSet's business: by `scope`, and by the tenant's column."""

from collections.abc import Collection, Mapping

from seedset.api.errors import Reason, SeedSetError
from seedset.api.run import Tenant
from seedset.api.tables import Scope, TableSpec
from seedset.driver_api.contract import Capability, Driver
from seedset.driver_api.schema import MISSING, Table, Value
from seedset.engine.load.column_names import require_column
from seedset.engine.load.constants import constant
from seedset.engine.load.conversion import convert
from seedset.merge.model import BoundTable

_FIX = "Give it a SeedSet of its own, and name that in dependsOn"


def tenant_column(spec: TableSpec, tenant: Tenant | None) -> str | None:
    """Return the name that the tenants' column has in a table, under `per: Column`."""
    return (spec.tenant_column or tenant.column) if tenant and tenant.column else None


def bind_scope(driver: Driver, table: BoundTable, scope: Scope | None, tenant: Tenant | None) -> None:
    """Fill in a table's `own_scope`, `scope` and `lookup_scopes`. Its `defaults` must be there already."""
    catalog, column = table.catalog, tenant_column(table.spec, tenant)
    for name, value in (scope or {}).items():
        require_column(catalog, name)
        table.own_scope[name] = None if value is None else constant(driver, table, name, value, f"scope.{name}")
    table.scope = dict(table.own_scope)
    table.lookup_scopes = (table.scope,)
    if tenant and column and (table.spec.tenant_column or column in catalog.columns):
        if column in table.scope:
            raise SeedSetError(
                Reason.INVALID_SPEC, f"{table.label}: scope names {column}, which is the tenants' column"
            )
        table.scope[column], table.tenant_column = tenant_value(driver, catalog, column, tenant), column
        if catalog.columns[column].nullable:
            table.lookup_scopes += (table.own_scope | {column: None},)
    if table.scope or table.spec.null_keys:
        _refuse_unsupported(driver, table)
    table.also_read(table.scope)
    # A document that lacks the field is in a NULL scope too.
    table.defaults |= {n: v for n, v in table.scope.items() if v is not None or table.defaults.get(n) != MISSING}
    table.at_insert |= table.scope


def bind_tenant_links(tables: Collection[BoundTable], tenant: Tenant | None) -> None:
    """Find the references through which tables without the tenants' column belong to a tenant. Refuse shared tables."""
    if not (tenant and tenant.column):
        return
    pending = [table for table in tables if not table.tenant_column]
    while pending:
        for table in pending:
            parents = {name: each.parent for name, each in table.references.items() if name in table.key}
            table.tenant_links = tuple(
                name for name, each in parents.items() if each.tenant_column or each.tenant_links
            )
        if not any(table.tenant_links for table in pending):
            raise SeedSetError(
                Reason.INVALID_SPEC,
                f"{pending[0].label} belongs to no tenant: it has no column {tenant.column}, and no ref in its key"
                f" leads to a table that has. {_FIX}",
            )
        pending = [table for table in pending if not table.tenant_links]


def tenant_value(driver: Driver, table: Table, name: str, tenant: Tenant) -> Value:
    """Return a tenant's value in the canonical text of a table's column."""
    converted = convert(driver, table, require_column(table, name), [tenant.value])
    if converted.causes or not isinstance(value := converted.cells[0], str):
        cause = converted.causes.get(0, "is NULL")
        raise SeedSetError(Reason.INVALID_SPEC, f"{table.name}.{name}: the tenant's value {cause}")
    return value


def _refuse_unsupported(driver: Driver, table: BoundTable) -> None:
    scopes: Collection[Mapping[str, Value]] = table.lookup_scopes
    needs_null = table.spec.null_keys or any(None in scope.values() for scope in scopes)
    needed = {Capability.REFERENCES} if table.scope else set()
    if not (needed | ({Capability.NULL_MATCH} if needs_null else set())) <= driver.capabilities:
        what = "scope" if table.scope else "nullKeys"
        raise SeedSetError(Reason.TARGET_UNSUPPORTED, f"{table.label}: {driver.title} does not support {what}")
    if table.columns and not table.catalog.identity and (table.spec.null_keys or None in table.scope.values()):
        message = f"{table.label} needs a primary key, since a NULL in its key or scope cannot find a row to write"
        raise SeedSetError(Reason.TARGET_UNSUPPORTED, message)
