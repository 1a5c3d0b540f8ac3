"""What a caller hands to one run, whether that caller is the command, the Job or an application."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from seedset.api.names import KeyRef
from seedset.api.spec import SeedSetSpec, Take


class Resources(Protocol):
    """Where ConfigMaps, Secrets and files come from: a manifest's own documents, or a pod's mounts."""

    @property
    def folder(self) -> Path:
        """What `file` sources are relative to."""

    def config_map(self, ref: KeyRef) -> bytes:
        """The value, or a `SourceUnavailable` error."""

    def secret(self, ref: KeyRef) -> bytes:
        """The value, or a `SourceUnavailable` error."""

    def secret_values(self, name: str) -> dict[str, bytes]:
        """All of a Secret's values by key, or a `SourceUnavailable` error."""


@dataclass(frozen=True)
class Decisions:
    """Choices made for one run, beside those in the spec. The narrowest wins."""

    by_id: Mapping[str, Take] = field(default_factory=dict)
    by_table: Mapping[str, Take] = field(default_factory=dict)
    for_all: Take | None = None
    approved_plans: frozenset[str] = frozenset()
    resets: frozenset[str] = frozenset()
    """Which kept edits and deletes give way to the seed: their ids, the names of tables, or `*` for all."""
    by_tenant: Mapping[str, Mapping[str, Take]] = field(default_factory=dict)
    """For a tenant's name, what is added to `by_id` in that tenant's run."""
    approved_by_tenant: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """Likewise for `approved_plans`."""
    resets_by_tenant: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """Likewise for `resets`."""


@dataclass(frozen=True)
class Fence:
    """A run's place in its SeedSet's order, so that a pod that was replaced cannot write after its successor."""

    uid: str
    counter: int
    issued: float
    """When the operator made the Job, in seconds since the epoch. A lower counter issued later is a lost status."""
    claim: bool = False
    """An earlier pod may still be alive: record this place even if there is nothing else to write."""


@dataclass(frozen=True)
class Tenant:
    """The one tenant that a run is for."""

    name: str
    column: str | None = None
    """Under `per: Column`, the column that tells tenants apart."""
    value: str | None = None
    """The tenant's value in that column."""


@dataclass(frozen=True)
class Shard:
    """The part of the tenants that one pod takes.

    A tenant's position is a 48-bit hash of its place. A shard has those whose position, modulo `count`, is `index`. It
    takes them in order from `start`, and wraps round, so that a rollout which its deadline cut short can go on.
    """

    index: int = 0
    count: int = 1
    start: int = 0
    end: int | None = None
    """Where the earlier run that this one continues began. It stops there, and leaves out the canaries."""


@dataclass(frozen=True)
class Request:
    spec: SeedSetSpec
    ledger_name: str
    resources: Resources
    url: str | None = field(default=None, repr=False)
    """Replaces the target's URL, and with it the target's separate credentials."""
    decisions: Decisions = field(default_factory=Decisions)
    actor: str = ""
    """Who runs it, for the change log."""
    hide_values: bool = False
    """Mask every value outside keys in the report, its warnings and its error."""
    fence: Fence | None = None
    known_run: int | None = None
    """The last run that the caller knows of, or 0. With it, the report has `previous_run`."""
    tenants: tuple[str, ...] = ()
    """Shell patterns that narrow `spec.tenants`. With any, `canaries` and `tolerate` do not apply."""
    shard: Shard = Shard()
    deadline: float | None = None
    """The `time.monotonic()` after which a rollout starts no more tenants."""
    tenant: Tenant | None = None
    """Set by a rollout, for each tenant's own run."""
    use_digests: bool = True
    """Whether digests, and the plans of other tenants, may spare a merge. Without them the same report comes later."""
    may_fork: bool = False
    """Whether a rollout may fork, to use more cores. Only for a process that does nothing but this run."""
    progress: Callable[[str, int, int], None] = lambda step, done, total: None
    """Told the step's name, and how much of it is done."""
