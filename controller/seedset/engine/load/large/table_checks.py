"""Tells whether a large table holds just what its entries say, by the digest that its last commit recorded."""

from collections.abc import Callable, Iterable

from seedset.api.tables import TableSpec
from seedset.driver_api.contract import Driver, Wanted
from seedset.driver_api.schema import Table
from seedset.ledger.header import OwnerRecord
from seedset.ledger.headings import section_of
from seedset.ledger.in_sync import TableDigests


class TableChecks:
    """The checks of one run."""

    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._ahead: dict[TableDigests, bool] = {}

    def check_ahead(self, specs: Iterable[TableSpec], owner: OwnerRecord, meanwhile: Callable[[], None]) -> None:
        """Check the tables just before the first attempt. A server does that while `meanwhile` runs."""
        driver, records = self._driver, {}
        for spec in specs:
            name = driver.table_name(spec.name, spec.schema_name)
            if record := owner.table_digests.get(section_of(name)):
                records[Wanted(name, tuple(spec.key))] = record
        described = driver.describe(list(records)) if records else {}
        for wanted, record in records.items():
            if wanted.name in described:
                self._ahead[record] = self._check(described[wanted.name], record, meanwhile)

    def is_intact(self, table: Table, record: TableDigests) -> bool:
        """Tell whether a table has its recorded digest. The answer from ahead serves only once."""
        checked = self._ahead.pop(record, None)
        return self._check(table, record, lambda: None) if checked is None else checked

    def _check(self, table: Table, record: TableDigests, meanwhile: Callable[[], None]) -> bool:
        if record.rows is None or not record.columns or not table.columns.keys() >= set(record.columns):
            return False
        return self._driver.digest_table(table, record.columns, max(record.count, 0), meanwhile) == record.rows
