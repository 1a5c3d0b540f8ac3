"""One connection to PostgreSQL, with psycopg's errors turned into ours.

No setting or lock outlives a transaction, so that a pooler in transaction mode may stand in between. A statement is
prepared only on a connection that goes straight to the server.

A statement whose answer can wait is queued, and goes out with the next one that is run.
"""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from inspect import GEN_SUSPENDED, getgeneratorstate
from typing import Any, ClassVar

import psycopg
from psycopg.adapt import Transformer
from psycopg.pq import Escaping, TransactionStatus
from psycopg.pq.abc import PGresult
from pydantic_core import from_json, to_json

from seedset.driver_api import (
    Connection,
    Reason,
    RejectedError,
    SeedSetError,
    StaleError,
    TableName,
    Values,
    commit_in_doubt,
)
from seedset.drivers.postgres import locks
from seedset.drivers.postgres.connecting import connect
from seedset.drivers.postgres.pipeline import PREPARED_FROM_TRANSACTION, Pipeline, Statement
from seedset.drivers.postgres.silence import WatchedConnection

CHUNK_ROWS = 500
LONGEST_NAME = 63
"""In bytes. The server cuts a longer name to this."""

SETTINGS = {
    "TimeZone": "UTC",
    "DateStyle": "ISO, YMD",
    "IntervalStyle": "postgres",
    "extra_float_digits": "1",
    "bytea_output": "hex",
    "array_nulls": "on",
    "standard_conforming_strings": "on",
    "jit": "off",
    "row_security": "on",
    "idle_in_transaction_session_timeout": "10min",
    "lock_timeout": "10s",
}
"""What each transaction starts with."""
CHANGED_SETTINGS = (*SETTINGS, "plan_cache_mode", "parallel_setup_cost")
"""Every setting that an attempt may change, so that it can be put back."""

_FIRST_RENEWAL = 8
_IDLE = TransactionStatus.IDLE
_LOCK_TIMEOUT = "55P03"
_LOCKED = ("40P01", _LOCK_TIMEOUT)
_TRY_AGAIN = ("40001", *_LOCKED)
_MISSING_OBJECT = ("42P01", "42703", "3F000")
_SERVER_TROUBLE = ("08", "25", "28", "53", "57", "58", "XX")
_CANCELLED = "57014"
_NO_PRIVILEGE = "42501"


class DataError(Exception):
    """The server would not read a value as its type."""


class QueryError(Exception):
    """The server would not run a query that a user wrote."""

    def __init__(self, code: str, words: str) -> None:
        super().__init__(words)
        self.is_timeout = code == _CANCELLED
        self.reason = Reason.INVALID_SPEC
        if code in _MISSING_OBJECT:
            self.reason = Reason.SCHEMA_MISMATCH
        elif code.startswith(("40", "53", "55", "57", "58", "XX", _NO_PRIVILEGE)):  # It may pass by itself.
            self.reason = Reason.TARGET_UNAVAILABLE


class Session:
    """A connection of the driver's own, on which each attempt is a transaction."""

    has_snapshot: ClassVar[bool] = True
    """Whether an attempt that does not write sees nothing that is committed meanwhile."""
    _suspects: frozenset[object] = frozenset()

    def __init__(self, connection: Connection) -> None:
        db = connect(connection, autocommit=True, prepare_threshold=None, cursor_factory=psycopg.RawCursor)
        self._set_up(connection, db.cursor())
        self._pipeline, self._renewals = Pipeline(db), 0

    def _set_up(self, connection: Connection, cursor: psycopg.Cursor[Any]) -> None:
        self._connection, self._db, self._cursor = connection, cursor.connection, cursor
        self._transformer = Transformer(cursor)
        self._queued: list[Statement] = []
        self._stream: Generator[Any] | None = None
        self.writing = False
        self.has_failed = False
        """Whether any statement has failed since the last `begin`."""

    @property
    def server_version(self) -> int:
        """The server's version as a number, such as 170002."""
        return self._db.info.server_version

    def close(self) -> None:
        """Close the connection."""
        self._db.close()

    def begin(self, *, write: bool, lock: locks.AdvisoryLock | None = None) -> None:
        """Queue the statements that open a transaction, and the wait for a lock, if one is given."""
        self._open_transaction(write=write, lock=lock)
        self._pipeline.transactions += 1
        self.has_failed = False
        if self._pipeline.transactions == PREPARED_FROM_TRANSACTION:
            self.queue("SELECT pg_backend_pid()", then=self._prepare_if_direct)

    def renew_plans(self) -> None:
        """Have the server plan anew in the 8th, 16th, 32nd and so on of the transactions that call this.

        A prepared statement that was planned for a small table would go on scanning it as it grows.
        """
        self._renewals += 1
        if self._renewals >= _FIRST_RENEWAL and self._renewals.bit_count() == 1:
            self.queue("DISCARD PLANS")

    def lock(self, lock: locks.AdvisoryLock) -> None:
        """Queue the wait for an advisory lock, which is kept until the transaction ends."""
        self.queue(_LOCKING, *map(str, lock))

    def _open_transaction(self, *, write: bool, lock: locks.AdvisoryLock | None) -> None:
        # An apply must see what was committed while it waited for the lock, which a snapshot would not.
        self.queue(f"BEGIN ISOLATION LEVEL {'READ COMMITTED' if write else 'REPEATABLE READ READ ONLY'}")
        self.queue(_USUAL_SETTINGS_AND_LOCKING if lock else _USUAL_SETTINGS, *map(str, lock or ()))

    def _prepare_if_direct(self, process_ids: list[Any]) -> None:
        """A pooler makes up the process id that it gives at login."""
        self._pipeline.may_prepare = process_ids == [(self._db.info.backend_pid,)]

    def defer_constraints(self, tables: Sequence[str]) -> None:
        """Put off the deferrable constraints, at least those of these tables, until `check_constraints`."""
        self.run("SET CONSTRAINTS ALL DEFERRED")

    def check_constraints(self) -> None:
        """Run the checks and the triggers that were put off."""
        self.run("SET CONSTRAINTS ALL IMMEDIATE")

    def commit(self) -> None:
        """Commit the transaction."""
        if any(statement.then for statement in self._queued):  # It could no longer stop the commit.
            self.flush()
        try:
            self.run("COMMIT")
        except SeedSetError as error:
            if self._db.closed:
                raise commit_in_doubt(error.message) from None
            raise

    def roll_back(self) -> None:
        """End the transaction, if there is one. Never fails."""
        self.writing, self._queued = False, []
        with suppress(psycopg.Error):
            if self._stream:  # One that an error left half read still holds the connection.
                self._stream.close()
            self._undo()

    def _undo(self) -> None:
        if self._db.pgconn.transaction_status != _IDLE:
            self._db.rollback()

    def literal(self, text: str) -> str:
        """Quote a text for a place in a statement that takes no parameter. It must hold no NUL character."""
        with self._errors():
            return Escaping(self._db.pgconn).escape_literal(text.encode()).decode()

    def queue(
        self,
        statement: str,
        *parameters: object,
        on: Sequence[str] = (),
        then: Callable[[list[Any]], None] | None = None,
    ) -> None:
        """Have a statement sent with the next one that is run, which also raises its errors. See `Statement`."""
        self._queued.append(Statement(statement, parameters, on, then))

    def run(self, statement: str, *parameters: object, on: Sequence[str] = ()) -> int:
        """Return how many rows the statement affected. `on` names, as SQL, the tables whose locks it may wait for."""
        self._queued.append(Statement(statement, parameters, on))
        return self.flush()[-1].command_tuples or 0

    def rows(self, query: str, *parameters: object, on: Sequence[str] = ()) -> list[Any]:
        """Return all the rows of a query."""
        self._queued.append(Statement(query, parameters, on))
        return self._rows_of(self.flush()[-1])

    def rows_later(self, query: str, *parameters: object, on: Sequence[str] = ()) -> Callable[[], list[Any]]:
        """Queue a query, and return a call that gives its rows. That is good only until the attempt ends."""
        answers: list[list[Any]] = []
        self._queued.append(Statement(query, parameters, on, answers.append))

        def rows() -> list[Any]:
            if not answers:
                self.flush()
            return answers[0]

        return rows

    def flush(self) -> list[PGresult]:
        """Run the queued statements, and return their results."""
        # psycopg would wait for ever for its own lock.
        assert not (self._stream and getgeneratorstate(self._stream) == GEN_SUSPENDED), "a stream is half read"
        statements, self._queued = self._queued, []
        pending, results = self._results(statements), []
        for statement in statements:
            try:
                results.append(next(pending))
            except psycopg.Error as error:
                failure = self._translated(error, statement.on)
                # It is no write, so it must not pass for a refusal of the one that it was sent with.
                is_check = statement.then and isinstance(failure, RejectedError)
                raise (StaleError(f"a check failed with {type(error).__name__}") if is_check else failure) from None
            if statement.then:
                statement.then(self._rows_of(results[-1]))
        return results

    def _flush_before_the_cursor(self) -> None:
        if any(statement.text for statement in self._queued):
            self.flush()

    def _results(self, statements: Sequence[Statement]) -> Iterator[PGresult]:
        return self._pipeline.results(statements)

    def _rows_of(self, result: PGresult) -> list[Any]:
        self._transformer.set_pgresult(result)
        rows = self._transformer.load_rows(0, result.ntuples, tuple)
        self._transformer.set_pgresult(None, set_loaders=False)
        return rows

    def stream(self, query: str, *parameters: object, on: Sequence[str] = (), size: int = CHUNK_ROWS) -> Iterator[Any]:
        """Yield the rows of a query, in one round trip. The server works ahead, and `size` rows are taken at once."""
        self._flush_before_the_cursor()
        # libpq 17 would leave the first statement of the next pipeline in chunked mode, so that one has no rows.
        self.queue("")
        self._stream = self._streamed(query, parameters, on, size)
        return self._stream

    def _streamed(self, query: str, parameters: Sequence[object], on: Sequence[str], size: int) -> Generator[Any]:
        with self._errors(on):
            yield from self._cursor.stream(query.encode(), parameters or None, size=size)

    def copy(self, table: str, columns: str, rows: Iterable[Sequence[object]], types: Sequence[str] = ()) -> int:
        """Insert the rows with COPY, and return how many went in. With `types` they go in binary, unescaped."""

        def write(copy: psycopg.Copy) -> None:
            if types:
                copy.set_types(types)
            for row in rows:
                copy.write_row(row)

        return self._copy(table, columns, "FORMAT binary" if types else "FORMAT text", write)

    def copy_json(self, table: str, columns: str, blocks: Iterable[bytes]) -> int:
        """As `copy`, for blocks of lines that are each a JSON list."""

        def write(copy: psycopg.Copy) -> None:
            for block in blocks:
                copy.write(_as_csv(block))

        return self._copy(table, columns, "FORMAT csv, NULL 'null'", write)

    def _copy(self, table: str, columns: str, options: str, write: Callable[[psycopg.Copy], None]) -> int:
        self._flush_before_the_cursor()
        with self._errors([table]):
            with self._cursor.copy(f"COPY {table} ({columns}) FROM STDIN ({options})".encode()) as copy:
                write(copy)
            return self._cursor.rowcount

    def probe(self, query: str, *parameters: object) -> list[Any]:
        """Like `rows`, but a value that the server refuses raises `DataError` and leaves the transaction usable."""
        with self.savepoint(), self._errors():
            self.flush()
            try:
                return self._execute(query, parameters).fetchall()
            except psycopg.Error as error:
                if (error.sqlstate or "08").startswith(_SERVER_TROUBLE[:-1] + _TRY_AGAIN):
                    raise
                raise DataError(error.diag.message_primary) from None

    def declare(self, query: str) -> None:
        """Open the cursor for `fetch`, on a query that a user wrote. The server takes nothing but one plain SELECT."""
        self.flush()
        with self._errors(), _users_errors():
            # Binary asks for the extended protocol, in which a second statement is an error.
            self._cursor.execute(f"DECLARE seedset NO SCROLL CURSOR FOR {query}".encode(), prepare=False, binary=True)

    def fetch(self, count: int) -> list[Values]:
        """Return the next rows of the declared cursor, with each value as the server prints it."""
        with self._errors(), _users_errors():
            result = self._execute(f"FETCH {count} FROM seedset").pgresult
        assert result is not None
        rows = ((result.get_value(row, field) for field in range(result.nfields)) for row in range(result.ntuples))
        return [tuple(None if value is None else value.decode() for value in row) for row in rows]

    def _execute(self, statement: str, parameters: Sequence[object] = ()) -> psycopg.Cursor[Any]:
        return self._cursor.execute(statement.encode(), parameters or None, prepare=False)

    def while_waiting(self, work: Callable[[], object]) -> AbstractContextManager[object]:
        """Return a context in which `work` is called while an answer is awaited, for as long as it returns True."""
        return self._db.while_waiting(work) if isinstance(self._db, WatchedConnection) else nullcontext()

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """Undo what the block wrote if the server refuses a write or a value in it."""
        self.queue("SAVEPOINT batch")
        try:
            yield
        except (RejectedError, DataError):
            self.queue("ROLLBACK TO batch")
            self.run("RELEASE batch")
            raise
        self.queue("RELEASE batch")

    @contextmanager
    def seeing_all_rows(self) -> Iterator[None]:
        """Have a query in the block fail where a policy could hide a row, which a cascade would still reach."""
        self.queue("SET LOCAL row_security = off")
        yield
        self.queue("SET LOCAL row_security = on")

    @contextmanager
    def _errors(self, tables: Sequence[str] = ()) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            raise self._translated(error, tables) from None

    def _translated(self, error: psycopg.Error, tables: Sequence[str]) -> Exception:
        self.has_failed = True
        if error.sqlstate == _LOCK_TIMEOUT and (tables or self.writing):
            return self._timed_out(tables)
        if tables and error.sqlstate in _LOCKED:
            return StaleError(self._who_locks(tables))
        return self._failure(error)

    def may_still_be_locked_out(self) -> bool:
        """Return whether a transaction that held locks when a wait last ran out is still open."""
        return not self._suspects.isdisjoint(self.rows(locks.OPEN_WRITERS))

    def _timed_out(self, tables: Sequence[str]) -> locks.LockedError:
        """Return the error for a wait that ran out, and note the transactions that may have caused it."""
        cause = self._who_locks(tables)
        with suppress(psycopg.Error):
            self._suspects = frozenset(self._execute(locks.OPEN_WRITERS).fetchall())
        return locks.LockedError(cause)

    def _who_locks(self, tables: Sequence[str]) -> str:
        """Name the tables and who holds them. This ends the failed transaction, in which nothing can be asked."""
        holders = []
        with suppress(psycopg.Error):
            self._undo()
            holders = self._execute(locks.HOLDERS, [list(tables)]).fetchall()
        return locks.describe(tables, holders)

    def _failure(self, error: psycopg.Error) -> Exception:
        code, diagnosis = error.sqlstate or "08000", error.diag
        words = diagnosis.message_primary or self._connection.redact(str(error))
        if code in _TRY_AGAIN:
            return StaleError(f"{type(error).__name__} ({code})")
        table = TableName(diagnosis.table_name) if diagnosis.table_name else None
        # The detail of a failed check lists the whole row, with columns that are none of our business.
        detail = f"{words}. {diagnosis.message_detail}" if code in ("23503", "23505") else words
        rejected = RejectedError(table, diagnosis.constraint_name, f"{type(error).__name__} ({code})", detail)
        # A trigger can raise any code and quote any value, and only a rejection's words are kept from a secret.
        in_a_function = diagnosis.context and not diagnosis.context.startswith(("COPY ", "while "))
        if self.writing and in_a_function and diagnosis.severity_nonlocalized == "ERROR" and code != _CANCELLED:
            return rejected
        if code in _MISSING_OBJECT:
            return SeedSetError(Reason.SCHEMA_MISMATCH, f"PostgreSQL: {words}")
        if code.startswith(_SERVER_TROUBLE):
            return SeedSetError(Reason.TARGET_UNAVAILABLE, f"PostgreSQL: {words}")
        if code == _NO_PRIVILEGE:
            reason = Reason.WRITE_REJECTED if self.writing else Reason.TARGET_UNAVAILABLE
            return SeedSetError(reason, f"PostgreSQL: {words}")
        if not self.writing:  # The words for a failed cast or policy may quote a value.
            return SeedSetError(Reason.TARGET_UNAVAILABLE, f"PostgreSQL failed a read with {rejected.cause}")
        return rejected


@contextmanager
def _users_errors() -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        if not error.sqlstate or error.diag.severity_nonlocalized != "ERROR":
            raise
        raise QueryError(error.sqlstate, error.diag.message_primary or "") from None


def set_local(settings: Mapping[str, str]) -> str:
    """Return a statement that changes these settings until the transaction ends. They must be constants of ours."""
    return "SELECT " + ", ".join(f"set_config('{name}', '{value}', true)" for name, value in settings.items())


def _set_and_lock(settings: Mapping[str, str]) -> str:
    """A select list runs from left to right, so only the wait for this lock is long."""
    before = set_local({**settings, "lock_timeout": "10min"})
    after = set_local({"lock_timeout": SETTINGS["lock_timeout"]}).removeprefix("SELECT ")
    return f"{before}, pg_advisory_xact_lock($1::integer, $2::integer), {after}"


_USUAL_SETTINGS = set_local(SETTINGS)
_USUAL_SETTINGS_AND_LOCKING = _set_and_lock(SETTINGS)
_LOCKING = _set_and_lock({})


def json_columns(rows: Sequence[Sequence[str | None]], width: int) -> list[str]:
    """Rows as one JSON list for each column: the quickest way to bind many values."""
    columns = zip(*rows, strict=True) if rows else [()] * width
    return [json_list(column) for column in columns]


def json_list(values: Sequence[str | None]) -> str:
    """Return one column's values as a parameter for `json_array_elements_text`."""
    return to_json(values).decode()


def _as_csv(lines: bytes) -> bytes:
    """Return lines of JSON lists as CSV. Where nothing is escaped, they are that already, but for their brackets."""
    if b"\\" not in lines:
        return lines[1:-1].replace(b"]\n[", b"\n") + b"\n"
    rows = map(from_json, lines.split(b"\n"))
    cells = (("null" if value is None else '"' + value.replace('"', '""') + '"' for value in row) for row in rows)
    return "".join(",".join(row) + "\n" for row in cells).encode()
