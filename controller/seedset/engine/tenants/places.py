"""Opens each tenant's place, and makes the request for its run."""

import time
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from seedset.api.errors import Reason, SeedSetError
from seedset.api.names import KeyRef
from seedset.api.rollout import some_names
from seedset.api.run import Request, Tenant
from seedset.api.spec import Take
from seedset.api.target import FromSecret
from seedset.api.tenants import Per, Tenants
from seedset.driver_api.connection import Connection
from seedset.driver_api.contract import Driver
from seedset.drivers import registry
from seedset.engine.sources import Sources
from seedset.engine.target import target_connection
from seedset.engine.tenants.listing import ListedTenant, selected, tenants_of_target, tenants_of_urls

if TYPE_CHECKING:  # A run with nothing to do never imports these.
    from seedset.engine.load.inputs import MergeInputs
    from seedset.merge.plan import Plan

Connect = Callable[[Connection], AbstractContextManager[Driver]]

SILENT_SECONDS = 5.0
"""A server that takes this long to fail a connection is not tried for its other tenants, which would each wait too."""


class OpenRun(NamedTuple):
    """All that a run starts from. For a tenant, the driver is turned to its place."""

    driver: Driver
    request: Request
    sources: Sources
    note_plan: "Callable[[MergeInputs, Plan], None]" = lambda inputs, plan: None
    """Told what each attempt has loaded and merged."""


class Places:
    """What the tenants of one request share. Any number of threads may use it, each with a `Connector` of its own."""

    def __init__(self, request: Request, connect: Connect) -> None:
        settings = request.spec.tenants
        assert settings
        _refuse_shared_places(request, settings)
        self.request, self.settings, self._connect = request, settings, connect
        self._silent: dict[str, SeedSetError] = {}
        self._settled: dict[str | None, dict[str, Take]] = defaultdict(dict)
        for resolution in request.spec.resolutions:
            self._settled[resolution.tenant][resolution.conflict] = resolution.take
        self._for_any_tenant = replace(
            request,
            spec=request.spec.model_copy(update={"resolutions": []}),
            decisions=replace(request.decisions, by_id=self._settled[None] | dict(request.decisions.by_id)),
            known_run=None,
            progress=lambda step, done, total: None,
        )

    def request_for(self, tenant: ListedTenant, *, use_digests: bool = False) -> Request:
        """Return the request for a tenant's own run, with the decisions that concern it."""
        request, column = self._for_any_tenant, self.settings.column
        decisions = request.decisions
        if own := {**self._settled.get(tenant.name, {}), **decisions.by_tenant.get(tenant.name, {})}:
            decisions = replace(decisions, by_id={**decisions.by_id, **own})
        if approved := decisions.approved_by_tenant.get(tenant.name):
            decisions = replace(decisions, approved_plans=decisions.approved_plans | approved)
        if resets := decisions.resets_by_tenant.get(tenant.name):
            decisions = replace(decisions, resets=decisions.resets | resets)
        named = Tenant(tenant.name, column, column and tenant.place)
        return replace(request, decisions=decisions, tenant=named, use_digests=use_digests)

    @contextmanager
    def connect_to_target(self) -> Iterator[Driver]:
        """Connect to the target itself."""
        with target_connection(self.request) as connection, self._connect(connection) as driver:
            yield driver

    @contextmanager
    def connect_to_database(self, tenant: ListedTenant) -> Iterator[Driver]:
        """Connect to another database of the target's server."""
        with target_connection(self.request) as connection:
            elsewhere = registry.driver_class(connection.scheme).connection_to(connection, tenant.place)
            with self._connect(elsewhere) as driver:
                yield driver

    @contextmanager
    def connect_to_url(self, tenant: ListedTenant) -> Iterator[Driver]:
        """Connect to a tenant's own URL, with the TLS files and credentials that `target` gives for all."""
        assert self.settings.urls_from
        spec, secret = self.request.spec, self.settings.urls_from.secret_ref.name
        url_from = FromSecret.model_construct(secret_key_ref=KeyRef.model_construct(name=secret, key=tenant.name))
        target = spec.target.model_copy(update={"url": None, "url_from": url_from})
        request = replace(self.request, spec=spec.model_copy(update={"target": target}))
        with target_connection(request) as connection, ExitStack() as stack:
            if connection.address in self._silent:
                raise self._silent[connection.address]
            start = time.monotonic()
            try:
                driver = stack.enter_context(self._connect(connection))
            except SeedSetError as error:
                if connection.address and time.monotonic() - start > SILENT_SECONDS:
                    self._silent[connection.address] = error
                raise
            yield driver


class Connector(AbstractContextManager["Connector"]):
    """One thread's way to the tenants. It never has more than one connection open."""

    def __init__(self, places: Places) -> None:
        self._places, self._per = places, places.settings.per
        self._stack = ExitStack()
        self._target: Driver | None = None
        self.conversions: dict[object, Any] = {}
        """See `Sources.conversions`. In another database a type of the same name may differ, so it is emptied."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.disconnect()

    def target(self) -> Driver:
        """Return a driver on the target. It stays connected, for the tenants of a column or of schemas to share."""
        if self._target is None:
            self._target = self._stack.enter_context(self._places.connect_to_target())
        return self._target

    def disconnect(self) -> None:
        """Close the connection to the target, if there is one."""
        self._target = None
        self.conversions.clear()
        self._stack.close()

    def list_tenants(self) -> list[ListedTenant]:
        """Return every tenant that the spec lists, also those that it then excludes."""
        request, settings = self._places.request, self._places.settings
        request.progress("Listing tenants", 0, 0)
        if settings.urls_from:
            return tenants_of_urls(request.resources.secret_values(settings.urls_from.secret_ref.name))
        return tenants_of_target(self.target(), request, settings)

    @contextmanager
    def open(self, tenant: ListedTenant) -> Iterator[Driver]:
        """Yield a driver that is turned to a tenant's place."""
        if tenant.fault:
            raise tenant.fault
        places = self._places
        if self._per is Per.COLUMN:
            self.target().use_partition(partition_name(places.settings, tenant.place))
            yield self.target()
        elif self._per is Per.SCHEMA:
            self.target().use_schema(tenant.place)
            yield self.target()
        else:
            self.disconnect()
            with (places.connect_to_url if self._per is Per.URL else places.connect_to_database)(tenant) as driver:
                yield driver


def partition_name(settings: Tenants, value: str) -> str:
    """Return the name of a tenant's part of the ledger. Ledgers hold it, so it must never change."""
    return f"{settings.column}={value}"


def open_places(
    request: Request, *, only_one: bool = False, connect: Connect = registry.connect
) -> Generator[tuple[Driver, Request]]:
    """Yield a driver and a request for each tenant that is asked for, by name, or for the target if it has no tenants.

    Each is open until the next is asked for. With `only_one`, a request for any other number of tenants is refused.
    """
    if request.spec.tenants is None:
        refuse_tenant_patterns(request)
        with target_connection(request) as connection, connect(connection) as driver:
            yield driver, request
        return
    places = Places(request, connect)
    with Connector(places) as connector:
        tenants = sorted(selected(connector.list_tenants(), request, places.settings), key=lambda tenant: tenant.name)
        if only_one and len(tenants) != 1:
            found = f"{len(tenants)} ({some_names([tenant.name for tenant in tenants])})" if tenants else "none"
            message = f"This needs one tenant, and there are {found}: name it with --tenant"
            raise SeedSetError(Reason.INVALID_SPEC, message)
        for tenant in tenants:
            with connector.open(tenant) as driver:
                yield driver, replace(places.request_for(tenant), progress=request.progress)


@contextmanager
def open_run(request: Request, *, connect: Connect = registry.connect) -> Iterator[OpenRun]:
    """Parse the sources and connect: to the target or, with `spec.tenants`, to the one tenant that is asked for."""
    sources = Sources(request)
    with closing(open_places(request, only_one=True, connect=connect)) as places:
        driver, own = next(places)
        yield OpenRun(driver, own, sources.for_tenant(own.tenant.name) if own.tenant else sources)


def refuse_tenant_patterns(request: Request) -> None:
    """Fail if a request for a SeedSet without tenants names some."""
    if request.tenants:
        raise SeedSetError(Reason.INVALID_SPEC, "A tenant is asked for, but the SeedSet has no spec.tenants")


def _refuse_shared_places(request: Request, settings: Tenants) -> None:
    """Fail if the request would send the tenants' runs to one place."""
    target = request.spec.target
    if settings.per is Per.URL and request.url is not None:
        cause = "With tenants.per: URL each tenant has its own URL: leave out --db and SEEDSET_DB"
        raise SeedSetError(Reason.INVALID_SPEC, cause)
    if settings.per is Per.URL and (target.host_from or target.port_from or target.database_from):
        cause = "With tenants.per: URL each tenant has its own URL: remove target.hostFrom, portFrom and databaseFrom"
        raise SeedSetError(Reason.INVALID_SPEC, cause)
