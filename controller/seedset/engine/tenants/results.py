"""Folds the reports of tenants' runs into one, keeping only what differs between them."""

from collections import Counter
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import NamedTuple

from seedset.api.errors import Reason
from seedset.api.report import (
    Action,
    Change,
    Conflict,
    Failure,
    NotStarted,
    Outcome,
    Report,
    TenantGroup,
    TenantResult,
    count_actions,
    summarize,
)
from seedset.api.rollout import (
    TROUBLE,
    WORST_FIRST,
    rollout_outcome,
    some_names,
    summarize_tenants,
    tolerated_warning,
)
from seedset.api.spec import Take

MOST_CHANGES_KEPT = 100_000
"""In all groups together. Later groups keep only their summary, so that tenants who all differ cannot fill memory."""
MOST_WARNINGS = 1000

_NOT_STARTED = {
    NotStarted.CANARY: "not started, because a canary did not pass",
    NotStarted.DEADLINE: "not started before the deadline",
}
_change_fields = attrgetter(*Change.__dataclass_fields__)


class _Ending(NamedTuple):
    """What the tenants of one group have in common."""

    outcome: Outcome
    plan_id: str | None = None
    conflicts: tuple[str, ...] = ()
    error: tuple[Reason, str] | None = None
    not_started: NotStarted | None = None


@dataclass
class _Members:
    names: list[str] = field(default_factory=list)
    canaries: list[str] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    """Those that every member has. Their writes are the same, but each may keep other edits."""
    counts: dict[Action, int] = field(default_factory=dict)
    """The least that any member has of each action."""
    all_conflicts_id: str | None = None


class Results:
    """The results of a rollout so far. It is not safe for threads."""

    def __init__(self) -> None:
        self.outcomes: Counter[Outcome] = Counter()
        self._groups: dict[_Ending, _Members] = {}
        self._counts: Counter[Action] = Counter()
        self._conflicts: dict[tuple[str, Take | None], Conflict] = {}
        self._warnings: dict[str, list[str]] = {}
        self._changes_kept = 0

    def add(self, name: str, report: Report, *, canary: bool) -> None:
        """Take in the report of one tenant's run."""
        open_ids = tuple(sorted(conflict.id for conflict in report.conflicts if conflict.take is None))
        error = (report.error.reason, report.error.message) if report.error else None
        members = self._join(_Ending(report.outcome, report.plan_id, open_ids, error), name, canary)
        changes = report.partial if report.error else report.changes
        counts = count_actions(changes) if report.error else report.counts
        if len(members.names) == 1:
            members.counts, members.all_conflicts_id = counts, report.all_conflicts_id if open_ids else None
            if self._changes_kept < MOST_CHANGES_KEPT:
                members.changes = changes
                self._changes_kept += len(changes)
        elif changes is not members.changes and changes != members.changes:
            members.counts = dict(Counter(members.counts) & Counter(counts))
            theirs = set(map(_change_fields, changes))
            members.changes = [change for change in members.changes if _change_fields(change) in theirs]
        else:
            members.changes = changes  # Tenants that share a plan bring this very list, which needs no comparing.
        if report.outcome in (Outcome.APPLIED, Outcome.PENDING):
            self._counts.update(counts)
        for conflict in report.conflicts:
            known = self._conflicts.setdefault((conflict.id, conflict.take), replace(conflict))
            known.tenants = (known.tenants or 0) + 1
        for warning in report.warnings:
            if warning in self._warnings or len(self._warnings) < MOST_WARNINGS:
                self._warnings.setdefault(warning, []).append(name)

    def add_not_started(self, name: str, why: NotStarted, *, canary: bool) -> None:
        """Take in a tenant that had no run."""
        self._join(_Ending(Outcome.PENDING, not_started=why), name, canary)

    def report(self, tolerate: int | str) -> Report:
        """Return the report of the whole rollout."""
        groups = [_group(ending, members) for ending, members in self._groups.items()]
        groups.sort(key=lambda group: (WORST_FIRST.index(group.outcome), -len(group.tenants), group.tenants[0]))
        tenants = [TenantResult(name, g.outcome, g.plan_id, g.error) for g in groups for name in g.tenants]
        outcome = rollout_outcome(self.outcomes, sum(len(g.canaries) for g in groups if g.outcome in TROUBLE), tolerate)
        warnings = [
            warning if len(names) == len(tenants) else f"{warning} (for {some_names(sorted(names))})"
            for warning, names in sorted(self._warnings.items())
        ]
        if self._changes_kept >= MOST_CHANGES_KEPT and any(m.counts and not m.changes for m in self._groups.values()):
            warnings.append("Some groups have too many changes to list: ask for a tenant by name")
        return Report.model_construct(
            outcome=outcome,
            summary=summarize_tenants(self.outcomes),
            counts={action: self._counts[action] for action in Action if self._counts[action]},
            conflicts=sorted(self._conflicts.values(), key=lambda c: (-(c.tenants or 0), c.table, c.id, c.take or "")),
            warnings=[*filter(None, [tolerated_warning(self.outcomes, outcome)]), *warnings],
            error=self._failure(groups[0]) if outcome is Outcome.FAILED else None,
            tenants=sorted(tenants, key=attrgetter("name")),
            groups=groups,
        )

    def _join(self, ending: _Ending, name: str, canary: bool) -> _Members:
        self.outcomes[ending.outcome] += 1
        members = self._groups.setdefault(ending, _Members())
        members.names.append(name)
        if canary:
            members.canaries.append(name)
        return members

    def _failure(self, largest: TenantGroup) -> Failure:
        """Return the error of the whole, which is that of the largest group of failed tenants."""
        assert largest.error
        failed, total, names = self.outcomes[Outcome.FAILED], self.outcomes.total(), some_names(largest.tenants)
        subject = f"Tenant {names} failed" if total == 1 else f"{failed} of {total} tenants failed. For {names}"
        return Failure(reason=largest.error.reason, message=f"{subject}: {largest.error.message}")


def _group(ending: _Ending, members: _Members) -> TenantGroup:
    if ending.not_started:
        summary = _NOT_STARTED[ending.not_started]
    else:
        summary = ": ".join(ending.error) if ending.error else summarize(members.counts, len(ending.conflicts))
    return TenantGroup.model_construct(
        outcome=ending.outcome,
        plan_id=ending.plan_id,
        tenants=sorted(members.names),
        canaries=sorted(members.canaries),
        summary=summary,
        changes=members.changes,
        conflicts=list(ending.conflicts),
        all_conflicts_id=members.all_conflicts_id,
        error=ending.error and Failure(reason=ending.error[0], message=ending.error[1]),
        not_started=ending.not_started,
    )
