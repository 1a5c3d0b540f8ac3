"""Commits a plan through the driver, and decides whether a refusal is final."""

from dataclasses import replace
from functools import partial

from seedset.api.errors import Reason, SeedSetError
from seedset.api.lines import cut, printable
from seedset.api.report import TABLE_WRITES, Change, Outcome, Report
from seedset.driver_api.contract import Commit, Driver, PartialError, RejectedError, StaleError
from seedset.engine.commit import recording
from seedset.engine.commit.digests import CommitDigests
from seedset.engine.commit.duplicates import refuse_taken_keys
from seedset.engine.commit.first_loads import FirstLoads
from seedset.engine.first_load import row_with_ticket
from seedset.engine.load.inputs import MergeInputs
from seedset.merge.plan import Plan
from seedset.ordering.schedule import Schedule

_DETAIL_WIDTH = 400


class Committer:
    """Makes the commits of one run, and remembers what earlier attempts' commits came to."""

    def __init__(self) -> None:
        self.earlier_writes: list[Change] = []
        """Writes that attempts on a target without transactions made before they stopped."""
        self._rejected_plan: str | None = None

    def vet(self, driver: Driver, inputs: MergeInputs, plan: Plan, ordered: Schedule, report: Report) -> Report:
        """Return the report with the driver's warnings, or fail if it is known that a write would be refused."""
        refuse_taken_keys(driver, plan)
        try:
            driver.vet(ordered.steps)
        except RejectedError as error:
            raise _rejection(error, inputs, plan) from None
        slow = driver.vet_locks(ordered.steps, ordered.rows_checks, ordered.pointers_checks)
        return report.model_copy(update={"warnings": [*report.warnings, *driver.warnings(ordered.steps), *slow]})

    def commit(self, driver: Driver, inputs: MergeInputs, plan: Plan, ordered: Schedule, report: Report) -> Report:
        """Write the plan and its ledger pages, and return the report as `Applied`.

        A constraint violation is retried once, since a concurrent write may have caused it.
        """
        total, done = sum(len(step.tickets) for step in ordered.steps), 0

        def progress(rows: int) -> None:
            nonlocal done
            done += rows
            inputs.request.progress("Writing", done, total)

        recording.hash_ahead(inputs, plan)
        warnings, first_loads = list(report.warnings), FirstLoads(inputs, ordered.steps, report.changes)
        digests = CommitDigests(driver, inputs, plan, first_loads, report) if driver.digests_rows else None
        record = partial(recording.record, driver, inputs, plan, first_loads, digests, report, warnings)
        checks = ordered.rows_checks, ordered.pointers_checks
        meanwhile = first_loads.advance if inputs.new_rows else None
        inputs.request.progress("Waiting for the database", 0, 0)
        failure: Exception
        try:
            driver.commit(
                Commit(inputs.header.head, *checks, ordered.steps, record, ordered.defers, progress, meanwhile)
            )
        except PartialError as error:
            made = recording.made(plan, report.changes, error.unmade)
            self.earlier_writes += [change for change in made if change.action in TABLE_WRITES]
            failure = error.cause
        except RejectedError as error:
            failure = error
        else:
            run, warnings = inputs.header.last_run + 1, list(dict.fromkeys(warnings))
            return report.model_copy(update={"outcome": Outcome.APPLIED, "run": run, "warnings": warnings})
        if not isinstance(failure, RejectedError):
            raise failure
        if self._rejected_plan != plan.id:
            self._rejected_plan = plan.id
            raise StaleError(failure.cause)
        raise _rejection(failure, inputs, plan)

    def claim_fence(self, driver: Driver, inputs: MergeInputs) -> None:
        """Record this run's fence, though it has nothing else to write, if an earlier pod may still be alive."""
        fence, header = inputs.request.fence, inputs.header
        if fence and fence.claim:
            owner = replace(inputs.owner, fence=fence)
            driver.commit(Commit(header.head, (), (), (), lambda _: header.opening_pages(owner, None)))


def _rejection(error: RejectedError, inputs: MergeInputs, plan: Plan) -> SeedSetError:
    row = None if error.ticket is None else row_with_ticket(inputs, plan, error.ticket)
    # A trigger on one table can quote a value from any other.
    secret = inputs.request.hide_values or any(table.sensitive for table in inputs.tables)
    words = error.cause if secret or not error.detail else printable(cut(error.detail, _DETAIL_WIDTH))
    if error.constraint and error.constraint not in words:
        words += f", constraint {error.constraint}"
    subject = f"the write to {row or error.table}" if row or error.table else "the apply"
    return SeedSetError(Reason.WRITE_REJECTED, f"The database refused {subject}: {words}")
