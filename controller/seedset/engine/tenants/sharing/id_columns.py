"""Finds the columns in which tenants may differ and still have the same plan.

The merge never looks at the text of a value that the database or SeedSet makes up, such as a row's id or the time of
its insert. It only asks which rows hold the same one. That stops being so as soon as the seed or the ledger names such
a value, in that column or in any that is linked to it.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from seedset.api.tables import Generate
from seedset.driver_api.schema import TableName, Value
from seedset.engine.load.constants import retire_column
from seedset.engine.load.inputs import MergeInputs
from seedset.merge.model import BoundTable, Entry

TableColumn = tuple[TableName, str]
Domain = frozenset[TableColumn]
"""Columns that draw on the same values: a key, and all that point at it."""


@dataclass(frozen=True)
class IdColumns:
    """How each column of one run's tables takes part in comparing two tenants."""

    domains: Mapping[TableColumn, Domain]
    """Of the columns whose values may differ, as long as the same rows share one."""
    tenant_values: Mapping[TableColumn, Value]
    """The columns that hold the tenant's value, which must be the other tenant's own."""
    uuids: frozenset[TableColumn]
    """Those of `domains` that an insert fills with a new UUID."""
    times: frozenset[TableColumn]
    """Those that a write fills with the time of the apply, whatever they held before."""


def id_columns(inputs: MergeInputs) -> IdColumns | None:
    """Return the columns in which other tenants may differ, or None if the run depended on this tenant's own values."""
    tables = _with_parents(inputs.tables)
    named = {(table.catalog.name, name) for table in inputs.tables for name in _named(inputs, table)}
    named |= {column for table in tables for column in _naming_columns(table)}
    named |= {(table.catalog.name, name) for table in tables for name in _constant_columns(table)}
    made_up = {(table.catalog.name, name) for table in tables for name in _made_up(table)}
    tenant_values = {
        (table.catalog.name, table.tenant_column): table.scope[table.tenant_column]
        for table in tables
        if table.tenant_column
    }
    linked = _linked_columns(tables)
    if any(column in named or not linked.get(column, frozenset()) <= tenant_values.keys() for column in tenant_values):
        return None
    candidates = {linked.get(column, frozenset([column])) for column in made_up - tenant_values.keys()}
    domains = {column: domain for domain in candidates if domain.isdisjoint(named) for column in domain}
    generated = {
        (table.catalog.name, name): settings.generate
        for table in inputs.tables
        for name, settings in table.spec.columns.items()
        if settings.generate
    }
    uuids = frozenset(column for column, generate in generated.items() if generate is Generate.UUID)
    if inputs.depends_on_ids or not uuids <= domains.keys():
        return None
    return IdColumns(domains, tenant_values, uuids, frozenset(generated) - uuids)


def _with_parents(seeded: Iterable[BoundTable]) -> set[BoundTable]:
    """Return the seeded tables, and those that their references lead to or through."""
    references = [reference for table in seeded for reference in table.references.values()]
    hops = [hop for reference in references for path in reference.paths for hop in path.hops]
    return {*seeded, *(reference.parent for reference in references), *(hop.parent for hop in hops)}


def _named(inputs: MergeInputs, table: BoundTable) -> Iterator[str]:
    """Yield a seeded table's columns whose values the seed or an entry gives."""
    yield from (name for name in table.columns if name not in table.references)
    yield from filter(None, [retire_column(table.spec)])
    for entry in (row.packed_entry for row in inputs.tables[table] if isinstance(row.packed_entry, Entry)):
        yield from entry.released
        yield from entry.retired[:1] if entry.retired else ()


def _naming_columns(table: BoundTable) -> Iterator[TableColumn]:
    """Yield the columns whose values make up the names in a table's references."""
    for reference in table.references.values():
        for parent, column in map(reference.leaf, reference.paths):
            yield (parent.name, column.name)


def _constant_columns(table: BoundTable) -> Iterator[str]:
    """Yield the columns whose values are compared with a constant: that of the scope, or a default."""
    yield from table.own_scope
    columns = table.catalog.columns.values()
    yield from (column.name for column in columns if column.default is not None and column.name != table.tenant_column)


def _made_up(table: BoundTable) -> Iterator[str]:
    yield from (*table.catalog.primary_key, *table.catalog.identity)
    for name, column in table.catalog.columns.items():
        if column.computed or column.generated or table.settings(name).generate:
            yield name


def _linked_columns(tables: Iterable[BoundTable]) -> dict[TableColumn, Domain]:
    """Return the domain of each column that a foreign key or a `ref` joins to another of these tables."""
    names = {table.catalog.name for table in tables}
    links = [link for table in tables for link in table.catalog.foreign_keys if link.parent in names]
    links += [reference.link for table in tables for reference in table.references.values()]
    domains: dict[TableColumn, Domain] = {}
    for link in links:
        for pointing, pointed in zip(link.columns, link.parent_columns, strict=True):
            ends = (link.child, pointing), (link.parent, pointed)
            joined = frozenset(ends).union(*(domains.get(end, ()) for end in ends))
            domains |= dict.fromkeys(joined, joined)
    return domains
