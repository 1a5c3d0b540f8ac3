"""One run: a look at the digests and then, unless nothing has changed, the attempts of `stages`.

Most runs end after that look, and imports are half their time. So `stages` and `rollout` are imported when needed.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module

from seedset.api.errors import SeedSetError
from seedset.api.report import Report
from seedset.api.run import Request
from seedset.driver_api.contract import StaleError
from seedset.drivers import registry
from seedset.engine import reporting
from seedset.engine.attempts import in_attempt
from seedset.engine.load.digest_filter import unchanged_revision
from seedset.engine.load.large.table_checks import TableChecks
from seedset.engine.load.last_run import previous_run
from seedset.engine.sources import Sources
from seedset.engine.target import target_connection
from seedset.engine.tenants.places import Connect, OpenRun, refuse_tenant_patterns
from seedset.ledger.header import read_header
from seedset.rows import SourceRows


def run(request: Request, *, write: bool, connect: Connect = registry.connect) -> Report:
    """Plan, or with `write` apply. Whatever a user can mend comes back as a failed report, not as an exception."""
    sources = None
    try:
        sources = Sources(request)
        if request.spec.tenants:
            from seedset.engine.tenants.rollout import roll_out

            _import_stages()  # Once, and not in each process.
            return roll_out(request, sources, connect, partial(_run_connected, write=write), write=write)
        refuse_tenant_patterns(request)
        with target_connection(request) as connection, connect(connection) as driver:
            return _run_connected(OpenRun(driver, request, sources), write=write)
    except SeedSetError as error:
        return reporting.failure(error, sources)


def _run_connected(opened: OpenRun, *, write: bool) -> Report:
    """Make the run of one database, or of one tenant."""
    driver, request, sources, _ = opened
    uses_digests = request.use_digests and driver.digests_rows
    checks = TableChecks(driver) if uses_digests and not request.tenant else None
    try:
        if uses_digests and (report := _report_if_unchanged(opened, checks)):
            return report
    except SeedSetError as error:
        return reporting.failure(error, sources)
    from seedset.engine.stages import attempt_until_done

    report = attempt_until_done(opened, checks, write=write)
    return reporting.without_values(report) if request.hide_values else report


def _report_if_unchanged(opened: OpenRun, checks: TableChecks | None) -> Report | None:
    """Return the report if digests show that nothing has changed since the last commit. If not, make the checks."""
    driver, request, sources, _ = opened

    def parse() -> Sequence[Sequence[SourceRows]]:
        _import_stages()  # This too is done while the server works.
        return sources.parse()

    with suppress(StaleError), in_attempt(driver, write=False):
        header = read_header(driver)
        owner = header.owner(request.ledger_name)
        if revision := unchanged_revision(driver, header, request, sources):
            return reporting.unchanged(request, revision, previous_run(driver, owner, request.known_run))
        if checks:
            checks.check_ahead(request.spec.tables, header, request.ledger_name, parse)
    return None


def _import_stages() -> None:
    import_module("seedset.engine.stages")
