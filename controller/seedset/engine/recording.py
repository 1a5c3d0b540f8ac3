"""What a commit writes to the ledger, once its steps have run."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import cast

from seedset.api.history import Run
from seedset.api.report import Change, Report, count_actions, summarize
from seedset.drivers.contract import Page, Progress
from seedset.engine.ledger import log
from seedset.engine.ledger.book import account_page
from seedset.engine.ledger.shelf import EntryOf, encoder
from seedset.engine.survey import Survey
from seedset.merge.catalog import Key, Value, Values
from seedset.merge.plan import Plan
from seedset.merge.sides import UNSET, Entry, Layout, Recorded, Row
from seedset.merge.steps import Generated, Match
from seedset.merge.verdicts import Verb, Verdict


def fence_pages(survey: Survey) -> Iterator[Page]:
    name = survey.request.ledger_name
    return survey.book.opening_pages(name, replace(survey.book.account(name), fence=survey.request.fence), None)


def seal_ahead(survey: Survey, plan: Plan) -> None:
    """A seal takes milliseconds and is remembered, so make them all before the commit locks any row."""
    for layout, rows in survey.tables.items():
        if layout.sensitive:
            encoder(layout, survey.request.ledger_name, survey.seals, plan.recorded_after)(rows)


def record(survey: Survey, plan: Plan, report: Report, progress: Progress) -> Iterator[Page]:
    """Not itself a generator: a driver may be in the middle of writing when it asks for the next page."""
    unmade = {plan.future.writes[ticket].row for ticket in progress.unmade}
    amended = {row: row.recorded for row in unmade}
    for layout in survey.tables:
        if layout.table.rewrites:
            amended |= _as_stored(survey, layout, plan, progress)

    def entry_of(row: Row) -> Recorded:
        return amended[row] if row in amended else plan.recorded_after(row)

    changes = made(plan, chain(report.changes, log.deleted_values(plan)), progress.unmade)
    counts = count_actions(made(plan, report.changes, progress.unmade)) if unmade else report.counts
    run = Run(
        run=survey.book.last_run + 1,
        ledger=survey.request.ledger_name,
        time=survey.now.replace(microsecond=0),
        actor=survey.request.actor,
        revision=report.revision or "",
        plan_id=plan.id,
        summary=summarize(counts, 0),
        counts=counts,
    )
    stopped = {(row.layout.label, row.key) for row in unmade}
    settled = [conflict for conflict in plan.conflicts if (conflict.table, conflict.key) not in stopped]
    return _pages(survey, plan, entry_of if amended else plan.recorded_after, run, log.log_pages(run, changes, settled))


def made(plan: Plan, changes: Iterable[Change], unmade: set[int]) -> Iterable[Change]:
    """The changes less those of rows that a partial commit did not get to."""
    rows = {(row.layout.label, row.key) for row in (plan.future.writes[ticket].row for ticket in unmade)}
    return [change for change in changes if (change.table, change.key) not in rows] if rows else changes


def _pages(survey: Survey, plan: Plan, entry_of: EntryOf, run: Run, logged: Iterator[Page]) -> Iterator[Page]:
    request, name = survey.request, survey.request.ledger_name
    before, seeded = survey.book.account(name), {layout.table.name: layout for layout in survey.tables}
    # Until the end, the account also lists what is being dropped, so a commit that stops early forgets nothing.
    account = replace(before, tables=list(dict.fromkeys([*seeded, *before.tables])), runs=[*before.runs, run.run])
    account.fence, account.sensitive = request.fence or before.fence, before.sensitive & survey.sensitive
    yield from survey.book.opening_pages(name, account, run.run)
    changed = plan.changed_rows()
    for table, shelf in survey.shelves.items():
        if layout := seeded.get(table):
            encode = encoder(layout, name, survey.seals, entry_of)
            yield from shelf.writes(survey.tables[layout], changed.pop(layout, []), entry_of, encode)
        else:
            yield from (Page(*place, None) for place in sorted(shelf.spoiled))
    keep = request.spec.ledger.keep_runs
    if keep:
        yield from logged
    pruned = account.runs[: max(len(account.runs) - keep, 0)]
    gone = list(log.pruning_pages(pruned))
    yield from (page for page in survey.masked_log if Page(page.section, None, None) not in gone)
    yield from gone
    after = replace(account, tables=list(seeded), runs=account.runs[len(pruned) :], sensitive=survey.sensitive)
    if after != account:
        yield account_page(name, after)


def _as_stored(survey: Survey, layout: Layout, plan: Plan, progress: Progress) -> dict[Row, Entry]:
    """Read the written rows again, so that what a trigger did to them is not later taken for an edit."""
    written: dict[Values, Verdict] = {}
    for ticket, verdict in enumerate(plan.future.writes):
        if verdict.row.layout is layout and verdict.entry and ticket not in progress.unmade:
            inserted = tuple(Generated(ticket, name) for name in layout.identity)
            identity = inserted if verdict.verb is Verb.INSERT else plan.future.values(verdict.row, layout.identity)
            written[progress.resolve([identity])[0]] = verdict
    plain = tuple(name for name in layout.columns if name not in layout.references)
    retire = (layout.spec.retire.column,) if layout.retire_value is not None and layout.spec.retire else ()
    match = Match(layout.identity, cast("list[Key]", list(written)))
    entries = {}
    for values in survey.driver.read(layout.table, (*match.by, *plain, *retire), match) if written else ():
        if found := written.get(values[: len(match.by)]):
            entries[found.row] = _entry(found, dict(zip((*plain, *retire), values[len(match.by) :], strict=True)))
    return entries


def _entry(verdict: Verdict, now: dict[str, Value]) -> Entry:
    row, entry = verdict.row, verdict.entry
    assert entry is not None
    stored = dict(entry.stored)
    for name, said in zip(row.layout.columns, entry.values, strict=True):
        if name in now and said is not UNSET:
            edited = (
                row.database is not None and name not in verdict.values and row.stored(name) != stored.get(name, said)
            )
            if not edited:
                stored[name] = now[name]
                if now[name] == said:
                    del stored[name]
    retired = entry.retired
    if retired and retired.column in verdict.values:
        retired = retired._replace(written=now[retired.column])
    return entry._replace(stored=stored, retired=retired)
