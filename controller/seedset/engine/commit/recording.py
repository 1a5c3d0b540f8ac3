"""Works out the pages that a commit writes to the ledger, once its steps have run."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from itertools import chain

from seedset.api.history import RunSummary
from seedset.api.many_changes import Inserts, parts_of
from seedset.api.report import Action, Change, Report, count_actions, summarize
from seedset.driver_api.contract import Driver, Page, Progress
from seedset.engine.commit.digests import CommitDigests
from seedset.engine.commit.duplicates import refuse_duplicates
from seedset.engine.commit.entry_pages import EntryPages
from seedset.engine.commit.first_loads import FirstLoads
from seedset.engine.commit.read_back import entries_as_stored
from seedset.engine.load.inputs import MergeInputs
from seedset.engine.surprises import refused_updates
from seedset.ledger import change_log
from seedset.ledger.header import OwnerRecord, with_revision
from seedset.merge.model import PackedEntry, Row
from seedset.merge.plan import Plan
from seedset.merge.rows import WriteKind
from seedset.merge.values import edits


def hash_ahead(inputs: MergeInputs, plan: Plan) -> None:
    """Make the digests of sensitive values before the commit locks any row, by working out their pages for nothing.

    Each takes milliseconds, and is then remembered.
    """
    if pages := {table.catalog.name: inputs.pages[table.catalog.name] for table in inputs.tables if table.sensitive}:
        for _ in EntryPages(replace(inputs, pages=pages), plan, Progress(), plan.last_applied_after):
            pass


def record(
    driver: Driver,
    inputs: MergeInputs,
    plan: Plan,
    first_loads: FirstLoads,
    digests: CommitDigests | None,
    report: Report,
    warnings: list[str],
    progress: Progress,
) -> Iterator[Page]:
    """Return the ledger's writes for a commit that got as far as `progress` says.

    All reading is done before this returns, since a driver may be in the middle of writing when it asks for a page.
    What that reading shows of triggers is added to `warnings`.
    """
    if driver.commits_atomically([table.catalog for table in inputs.tables]):
        refuse_duplicates(driver, inputs.tables, plan)
    unmade = {plan.planned.writes[ticket].row for ticket in progress.unmade}
    amended = {row: _entry_of_unmade(row) for row in unmade}
    for table in inputs.tables:
        if table.catalog.rewrites:
            stored = entries_as_stored(driver, table, plan, progress)
            amended |= stored
            warnings += refused_updates(list(stored.items()))

    def entry_of(row: Row) -> PackedEntry:
        return amended[row] if row in amended else plan.last_applied_after(row)

    *parts, last = parts_of(report.changes)
    deleted = _deleted_values(plan)
    logged = [*parts, last, deleted] if isinstance(last, Inserts) else [*parts, chain(last, deleted)]
    changes = chain.from_iterable(first_loads.log_bodies(made(plan, part, progress.unmade)) for part in logged)
    counts = count_actions(made(plan, report.changes, progress.unmade)) if unmade else report.counts
    run = RunSummary(
        run=inputs.header.last_run + 1,
        ledger=inputs.owner.name,
        time=inputs.now.replace(microsecond=0),
        actor=inputs.request.actor,
        revision=inputs.revision,
        version=inputs.order.version,
        plan_id=plan.id,
        summary=summarize(counts, 0) if unmade else report.summary,
        counts=counts,
    )
    stopped = {(row.table.label, row.key) for row in unmade}
    settled = [conflict for conflict in plan.conflicts if (conflict.table, conflict.key) not in stopped]
    entry_pages = EntryPages(inputs, plan, progress, entry_of if amended else plan.last_applied_after, first_loads)

    def with_entries(owner: OwnerRecord) -> OwnerRecord:
        counted = replace(owner, page_counts=entry_pages.page_counts())
        return digests.added_to(counted, progress, amended) if digests else counted

    entries = digests.noting(entry_pages) if digests else entry_pages
    return _in_safe_order(inputs, run.run, entries, change_log.log_pages(run, changes, settled), with_entries)


def made(plan: Plan, changes: Iterable[Change], unmade: Collection[int]) -> Iterable[Change]:
    """Return the changes, less those of rows that a partial commit did not get to."""
    rows = {(row.table.label, row.key) for row in (plan.planned.writes[ticket].row for ticket in unmade)}
    return [change for change in changes if (change.table, change.key) not in rows] if rows else changes


def _deleted_values(plan: Plan) -> Iterator[Change]:
    """Yield a line for each value that the plan deletes, whoever put it there."""
    for row in (
        row_change.row for row_change in plan.planned.updates_and_deletes if row_change.kind is WriteKind.DELETE
    ):
        table = row.table
        values = dict(zip(table.columns, row.database or (), strict=True))
        for name, value in (values | {name: held for name, (_, held) in edits(row).items()}).items():
            if name not in table.key and value is not None:
                yield Change(Action.DELETE, table.label, row.key, name, database=table.shown(name, value))


def _entry_of_unmade(row: Row) -> PackedEntry:
    """Return the entry of a row that a partial commit did not get to. After a change of key it needs the new one."""
    entry = row.last_applied
    if entry is None or not row.found_elsewhere or row.renamed_from:
        return row.packed_entry
    return entry._replace(values=row.key + entry.values[len(row.key) :])


def _in_safe_order(
    inputs: MergeInputs,
    run: int,
    entries: Iterable[Page],
    log: Iterable[Page],
    with_entries: Callable[[OwnerRecord], OwnerRecord],
) -> Iterator[Page]:
    """Yield every page of a commit, in an order that is safe to stop in.

    The owner's record is written first with both what is added and what is dropped, and again at the end, when
    `with_entries` adds what it says of the pages of entries.
    """
    before, order, seeded = inputs.owner, inputs.order, tuple(table.catalog.name for table in inputs.tables)
    during = replace(
        before,
        tables=tuple(dict.fromkeys(seeded + before.tables)),
        runs=(*before.runs, run),
        fence=inputs.request.fence or before.fence,
        sensitive=before.sensitive & inputs.sensitive,
        page_counts={},
        table_digests={},
        in_sync=None,
        revisions=with_revision(order.revisions, inputs.revision, run),
        went_back=order.goes_back,
    )
    yield from inputs.header.opening_pages(during, run)
    yield from entries
    keep = inputs.request.spec.ledger.keep_runs
    if keep:
        yield from log
    pruned = during.runs[: max(len(during.runs) - keep, 0)]
    removals = list(change_log.pruning_pages(pruned))
    yield from (page for page in inputs.masked_log if Page(page.section, None, None) not in removals)
    yield from removals
    after = replace(during, tables=seeded, runs=during.runs[len(pruned) :], sensitive=inputs.sensitive)
    yield with_entries(replace(after, version=order.version or before.version)).as_page()
