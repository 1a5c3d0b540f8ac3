"""The merge stage: runs `merge` on the loaded inputs, with the decisions of the spec and of this run."""

from dataclasses import replace

from seedset.api.errors import Reason, SeedSetError
from seedset.api.report import Action, Change
from seedset.api.run import Decisions, Request
from seedset.engine.first_load import widened_plan
from seedset.engine.load.inputs import MergeInputs
from seedset.merge.model import BoundTable, PlannerQueries
from seedset.merge.plan import Plan, merge
from seedset.rows import Faults
from seedset.util.digests import short_id


def make_plan(inputs: MergeInputs, queries: PlannerQueries) -> Plan:
    """Merge the three sides. The plan also releases the entries that no longer name a row."""
    request = inputs.request
    request.progress("Merging", 0, 0)
    plan = merge(inputs.tables, _decisions(request), queries)
    _refuse_incomplete_inserts(inputs, plan)
    _refuse_blind_restores(inputs, plan)
    released = [Change(Action.RELEASE, str(name), key) for name, pages in inputs.pages.items() for key in pages.orphans]
    plan = widened_plan(inputs, replace(plan, changes=[*plan.changes, *released]) if released else plan)
    if inputs.order.is_lower:  # An approval of the same writes at another time must not cover a rollback.
        plan = replace(plan, id=short_id([plan.id, inputs.order.last_version, inputs.order.version]))
    return plan


def _decisions(request: Request) -> Decisions:
    """Return the decisions of this run together with those of the spec."""
    spec, given = request.spec, request.decisions
    in_spec = {each.conflict: each.take for each in spec.resolutions if each.tenant is None}
    return replace(given, by_id=in_spec | dict(given.by_id), resets=given.resets.union(spec.resets))


def _refuse_incomplete_inserts(inputs: MergeInputs, plan: Plan) -> None:
    """Fail if an insert would leave a required column empty, and name the first such row of each table."""
    required = {table: names for table in inputs.tables if (names := _required_but_unmanaged(table))}
    if not required:
        return
    faults = Faults()
    for row in (insert.row for insert in plan.planned.inserts):
        for name in required.pop(row.table, ()):
            cause = f"is NOT NULL and has no default: give a value, or set columns.{name}.default or .generate"
            faults.add(*inputs.seeds[row.table].origin(row), cause, column=name)
    faults.raise_if_any()


def _refuse_blind_restores(inputs: MergeInputs, plan: Plan) -> None:
    """Fail if a row that may only be hidden from this account would be inserted again, with nothing to stop a twin."""
    for table in inputs.tables:
        catalog = table.catalog
        given = [name for name, value in table.scope.items() if value is not None]
        if catalog.hides_rows and not catalog.refuses_duplicates([*table.key, *given]):
            for row in (each.row for each in plan.planned.inserts if each.row.table is table and each.row.packed_entry):
                raise SeedSetError(
                    Reason.WRITE_REJECTED,
                    f"{row} would be inserted again, but {catalog.hides_rows} may only be hiding it from this account."
                    f" Add a unique index on ({', '.join(table.key)}), or use an account that sees every row",
                )


def _required_but_unmanaged(table: BoundTable) -> list[str]:
    if table.catalog.rewrites:  # A trigger may fill them in.
        return []
    given = {*table.columns, *table.at_insert, *(name for name, each in table.spec.columns.items() if each.generate)}
    return [
        name
        for name, column in table.catalog.columns.items()
        if not (name in given or column.nullable or column.computed or column.generated or column.default is not None)
    ]
