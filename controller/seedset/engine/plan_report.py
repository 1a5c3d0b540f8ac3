"""Decides the outcome of a plan, and makes its report."""

from typing import cast

from seedset.api.many_changes import count_all
from seedset.api.report import Change, Outcome, Report, summarize
from seedset.engine.load.inputs import MergeInputs
from seedset.engine.surprises import warnings_for
from seedset.merge.approval import why_approval_is_needed
from seedset.merge.plan import Plan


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


def _why_approval_is_needed(inputs: MergeInputs, plan: Plan) -> str | None:
    if inputs.order.is_lower:
        return f"version {inputs.order.version} is lower than {inputs.order.last_version}, which was applied last"
    settled = {table: rows.count for table, rows in inputs.settled_rows.items()}
    return why_approval_is_needed(plan, inputs.tables, inputs.request.spec.approval, settled)
