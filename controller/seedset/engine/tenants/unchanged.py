"""The digest filter for the tenants of a column: a few queries answer for hundreds of them."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from seedset.api.errors import SeedSetError
from seedset.api.report import Report
from seedset.driver_api.contract import HEAD, Driver, Page, StaleError
from seedset.engine import reporting
from seedset.engine.attempts import in_attempt
from seedset.engine.load.digest_filter import Candidate, as_candidate, digest_tables, entry_sections
from seedset.engine.sources import Sources
from seedset.engine.tenants.listing import ListedTenant
from seedset.engine.tenants.places import Places, partition_name
from seedset.ledger.header import OWNERS, parse_header

TENANTS_AT_ONCE = 250
BATCHES_AHEAD = 3


class UnchangedTenants:
    """Looks ahead along a rollout's queue for the tenants in which nothing has changed. Workers may share it."""

    def __init__(self, places: Places, sources: Sources, tenants: Sequence[ListedTenant]) -> None:
        self._places, self._sources = places, sources
        self._batches = [tenants[start : start + TENANTS_AT_ONCE] for start in range(0, len(tenants), TENANTS_AT_ONCE)]
        self._batch_of = {tenant.name: position // TENANTS_AT_ONCE for position, tenant in enumerate(tenants)}
        self._found: dict[int, dict[str, str]] = {}
        """For each batch that has been looked at, the revision of each tenant that was unchanged."""
        self._locks = [threading.Lock() for _ in self._batches]
        self._report = cache(lambda revision: reporting.unchanged(places.request, revision, None))

    def report(self, driver: Driver, tenant: ListedTenant) -> Report | None:
        """Return a tenant's report, if nothing had changed when its batch was looked at."""
        batch = self._batch_of[tenant.name]
        # While another worker looks at this batch, this one looks at the next, so that the server is kept busy.
        for number in range(batch, min(batch + BATCHES_AHEAD + 1, len(self._batches))):
            if batch not in self._found and self._locks[number].acquire(blocking=False):
                self._look_at(driver, number)
        if batch not in self._found and self._locks[batch].acquire():
            self._look_at(driver, batch)
        revision = self._found[batch].get(tenant.name)
        return self._report(revision) if revision else None

    @property
    def are_the_most(self) -> bool:
        """Whether most of the first batch were unchanged."""
        return 2 * len(self._found.get(0, ())) > len(self._batches[0])

    def _look_at(self, driver: Driver, batch: int) -> None:
        """Look at a batch, unless that has been done, and release its lock."""
        found: dict[str, str] = {}
        try:
            if batch not in self._found and driver.digests_rows:
                # Each tenant's own run then meets the fault, and reports it.
                with suppress(SeedSetError, StaleError):
                    driver.use_partition(None)
                    with in_attempt(driver, write=False):
                        found = self._unchanged(driver, self._batches[batch])
        finally:
            self._found.setdefault(batch, found)
            self._locks[batch].release()

    def _unchanged(self, driver: Driver, batch: Sequence[ListedTenant]) -> dict[str, str]:
        request, settings = self._places.request, self._places.settings
        tenants = {partition_name(settings, tenant.place): tenant.name for tenant in batch if not tenant.fault}
        headers: dict[str, list[Page]] = defaultdict(list)
        for partition, page in driver.read_partitions(list(tenants), [HEAD, OWNERS]):
            headers[partition].append(page)
        candidates: dict[str, Candidate] = {}
        for partition, pages in headers.items():
            with suppress(SeedSetError):
                if found := as_candidate(parse_header(pages), request, self._sources.for_tenant(tenants[partition])):
                    candidates[partition] = found
        if not candidates or not digest_tables(driver, request.spec.tables, list(candidates.values())):
            return {}
        for partition, page in driver.read_partitions(list(candidates), entry_sections(driver, request.spec.tables)):
            candidates[partition].add_page(page)
        return {tenants[name]: each.record.revision for name, each in candidates.items() if each.is_unchanged}
