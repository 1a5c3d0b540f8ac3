"""What a table's spec adds to the catalog's word on it. The digest filter needs this much, and no more, of loading."""

from collections.abc import Iterator

from seedset.api.tables import TableSpec
from seedset.driver_api.contract import Capability, Driver
from seedset.driver_api.schema import Table, TableName
from seedset.engine.load.column_names import require_column


def with_sequences(driver: Driver, spec: TableSpec, catalog: Table) -> Table:
    """Return a table's description with the sequences that the spec gives its columns."""
    for column, settings in spec.columns.items():
        if settings.sequence:
            catalog = driver.with_sequence(catalog, require_column(catalog, column).name, settings.sequence)
    return catalog


def former_names(driver: Driver, spec: TableSpec, name: TableName) -> Iterator[TableName]:
    """Yield the tables that `renamedFrom` names. One with a dot may also be SCHEMA.NAME."""
    for old in spec.renamed_from:
        schema, dot, table = old.partition(".")
        qualified = [driver.table_name(table, schema)] if dot and Capability.SCHEMAS in driver.capabilities else []
        yield from (former for former in (name._replace(name=old), *qualified) if former != name)
