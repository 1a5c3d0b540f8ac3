"""One run: a look at the digests, and then attempts that each load, merge, order and commit, until one stands."""

from contextlib import suppress
from functools import partial

from seedset.api.errors import SeedSetError
from seedset.api.report import Outcome, Report
from seedset.api.run import Request
from seedset.driver_api.contract import StaleError
from seedset.drivers import registry
from seedset.engine import reporting
from seedset.engine.attempts import in_attempt, retry_on_stale
from seedset.engine.commit.committer import Committer
from seedset.engine.first_load import widened_schedule
from seedset.engine.load.digest_filter import unchanged_revision
from seedset.engine.load.inputs import load_inputs, previous_run
from seedset.engine.load.large.filtered_table import AllRowsNeededError
from seedset.engine.load.large.row_filter import RowFilter
from seedset.engine.planning import make_plan
from seedset.engine.queries import DatabaseQueries
from seedset.engine.sources import Sources
from seedset.engine.target import target_connection
from seedset.engine.tenants.places import Connect, OpenRun, refuse_tenant_patterns
from seedset.ledger.header import read_header
from seedset.ordering.schedule import schedule


def run(request: Request, *, write: bool, connect: Connect = registry.connect) -> Report:
    """Plan, or with `write` apply. Whatever a user can mend comes back as a failed report, not as an exception."""
    sources = None
    try:
        sources = Sources(request)
        if request.spec.tenants:
            from seedset.engine.tenants.rollout import roll_out  # Its imports would slow every other run's start.

            return roll_out(request, sources, connect, partial(_run_connected, write=write), write=write)
        refuse_tenant_patterns(request)
        with target_connection(request) as connection, connect(connection) as driver:
            return _run_connected(OpenRun(driver, request, sources), write=write)
    except SeedSetError as error:
        return _failure(error, sources) if sources else reporting.failure(error, None)


def _run_connected(opened: OpenRun, *, write: bool) -> Report:
    """Make the run of one database, or of one tenant."""
    (driver, request, sources, _), committer = opened, Committer()
    is_filtered = request.use_digests and driver.digests_rows and not request.tenant
    row_filter = RowFilter(driver, request) if is_filtered else None
    try:
        attempt = partial(_attempt, opened, row_filter, committer, write=write)
        report = _report_if_unchanged(opened, row_filter) or retry_on_stale(attempt)
    except SeedSetError as error:
        report = _failure(error, sources)
    report = reporting.with_earlier_writes(report, committer.earlier_writes)
    return reporting.without_values(report) if request.hide_values else report


def _report_if_unchanged(opened: OpenRun, row_filter: RowFilter | None) -> Report | None:
    """Return the report if digests show that nothing has changed since the last commit. If not, ready the filter."""
    driver, request, sources, _ = opened
    if not (request.use_digests and driver.digests_rows):
        return None
    with suppress(StaleError), in_attempt(driver, write=False):
        header = read_header(driver)
        if revision := unchanged_revision(driver, header, request, sources):
            last = previous_run(driver, header.owner(request.ledger_name), request.known_run)
            return reporting.unchanged(request, revision, last)
        if row_filter:
            row_filter.check_ahead(header.owner(request.ledger_name), sources.digest_rows)
    return None


def _attempt(opened: OpenRun, row_filter: RowFilter | None, committer: Committer, *, write: bool) -> Report:
    driver, request, sources, note_plan = opened
    sources.parse()
    request.progress("Waiting for the database", 0, 0)
    with in_attempt(driver, write=write):
        queries = DatabaseQueries(driver)
        try:
            inputs = load_inputs(driver, request, sources, row_filter)
            plan = make_plan(inputs, queries)
        except AllRowsNeededError:
            inputs = load_inputs(driver, request, sources)
            plan = make_plan(inputs, queries)
        note_plan(inputs, plan)
        # Without a snapshot or a lock, the ledger may have been read before another apply and the tables after it.
        if inputs.header.is_stale(driver):
            raise StaleError("another apply wrote")
        report = reporting.report_of(inputs, plan)
        if report.outcome in (Outcome.PENDING, Outcome.AWAITING_APPROVAL):
            # Also in a plan, which must fail where the apply would.
            ordered = widened_schedule(inputs, plan, schedule(plan, queries))
            report = committer.vet(driver, inputs, plan, ordered, report)
            if write and report.outcome is Outcome.PENDING:
                return committer.commit(driver, inputs, plan, ordered, report)
        if write:
            committer.claim_fence(driver, inputs)
        return report


def _failure(error: SeedSetError, sources: Sources) -> Report:
    """Return the report of an error. A fault in rows that were still to be parsed goes before it."""
    try:
        if sources.are_unparsed:
            sources.parse()
    except SeedSetError as fault:
        error = fault
    return reporting.failure(error, sources.revision or None)
