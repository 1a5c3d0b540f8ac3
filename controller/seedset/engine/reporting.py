"""Makes the report of a run that has no plan, and finishes that of any run."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from seedset.api.errors import SeedSetError
from seedset.api.many_changes import Inserts, ManyChanges, parts_of
from seedset.api.report import MASK, Action, Change, Conflict, Outcome, PreviousRun, Report, count_actions, summarize
from seedset.api.run import Request
from seedset.engine.sources import Sources
from seedset.merge.ids import plan_id

Line = TypeVar("Line", Change, Conflict)


def unchanged(request: Request, revision: str, previous_run: PreviousRun | None) -> Report:
    """Return the report of a run whose digests show that the merge would find nothing."""
    return Report.model_construct(
        outcome=Outcome.IN_SYNC,
        plan_id=plan_id([]),
        revision=revision,
        version=None if request.spec.version is None else str(request.spec.version),
        previous_run=previous_run,
        summary=summarize({}, 0),
    )


def failure(error: SeedSetError, sources: Sources | None) -> Report:
    """Return the report of a run that an error stopped. A fault in rows that were still to be parsed goes before it."""
    try:
        if sources and sources.are_unparsed:
            sources.parse()
    except SeedSetError as fault:
        error = fault
    revision = sources.revision if sources else None
    return Report.failed(error.reason, error.message).model_copy(update={"revision": revision or None})


def with_earlier_writes(report: Report, made: Sequence[Change]) -> Report:
    """Add to a report the writes of earlier attempts, which a target without transactions could not undo."""
    if not made:
        return report
    if report.outcome not in (Outcome.APPLIED, Outcome.IN_SYNC):
        warning = f"The apply stopped part of the way, after {summarize(count_actions(made), 0)}"
        return report.model_copy(update={"partial": list(made), "warnings": [*report.warnings, warning]})
    rows = {(change.table, change.key) for change in made}
    again = (Action.ADOPT, Action.RECORD, Action.RELEASE)
    changes = [*made, *(c for c in report.changes if c.action not in again or (c.table, c.key) not in rows)]
    counts = count_actions(changes)
    update = {"outcome": Outcome.APPLIED, "changes": changes, "counts": counts, "summary": summarize(counts, 0)}
    return report.model_copy(update=update)


def without_values(report: Report) -> Report:
    """Return a report with every value outside keys masked."""
    parts = [part if isinstance(part, Inserts) else _masked(part) for part in parts_of(report.changes)]
    changes = ManyChanges(parts) if isinstance(report.changes, ManyChanges) else parts[0]
    update = {"changes": changes, "conflicts": _masked(report.conflicts), "partial": _masked(report.partial)}
    return report.model_copy(update=update)


def _masked(lines: Iterable[Line]) -> list[Line]:
    return [
        line if line.column is None else replace(line, last_applied=MASK, database=MASK, seed=MASK, path=None)
        for line in lines
    ]
