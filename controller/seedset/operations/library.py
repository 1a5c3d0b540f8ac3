"""The functions behind `seedset.plan` and `seedset.apply`: the command's own run, for an application to call."""

import glob
import os
from collections.abc import Callable, Collection, Mapping
from typing import Any, Protocol

from seedset.api.errors import SeedSetError
from seedset.api.report import Report
from seedset.engine.run import run
from seedset.manifest.decisions import EVERYTHING
from seedset.manifest.loading import Manifest
from seedset.operations.attaching import OpenConnection


class _HasCursor(Protocol):
    @property
    def cursor(self) -> Callable[..., Any]: ...


Database = str | os.PathLike[str] | _HasCursor
"""A URL, the path of a SQLite file, or an open connection."""


class FailedRunError(SeedSetError):
    """A run that ended as `Failed`."""

    report: Report
    """It tells which tenants were seeded all the same, and what `allowPartialApply` let through."""


def plan(
    manifest: Manifest,
    db: Database | None = None,
    *,
    take: str | Mapping[str, str] | None = None,
    approve: str | Collection[str] | None = None,
    reset: str | Collection[str] | None = None,
    tenant: str | None = None,
) -> Report:
    """What `apply` would do with the same arguments. Nothing is written."""
    return _run(manifest, db, take=take, approve=approve, reset=reset, tenant=tenant, actor=None, write=False)


def apply(
    manifest: Manifest,
    db: Database | None = None,
    *,
    take: str | Mapping[str, str] | None = None,
    approve: str | Collection[str] | None = None,
    reset: str | Collection[str] | None = None,
    tenant: str | None = None,
    actor: str | None = None,
) -> Report:
    """Merge the seed into the database, in one transaction. Any number of processes may call this at once.

    `db` replaces the target's URL. It is a URL, the path of a SQLite file, or an open connection of psycopg, sqlite3,
    PyMySQL or Django. There the run is a savepoint in the caller's transaction, which it never commits.

    `take` settles conflicts for this run: "seed" or "local" for all, or a side for each table name or conflict id,
    with "*" for the rest. `approve` has the ids of plans that may go ahead. `reset` makes kept edits and deletes give
    way to the seed: "all", or their ids and the names of tables. `tenant` is the exact name of the one tenant to seed.
    `actor` is recorded in the history, by default as user@host.

    A failure raises `SeedSetError`. A conflict or an approval that waits is no failure: see `Report.outcome`.
    """
    return _run(manifest, db, take=take, approve=approve, reset=reset, tenant=tenant, actor=actor, write=True)


def _run(
    manifest: Manifest,
    db: Database | None,
    *,
    take: str | Mapping[str, str] | None,
    approve: str | Collection[str] | None,
    reset: str | Collection[str] | None,
    tenant: str | None,
    actor: str | None,
    write: bool,
) -> Report:
    if db is None or isinstance(db, str | os.PathLike):
        opened, url = None, None if db is None else os.fspath(db)
    else:
        opened = OpenConnection(db)
        url = opened.url
    request = manifest.request(
        url,
        take={EVERYTHING: take} if isinstance(take, str) else take,
        approve=_several(approve),
        reset=_several(reset),
        tenants=() if tenant is None else [glob.escape(tenant)],
        actor=actor,
    )
    report = run(opened.adapt(request), write=write, connect=opened.connect) if opened else run(request, write=write)
    report.changes = list(report.changes)  # Those of a large first load are made only as they are read.
    if report.error:
        failure = FailedRunError(report.error.reason, report.error.message)
        failure.report = report
        raise failure
    return report


def _several(given: str | Collection[str] | None) -> Collection[str]:
    if not given:
        return ()
    return [given] if isinstance(given, str) else given
