"""The attempts of a run that the digest filter lets through. Each loads, merges, orders and commits."""

from functools import partial

from seedset.api.errors import SeedSetError
from seedset.api.report import Outcome, Report
from seedset.driver_api.contract import StaleError
from seedset.engine import reporting
from seedset.engine.attempts import in_attempt, retry_on_stale
from seedset.engine.commit.committer import Committer
from seedset.engine.first_load import widened_schedule
from seedset.engine.load.inputs import load_inputs
from seedset.engine.load.large.filtered_table import AllRowsNeededError
from seedset.engine.load.large.table_checks import TableChecks
from seedset.engine.plan_report import report_of
from seedset.engine.planning import make_plan
from seedset.engine.queries import DatabaseQueries
from seedset.engine.tenants.places import OpenRun
from seedset.ordering.schedule import schedule


def attempt_until_done(opened: OpenRun, checks: TableChecks | None, *, write: bool) -> Report:
    """Return the report of the first attempt that stands. Large tables are filtered if there are `checks`."""
    committer = Committer()
    try:
        report = retry_on_stale(partial(_attempt, opened, checks, committer, write=write))
    except SeedSetError as error:
        report = reporting.failure(error, opened.sources)
    return reporting.with_earlier_writes(report, committer.earlier_writes)


def _attempt(opened: OpenRun, checks: TableChecks | None, committer: Committer, *, write: bool) -> Report:
    driver, request, sources, note_plan = opened
    sources.parse()
    request.progress("Waiting for the database", 0, 0)
    with in_attempt(driver, write=write):
        queries = DatabaseQueries(driver)
        try:
            inputs = load_inputs(driver, request, sources, checks)
            plan = make_plan(inputs, queries)
        except AllRowsNeededError:
            inputs = load_inputs(driver, request, sources)
            plan = make_plan(inputs, queries)
        note_plan(inputs, plan)
        # Without a snapshot or a lock, the ledger may have been read before another apply and the tables after it.
        if inputs.header.is_stale(driver):
            raise StaleError("another apply wrote")
        report = report_of(inputs, plan)
        if report.outcome in (Outcome.PENDING, Outcome.AWAITING_APPROVAL):
            # Also in a plan, which must fail where the apply would.
            ordered = widened_schedule(inputs, plan, schedule(plan, queries))
            report = committer.vet(driver, inputs, plan, ordered, report)
            if write and report.outcome is Outcome.PENDING:
                return committer.commit(driver, inputs, plan, ordered, report)
        if write:
            committer.claim_fence(driver, inputs)
        return report
