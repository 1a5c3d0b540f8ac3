"""Runs a list of tenants in order, `parallel` at a time: in threads, or where it pays, in several processes."""

import gc
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import count
from typing import Protocol

from seedset.api.errors import Reason, SeedSetError
from seedset.api.report import Outcome, Report
from seedset.api.tenants import Per
from seedset.engine import reporting
from seedset.engine.sources import Sources
from seedset.engine.tenants.listing import ListedTenant
from seedset.engine.tenants.places import Connector, OpenRun, Places
from seedset.engine.tenants.sharing.plan_cache import PlanCache
from seedset.engine.tenants.unchanged import UnchangedTenants

RunOne = Callable[[OpenRun], Report]
"""The ordinary run."""
AddResult = Callable[[tuple[int, Report]], None]
"""Takes a tenant's place in the list, and its report."""

PROCESSES_FROM_TENANTS = 100
MOST_PROCESSES = 8
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


class _Turns(Protocol):
    def take(self) -> int:
        """Return the next number, from 0."""

    def stop(self) -> None:
        """Make every later number larger than any list is long."""


class _LocalCounter:
    def __init__(self) -> None:
        self._numbers = count()

    def take(self) -> int:
        return next(self._numbers)

    def stop(self) -> None:
        self._numbers = count(1 << 62)


class Workers:
    """Runs one list of tenants."""

    def __init__(
        self, places: Places, sources: Sources, run_one: RunOne, tenants: Sequence[ListedTenant], *, write: bool
    ) -> None:
        self._places, self._sources, self._tenants = places, sources, tenants
        self._request, self._per = places.request, places.settings.per
        self._shares_a_database = self._per in (Per.COLUMN, Per.SCHEMA)
        is_sharing = self._request.use_digests and self._shares_a_database and len(tenants) > 1
        self._run_one = PlanCache(run_one, write=write).run if is_sharing else run_one
        looks_ahead = is_sharing and self._per is Per.COLUMN
        self._unchanged = UnchangedTenants(places, sources, tenants) if looks_ahead else None
        self._last_outcome: Outcome | None = None

    def run(self, connector: Connector, add_result: AddResult) -> None:
        """Run the tenants, up to the deadline. The first always runs. One thread at a time calls `add_result`."""
        # Alone, so that one run makes the ledger's table, and so that every rollout gets somewhere.
        self._run_tenant(0, connector, add_result)
        parallel = min(self._places.settings.parallel, len(self._tenants) - 1)
        if (processes := self._processes(parallel)) > 1:
            self._run_in_processes(
                [len(range(n, parallel, processes)) for n in range(processes)], connector, add_result
            )
            return
        lock = threading.Lock()

        def add_in_turn(result: tuple[int, Report]) -> None:
            with lock:
                add_result(result)

        self._run_in_threads(parallel, _LocalCounter(), connector, add_in_turn)

    def _processes(self, parallel: int) -> int:
        """Return how many processes to use. Tenants that are mostly unchanged leave little work for Python."""
        if not self._request.may_fork or len(self._tenants) < PROCESSES_FROM_TENANTS:
            return 1
        if self._unchanged and self._unchanged.are_the_most:
            return 1
        from seedset.engine.tenants.processes import usable_cores

        return min(parallel, usable_cores(), MOST_PROCESSES)

    def _run_in_processes(self, threads: Sequence[int], connector: Connector, add_result: AddResult) -> None:
        from seedset.engine.tenants.processes import SharedCounter, results_of

        def work(number: int, add_own_result: AddResult) -> None:
            with Connector(self._places) as own:
                if number == 0 or self._can_connect(own):
                    self._run_in_threads(threads[number], turns, own, add_own_result)

        connector.disconnect()
        self._unchanged = None  # Each process would look at every tenant.
        works = [partial(work, number) for number in range(len(threads))]
        with closing(SharedCounter()) as turns, closing(results_of(works)) as results:
            for result in results:
                add_result(result)

    def _run_in_threads(self, threads: int, turns: _Turns, connector: Connector, add_result: AddResult) -> None:
        def work_on_own_connection() -> None:
            with Connector(self._places) as own:
                if self._can_connect(own):
                    self._work(turns, own, add_result)

        with ThreadPoolExecutor(max(threads - 1, 1), "seedset-tenants") as pool:
            others = [pool.submit(work_on_own_connection) for _ in range(threads - 1)]
            self._work(turns, connector, add_result)
        for other in others:
            other.result()

    def _can_connect(self, connector: Connector) -> bool:
        """Return False if the server has no more connections to give. The other workers then do it all."""
        try:
            return not self._shares_a_database or bool(connector.target())
        except SeedSetError:
            return False

    def _work(self, turns: _Turns, connector: Connector, add_result: AddResult) -> None:
        deadline = self._request.deadline
        try:
            while (deadline is None or time.monotonic() < deadline) and (place := turns.take() + 1) < len(
                self._tenants
            ):
                self._run_tenant(place, connector, add_result)
        except BaseException:
            turns.stop()
            raise

    def _run_tenant(self, place: int, connector: Connector, add_result: AddResult) -> None:
        try:
            report = self._report_of(self._tenants[place], connector)
        except SeedSetError as error:
            report = reporting.failure(error, None)
        self._last_outcome = report.outcome
        add_result((place, report))
        if report.error and report.error.reason is Reason.TARGET_UNAVAILABLE and self._per is not Per.URL:
            _reconnect(connector, report.error.message)
        _free_rows()

    def _report_of(self, tenant: ListedTenant, connector: Connector) -> Report:
        if self._unchanged and (report := self._unchanged.report(connector.target(), tenant)):
            return report
        # While tenants are being written to, asking each for its digests first would only cost round trips.
        use_digests = self._request.use_digests and not (self._unchanged or self._last_outcome is Outcome.APPLIED)
        request = self._places.request_for(tenant, use_digests=use_digests)
        with connector.open(tenant) as driver:
            return self._run_one(OpenRun(driver, request, self._sources.for_tenant(tenant.name, connector.conversions)))


def _reconnect(connector: Connector, cause: str) -> None:
    """Replace a connection that may be broken. If none can be made, the server is down, which ends the rollout."""
    connector.disconnect()
    try:
        connector.target()
    except SeedSetError as error:
        raise SeedSetError(error.reason, "\n".join(dict.fromkeys([cause, error.message]))) from None


def _free_rows() -> None:
    """Collect finished runs' rows now and then. They point at each other, and the command turns the collector off."""
    if not gc.isenabled() and gc.get_count()[0] > _OBJECTS_BETWEEN_COLLECTIONS:
        gc.collect()
