"""Makes the report of a run, from its plan or from the error that stopped it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar, cast

from seedset.api.errors import SeedSetError
from seedset.api.many_changes import Inserts, ManyChanges, count_all, parts_of
from seedset.api.report import MASK, Action, Change, Conflict, Outcome, PreviousRun, Report, count_actions, summarize
from seedset.api.run import Request
from seedset.engine.load.inputs import MergeInputs
from seedset.engine.surprises import warnings_for
from seedset.merge.approval import why_approval_is_needed
from seedset.merge.ids import plan_id
from seedset.merge.plan import Plan

Line = TypeVar("Line", Change, Conflict)


def report_of(inputs: MergeInputs, plan: Plan) -> Report:
    """Return the report of a plan that has not been committed. One that may be is `Pending`."""
    request, order, counts = inputs.request, inputs.order, count_all(plan.changes)
    warnings = [*inputs.warnings, *warnings_for(inputs, plan)]
    summary = summarize(counts, plan.open_conflicts)
    approved = plan.id in {request.spec.approved_plan, *request.spec.approved_plans, *request.decisions.approved_plans}
    changes_entries = not plan.is_empty or any(pages.dirty for pages in inputs.pages.values())
    if plan.open_conflicts:
        outcome = Outcome.BLOCKED
    elif not (changes_entries or inputs.masked_log or order.is_higher):
        outcome = Outcome.IN_SYNC
    elif not approved and (why := _why_approval_is_needed(inputs, plan)):
        outcome = Outcome.AWAITING_APPROVAL
        warnings.append(f"Plan {plan.id} needs approval: {why}")
    else:
        outcome = Outcome.PENDING
        summary = summary if counts or not order.is_higher else f"version {order.version} recorded"
    if order.replaced and outcome is not Outcome.IN_SYNC:
        warnings.append(
            "This seed was applied in run {}, and replaced in run {}: a release is going back.".format(*order.replaced)
            + " If that is a mistake, apply the later one again; edits and deletions are remembered"
        )
    return Report.model_construct(
        outcome=outcome,
        plan_id=plan.id,
        revision=inputs.revision,
        version=order.version,
        previous_run=inputs.previous_run,
        summary=summary,
        counts=counts,
        changes=cast("list[Change]", plan.changes),  # After a large first load, a `ManyChanges`.
        conflicts=list(plan.conflicts),
        all_conflicts_id=plan.all_conflicts_id,
        warnings=warnings,
    )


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


def _why_approval_is_needed(inputs: MergeInputs, plan: Plan) -> str | None:
    if inputs.order.is_lower:
        return f"version {inputs.order.version} is lower than {inputs.order.last_version}, which was applied last"
    settled = {table: rows.count for table, rows in inputs.settled_rows.items()}
    return why_approval_is_needed(plan, inputs.tables, inputs.request.spec.approval, settled)


def failure(error: SeedSetError, revision: str | None) -> Report:
    """Return the report of a run that an error stopped."""
    return Report.failed(error.reason, error.message).model_copy(update={"revision": revision})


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
