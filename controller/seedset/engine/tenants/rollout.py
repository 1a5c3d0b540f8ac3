"""Runs the tenants: the canaries first, then the rest, several at a time, until all are done or the deadline comes."""

from collections.abc import Sequence

from seedset.api.errors import SeedSetError
from seedset.api.report import NotStarted, Report
from seedset.api.rollout import TROUBLE, some_names, summarize_tenants
from seedset.api.run import Request, Shard
from seedset.api.tenants import Per, matcher
from seedset.engine import reporting
from seedset.engine.sources import Sources
from seedset.engine.tenants.forgetting import forget_tenants
from seedset.engine.tenants.listing import POSITION_BYTES, ListedTenant, selected
from seedset.engine.tenants.places import Connect, Connector, Places
from seedset.engine.tenants.results import Results
from seedset.engine.tenants.shared_tables import check_shared_tables
from seedset.engine.tenants.workers import RunOne, Workers

_POSITIONS = 1 << 8 * POSITION_BYTES


def roll_out(request: Request, sources: Sources, connect: Connect, run_one: RunOne, *, write: bool) -> Report:
    """Run each tenant that the request is for. A fault that is common to all gives a report with no tenants."""
    rollout = _Rollout(Places(request, connect), sources, run_one, write=write)
    try:
        with Connector(rollout.places) as connector:
            report = rollout.run(connector)
    except SeedSetError as error:
        report = reporting.failure(error, None)
        if done := +rollout.results.outcomes:
            report.warnings = [f"Before the rollout stopped: {summarize_tenants(done)}"]
    version = None if request.spec.version is None else str(request.spec.version)
    return report.model_copy(update={"revision": sources.revision, "version": version})


class _Rollout:
    """The state of one rollout."""

    def __init__(self, places: Places, sources: Sources, run_one: RunOne, *, write: bool) -> None:
        self.places, self.results, self._sources = places, Results(), sources
        self._request, self._settings, self._run_one, self._write = places.request, places.settings, run_one, write
        self._is_canary = matcher(*(() if self._request.tenants else self._settings.canaries))
        self._canary_in_trouble = False
        self._done = self._total = 0

    def run(self, connector: Connector) -> Report:
        """List the tenants, run the canaries and then the rest, and report."""
        request, shard = self._request, self._request.shard
        listed = connector.list_tenants()
        tenants = selected(listed, request, self._settings)
        warnings: list[str] = []
        if self._settings.per is Per.COLUMN:
            tenants, warnings = check_shared_tables(connector.target(), self.places, self._sources, tenants)
        canaries = [tenant for tenant in tenants if self._is_canary(tenant.name)] if shard.end is None else []
        rest = _in_turn([tenant for tenant in tenants if not self._is_canary(tenant.name)], shard)
        self._total = len(canaries) + len(rest)
        request.progress("Tenants", 0, self._total)
        if self._settings.canaries and tenants and not (canaries or request.tenants or shard.end is not None):
            warnings.append("No tenant matches tenants.canaries, so none went first")

        left, why, resume_at = [*self._run_all(canaries, connector), *rest], NotStarted.DEADLINE, None
        if self._canary_in_trouble and self._write:
            why = NotStarted.CANARY
        elif len(left) == len(rest):
            warnings += self._forget_unlisted(listed, connector)
            left = self._run_all(rest, connector)
            resume_at = left[0].position if left else None
        for tenant in left:
            if tenant.is_in(shard):
                self.results.add_not_started(tenant.name, why, canary=bool(self._is_canary(tenant.name)))

        report = self.results.report(0 if request.tenants else self._settings.tolerate)
        return report.model_copy(update={"resume_at": resume_at, "warnings": [*report.warnings, *warnings]})

    def _forget_unlisted(self, listed: Sequence[ListedTenant], connector: Connector) -> list[str]:
        """Forget the tenants of a column that are gone, and return a warning that says so."""
        if self._settings.per is not Per.COLUMN or self._request.tenants or self._request.shard.end is not None:
            return []
        try:
            values = forget_tenants(connector.target(), self._request, self._settings, listed, write=self._write)
        except SeedSetError as error:
            connector.disconnect()
            return [f"Could not forget the tenants that are gone: {error.message}"]
        subject = f"the unlisted tenants that have no rows left: {self._settings.column} {some_names(values)}"
        return [f"{'The ledger forgot' if self._write else 'An apply will forget'} {subject}"] if values else []

    def _run_all(self, tenants: Sequence[ListedTenant], connector: Connector) -> list[ListedTenant]:
        """Run these tenants in order, and return those that the deadline left. The first always runs."""
        left = dict(enumerate(tenants))

        def add_result(result: tuple[int, Report]) -> None:
            self._add(left.pop(result[0]), result[1])

        if tenants:
            Workers(self.places, self._sources, self._run_one, tenants, write=self._write).run(connector, add_result)
        return list(left.values())

    def _add(self, tenant: ListedTenant, report: Report) -> None:
        canary = bool(self._is_canary(tenant.name))
        self._canary_in_trouble |= canary and report.outcome in TROUBLE
        if not canary or tenant.is_in(self._request.shard):
            self.results.add(tenant.name, report, canary=canary)
        self._done += 1
        self._request.progress("Tenants", self._done, self._total)


def _in_turn(tenants: Sequence[ListedTenant], shard: Shard) -> list[ListedTenant]:
    """Return the shard's tenants, in the order of their positions from its start to its end."""

    def distance(tenant: ListedTenant) -> int:
        return (tenant.position - shard.start) % _POSITIONS

    length = (0 if shard.end is None else (shard.end - shard.start) % _POSITIONS) or _POSITIONS
    return sorted((t for t in tenants if t.is_in(shard) and distance(t) < length), key=distance)
