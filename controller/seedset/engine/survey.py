"""Everything that one attempt reads: the catalog, the seed in the database's terms, the ledger and the tables."""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from seedset.api.errors import Reason, SeedSetError
from seedset.api.run import Request
from seedset.drivers.contract import Driver
from seedset.engine.conversion import reconvert
from seedset.engine.layouts import Binder
from seedset.engine.ledger.book import Book
from seedset.engine.ledger.log import masked_pages
from seedset.engine.ledger.reading import section_of
from seedset.engine.ledger.seals import Seals
from seedset.engine.ledger.shelf import Shelf
from seedset.engine.matching import Matching
from seedset.engine.references import References
from seedset.engine.seed import Seed
from seedset.merge.catalog import Key, Link, Table, TableName
from seedset.merge.sides import Layout, Row, Sealed
from seedset.merge.steps import Match
from seedset.rows import Faults, Sheet

# A fault in the rows needs a person. The others may pass by themselves, so they are named only when alone.
_REASONS = (Reason.INVALID_ROWS, Reason.WRITE_REJECTED, Reason.SCHEMA_MISMATCH, Reason.REFERENCE_NOT_FOUND)


class Survey:
    def __init__(
        self, driver: Driver, book: Book, request: Request, sheets: Sequence[Sequence[Sheet]], now: datetime
    ) -> None:
        self.driver, self.book, self.request, self.now = driver, book, request, now
        self.seals, self.faults = Seals(), Faults()
        bound = Binder(driver, now).bind(request.spec.tables, sheets)
        if not request.spec.allow_partial_apply and not driver.commits_atomically([layout.table for layout in bound]):
            message = (
                f"This {driver.title} cannot commit an apply whole or not at all. To accept that, set allowPartialApply"
            )
            raise SeedSetError(Reason.TARGET_UNSUPPORTED, message)

        self.seeds = {layout: Seed(driver, layout, self.faults, hide_values=request.hide_values) for layout in bound}
        for done, (layout, seed) in enumerate(self.seeds.items()):
            request.progress("Converting values", done, len(bound))
            seed.read(bound[layout])
        self.faults.raise_if_any()

        self.shelves = self._read_ledger()
        self._references = References(driver, self._matched)
        self._rows: dict[Layout, list[Row] | None] = {}
        self.tables: dict[Layout, list[Row]] = {}
        for done, layout in enumerate(bound):
            request.progress("Reading tables", done, len(bound))
            self.tables[layout] = self._matched(layout)
        for layout, rows in self.tables.items():
            self._references.translate_values(self.seeds[layout], rows)
            self._open_seals(layout, rows)
        self.faults.raise_if_any(next((r for r in _REASONS if r in self._references.reasons), Reason.INVALID_ROWS))

        account = book.account(request.ledger_name)
        self.sensitive = frozenset(column for layout in bound for column in _sensitive_columns(layout))
        self.masked_log = masked_pages(driver, account.runs, self.sensitive - account.sensitive)
        """Pages of the change log without the values that have become sensitive since they were logged."""

    @property
    def warnings(self) -> list[str]:
        unseen = [
            f"Rows of {layout.label} that seem deleted may be hidden from this account by {layout.table.hides_rows}"
            for layout, rows in self.tables.items()
            if layout.table.hides_rows and any(row.recorded and row.database is None for row in rows)
        ]
        return [warning for seed in self.seeds.values() for warning in seed.warnings] + unseen

    def count_pointers(self, link: Link, parent: Table, keys: Sequence[Key]) -> dict[Key, int]:
        return self.driver.count_pointers(link, parent, keys)

    def in_use(self, table: Table, column: str, values: Sequence[str]) -> set[str]:
        """A value that the column cannot hold is no more use as a spare than one that is taken."""
        fitting = reconvert(self.driver, table, table.columns[column], values)
        match = Match((column,), [(text,) for text in set(fitting.values())])
        held = {str(text).lower() for (text,) in self.driver.read(table, match.by, match)} if fitting else set()
        return {value for value in values if value not in fitting or fitting[value].lower() in held}

    def new_uuid(self) -> str:
        return str(uuid.uuid4())

    def _read_ledger(self) -> dict[TableName, Shelf]:
        shelves = {layout.table.name: Shelf(layout.table.name) for layout in self.seeds}
        by_section = {section_of(name): shelf for name, shelf in shelves.items()}
        for layout in self.seeds:
            for old in layout.spec.renamed_from:
                by_section.setdefault(section_of(layout.table.name._replace(name=old)), shelves[layout.table.name])
        left = [
            name for name in self.book.account(self.request.ledger_name).tables if section_of(name) not in by_section
        ]
        for name in left:
            shelves[name] = by_section[section_of(name)] = Shelf(name)
        for page in self.driver.read_ledger(list(by_section)):
            by_section[page.section].add(page)
        for name in left:
            shelves[name].release_all(self.request.ledger_name)
        return shelves

    def _matched(self, layout: Layout) -> list[Row]:
        """On demand, because a table with a reference in its key needs the table that it points at first."""
        if layout not in self.seeds:
            return []
        if layout not in self._rows:
            self._rows[layout] = None
            shelf, name = self.shelves[layout.table.name], self.request.ledger_name
            self._rows[layout] = Matching(self.driver, self.seeds[layout], shelf, self._references, name).rows()
        rows = self._rows[layout]
        if rows is None:
            raise SeedSetError(
                Reason.INVALID_SPEC, f"The key of {layout.label} leads back to {layout.label} through a ref"
            )
        return rows

    def _open_seals(self, layout: Layout, rows: Sequence[Row]) -> None:
        for row in rows if self.shelves[layout.table.name].sealed else ():
            if last := row.last:
                values = self._opened(row, dict(zip(layout.columns, last.values, strict=True)))
                stored, released = self._opened(row, last.stored), self._opened(row, last.released)
                row.recorded = last._replace(values=tuple(values.values()), stored=stored, released=released)

    def _opened(self, row: Row, values: Mapping[str, Any]) -> dict[str, Any]:
        opened = dict(values)
        for name, value in values.items():
            if isinstance(value, Sealed):
                position = row.layout.positions.get(name)
                if position is not None:
                    candidates = [side[position] for side in (row.seed, row.database) if side]
                else:
                    candidates = [row.stored(name)] if row.database is not None and name in row.layout.extra else []
                opened[name] = self.seals.open(row, name, value, candidates)
        return opened


def _sensitive_columns(layout: Layout) -> Iterator[tuple[str, str]]:
    """By every name that the change log may know them."""
    for table in (
        layout.table.name._replace(name=name) for name in (layout.table.name.name, *layout.spec.renamed_from)
    ):
        for column in layout.sensitive:
            yield from ((str(table), name) for name in (column, *layout.settings(column).renamed_from))
