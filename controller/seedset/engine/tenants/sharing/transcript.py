"""Records what a run's last attempt asks of its driver, and the answers."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from seedset.driver_api.contract import Commit, Driver, Page, Progress, Wanted
from seedset.driver_api.schema import Key, Link, Names, Table, TableName, Value, Values
from seedset.driver_api.writes import Generated, Match, PointersCheck, RowsCheck, Step
from seedset.engine.load.inputs import MergeInputs
from seedset.ledger.pages import PageId
from seedset.merge.plan import Plan

_SAME_FOR_ALL_TENANTS = {"commits_atomically", "convert", "end", "fold", "migrated", "moment", "vet"}
"""The calls that need no record: the columns' types settle their answers, or `Writes` covers them."""


class Read(NamedTuple):
    """One `Driver.read`, and what it gave."""

    table: Table
    columns: Names
    match: Match
    found: Sequence[Values]
    """Column by column, and so empty if there was no row."""


class Writes(NamedTuple):
    """The steps of a plan and their preconditions, as the driver is given them."""

    steps: Sequence[Step]
    rows_checks: Sequence[RowsCheck]
    pointers_checks: Sequence[PointersCheck]


@dataclass
class Transcript:
    """All that one attempt learned from the database, and what it then did."""

    began: float = field(default_factory=time.monotonic)
    is_complete: bool = True
    """False if the attempt made a call that is not recorded here, or that another tenant could not be asked ahead."""
    names: dict[tuple[str, str | None], TableName] = field(default_factory=dict)
    descriptions: list[tuple[Sequence[Wanted], dict[TableName, Table]]] = field(default_factory=list)
    sections: set[str] = field(default_factory=set)
    pages: dict[PageId, Page] = field(default_factory=dict)
    reads: list[Read] = field(default_factory=list)
    counts: list[PointersCheck] = field(default_factory=list)
    merged: tuple[MergeInputs, Plan] | None = None
    writes: Writes | None = None
    """None if the plan was not ordered, as when there was nothing to do."""
    driver_warnings: list[str] = field(default_factory=list)
    commit: Commit | None = None
    generated: Mapping[Generated, Value] = field(default_factory=dict)
    written_pages: list[Page] = field(default_factory=list)


class Recorder:
    """Stands in for a driver, passes each call on to it, and keeps a `transcript` of the latest attempt."""

    # ruff: noqa: D102 (`Driver` describes the methods)

    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self.transcript = Transcript()

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self._driver, name)
        if callable(attribute) and name not in _SAME_FOR_ALL_TENANTS:
            self.transcript.is_complete = False
        return attribute

    def note_plan(self, inputs: MergeInputs, plan: Plan) -> None:
        """Keep what the attempt loaded and merged."""
        self.transcript.merged = inputs, plan

    def begin(self, *, write: bool) -> None:
        self.transcript = Transcript()
        self._driver.begin(write=write)

    def table_name(self, name: str, schema: str | None) -> TableName:
        return self.transcript.names.setdefault((name, schema), self._driver.table_name(name, schema))

    def describe(self, wanted: Sequence[Wanted]) -> dict[TableName, Table]:
        described = self._driver.describe(wanted)
        self.transcript.descriptions.append((wanted, dict(described)))
        return described

    def read_ledger(self, sections: Sequence[str]) -> Iterable[Page]:
        pages = list(self._driver.read_ledger(sections))
        self.transcript.sections.update(sections)
        self.transcript.pages |= {PageId(page.section, page.number or 0): page for page in pages}
        return pages

    def read(self, table: Table, columns: Names, match: Match | None = None) -> Iterable[Values]:
        if match is None or self.transcript.commit:  # What a trigger did can be read only once it has fired.
            self.transcript.is_complete = False
            return self._driver.read(table, columns, match)
        exactly = replace(match, or_others=False)
        rows = list(self._driver.read(table, columns, exactly))
        self.transcript.reads.append(Read(table, columns, exactly, list(zip(*rows, strict=True))))
        return rows

    def count_pointers(self, link: Link, parent: Table, keys: Sequence[Key]) -> dict[Key, int]:
        counts = self._driver.count_pointers(link, parent, keys)
        self.transcript.counts.append(PointersCheck(link, parent, keys, counts))
        return counts

    def vet_locks(
        self, steps: Sequence[Step], rows_checks: Sequence[RowsCheck], pointers_checks: Sequence[PointersCheck]
    ) -> list[str]:
        self.transcript.writes = Writes(steps, rows_checks, pointers_checks)
        return self._noting_warnings(self._driver.vet_locks(steps, rows_checks, pointers_checks))

    def warnings(self, steps: Sequence[Step]) -> list[str]:
        return self._noting_warnings(self._driver.warnings(steps))

    def commit(self, commit: Commit) -> None:
        transcript = self.transcript

        def noting(pages: Iterable[Page]) -> Iterator[Page]:
            for page in pages:
                transcript.written_pages.append(page)
                yield page

        def record(progress: Progress) -> Iterable[Page]:
            transcript.generated = progress.generated
            return noting(commit.record(progress))

        transcript.commit = commit
        self._driver.commit(replace(commit, record=record))

    def _noting_warnings(self, warnings: list[str]) -> list[str]:
        self.transcript.driver_warnings += warnings
        return warnings
