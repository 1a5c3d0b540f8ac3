"""Runs the merge on a survey, with the decisions of the spec and of this run."""

from dataclasses import replace

from seedset.api.report import Action, Change
from seedset.engine.survey import Survey
from seedset.merge.plan import Plan, merge
from seedset.merge.sides import Layout


def plan_for(survey: Survey) -> Plan:
    request = survey.request
    request.progress("Merging", 0, 0)
    in_spec = {resolution.conflict: resolution.take for resolution in request.spec.resolutions}
    plan = merge(survey.tables, replace(request.decisions, by_id=in_spec | dict(request.decisions.by_id)), survey)
    for table, shelf in survey.shelves.items():
        plan.changes += [Change(Action.RELEASE, str(table), key) for key in shelf.orphans]
    _refuse_incomplete_inserts(survey, plan)
    return plan


def _refuse_incomplete_inserts(survey: Survey, plan: Plan) -> None:
    required = {layout: names for layout in survey.tables if (names := _required_but_unmanaged(layout))}
    for verdict in plan.future.inserts if required else ():
        for name in required.pop(verdict.row.layout, ()):
            cause = f"is NOT NULL and has no default: give a value, or set columns.{name}.default or .generate"
            survey.seeds[verdict.row.layout].fault(verdict.row, cause, name)
    survey.faults.raise_if_any()


def _required_but_unmanaged(layout: Layout) -> list[str]:
    if layout.table.rewrites:  # A trigger may fill them in.
        return []
    given = {*layout.columns, *layout.at_insert, *(name for name, each in layout.spec.columns.items() if each.generate)}
    return [
        name
        for name, column in layout.table.columns.items()
        if not (name in given or column.nullable or column.computed or column.generated or column.default is not None)
    ]
