"""Whether a plan must wait for approval, by `approval` and each table's `maxRemovals`."""

from collections import Counter
from collections.abc import Mapping, Sequence

from seedset.api.many_changes import abridged
from seedset.api.report import Action
from seedset.api.spec import Approval
from seedset.merge.model import BoundTable, Row, Tables
from seedset.merge.plan import Plan

ALWAYS_ALLOWED_REMOVALS = 10
"""A table may lose this many rows whatever its `maxRemovals`."""
_REMOVALS = frozenset({Action.DELETE, Action.RETIRE})


def why_approval_is_needed(
    plan: Plan, tables: Tables, approval: Approval, settled: Mapping[BoundTable, int] | None = None
) -> str | None:
    """Return in words why the plan needs approval, or None. Whether it has been given is for the caller to check.

    `settled` counts the rows that are in sync, and are not in `tables`.
    """
    removals = Counter(change.table for change in abridged(plan.changes, 0) if change.action in _REMOVALS)
    for table, rows in tables.items():
        removed = removals[table.label]
        if removed > ALWAYS_ALLOWED_REMOVALS and removed > _removal_limit(table, rows, (settled or {}).get(table, 0)):
            return f"it removes {removed} rows of {table.label}, more than maxRemovals ({table.spec.max_removals})"
    if approval is Approval.REMOVALS and removals:
        return "it removes rows, and approval is Removals"
    if approval is Approval.ALWAYS and plan.planned.writes:
        return "approval is Always"
    return None


def _removal_limit(table: BoundTable, rows: Sequence[Row], settled: int) -> float:
    """Return `maxRemovals` as a number of rows. A share leaves out those that are already retired or deleted."""
    limit = table.spec.max_removals
    if isinstance(limit, int):
        return limit
    managed = settled + sum(
        row.last_applied is not None and not row.last_applied.retired and row.database is not None for row in rows
    )
    return managed * int(limit.removesuffix("%")) / 100
