"""A session on a connection that belongs to the caller, such as Django's during a migration."""

from collections.abc import Iterator, Sequence
from typing import Any, cast

import psycopg
from psycopg.adapt import PyFormat
from psycopg.pq import Format, TransactionStatus
from psycopg.pq.abc import PGresult
from psycopg.rows import tuple_row

from seedset.driver_api import Connection, Reason, SeedSetError
from seedset.drivers.postgres.locks import AdvisoryLock
from seedset.drivers.postgres.pipeline import Statement
from seedset.drivers.postgres.session import CHANGED_SETTINGS, SETTINGS, Session, set_local

_LOADED_TYPES = ("text", "name", '"char"', "bool", "int2", "int4", "int8", "oid", "bytea")
_DEFERRABLE = """
SELECT DISTINCT format('%s.%I', connamespace::regnamespace, conname), condeferred FROM pg_constraint
WHERE condeferrable AND (conrelid = ANY ($1::text[]::regclass[]) OR confrelid = ANY ($1::text[]::regclass[]))
"""


class AttachedSession(Session):
    """Each attempt is a savepoint in the caller's transaction, or a transaction if the caller has none to give."""

    has_snapshot = False

    def __init__(self, client: object) -> None:
        if not isinstance(client, psycopg.Connection):
            raise _unusable(f"it is a {type(client).__name__}, not a psycopg 3 Connection")
        if client.closed:
            raise SeedSetError(Reason.TARGET_UNAVAILABLE, "The PostgreSQL connection is closed")
        if client.info.encoding != "utf-8":
            raise _unusable("its client_encoding is not UTF8")
        self._set_up(Connection("postgresql"), _plain_cursor(client))
        self._has_own_transaction = self._has_savepoint = False
        self._callers_settings: list[str] = []
        self._immediate_constraints: list[str] = []

    def close(self) -> None:
        """Leave the connection open."""

    def begin(self, *, write: bool, lock: AdvisoryLock | None = None) -> None:
        """Make a savepoint, and note the settings that a commit must put back."""
        self.has_failed = False
        status = self._db.info.transaction_status
        if status is TransactionStatus.INERROR:
            raise _unusable("its transaction has failed, and must be rolled back first")
        if status is TransactionStatus.IDLE and self._db.autocommit:
            self._has_own_transaction = True
            self._open_transaction(write=write, lock=lock)
            return
        current = ", ".join(f"current_setting('{name}')" for name in ("transaction_isolation", *CHANGED_SETTINGS))
        self.queue("SAVEPOINT seedset")
        [(isolation, *self._callers_settings)] = self.rows(f"SELECT {current}")
        self._has_savepoint, self._immediate_constraints = True, []
        if write and not isolation.startswith("read "):
            raise _unusable(f"its transaction is {isolation}, which hides what others commit. Use read committed")
        settings = SETTINGS if write else SETTINGS | {"transaction_read_only": "on"}
        self.queue(set_local(settings))
        if lock:
            self.lock(lock)

    def renew_plans(self) -> None:
        """Leave the caller's plans alone. None is ours."""

    def _results(self, statements: Sequence[Statement]) -> Iterator[PGresult]:
        """Run each through psycopg, which knows the caller's transaction. Prepare none: it would stay behind."""
        for statement in statements:
            yield cast("PGresult", self._execute(statement.text, statement.parameters).pgresult)

    def defer_constraints(self, tables: Sequence[str]) -> None:
        """Defer them by name, since nothing would tell how to undo `ALL DEFERRED` for the caller."""
        if not self._has_savepoint:
            super().defer_constraints(tables)
        elif constraints := self.rows(_DEFERRABLE, list(tables)):
            self.run(f"SET CONSTRAINTS {', '.join(name for name, _ in constraints)} DEFERRED")
            self._immediate_constraints = [name for name, is_deferred in constraints if not is_deferred]

    def check_constraints(self) -> None:
        """Leave those that are INITIALLY DEFERRED to the caller's commit, as its own writes may need."""
        if not self._has_savepoint:
            super().check_constraints()
        elif self._immediate_constraints:
            self.run(f"SET CONSTRAINTS {', '.join(self._immediate_constraints)} IMMEDIATE")

    def commit(self) -> None:
        """Release the savepoint. Local settings would outlive that, so they are put back first."""
        if not self._has_savepoint:
            super().commit()
            return
        restore = "SELECT set_config(name, value, true) FROM unnest($1::text[], $2::text[]) s (name, value)"
        self.run(restore, list(CHANGED_SETTINGS), self._callers_settings)
        self.run("RELEASE seedset")
        self._has_savepoint = False

    def _undo(self) -> None:
        if self._has_savepoint:
            self._has_savepoint = False
            self._execute("ROLLBACK TO seedset; RELEASE seedset")
        elif self._has_own_transaction:
            self._has_own_transaction = False
            self._db.rollback()


def _plain_cursor(client: psycopg.Connection[Any]) -> psycopg.Cursor[Any]:
    """Return a cursor that gives tuples and has psycopg's own adapters, whatever the caller has registered."""
    cursor, usual = psycopg.RawCursor(client, row_factory=tuple_row), psycopg.adapters
    for info in (usual.types[name] for name in _LOADED_TYPES):
        for oid in (info.oid, info.array_oid):
            if loader := usual.get_loader(oid, Format.TEXT):
                cursor.adapters.register_loader(oid, loader)
    for kind in (str, int, list):
        for form in (PyFormat.TEXT, PyFormat.AUTO):
            cursor.adapters.register_dumper(kind, usual.get_dumper(kind, form))
    for name in ("text", "int4"):  # For the ledger's binary COPY.
        cursor.adapters.register_dumper(None, usual.get_dumper_by_oid(usual.types[name].oid, Format.BINARY))
    return cursor


def _unusable(cause: str) -> SeedSetError:
    return SeedSetError(Reason.TARGET_UNSUPPORTED, f"SeedSet cannot work on this connection: {cause}")
