"""The MongoDB driver. A replica set commits in one transaction; a standalone server, by conditional writes."""

import time
from collections import Counter
from collections.abc import Collection as Texts
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import cast

from pymongo import ReadPreference
from pymongo.client_session import ClientSession
from pymongo.errors import PyMongoError
from pymongo.read_concern import ReadConcern
from pymongo.write_concern import WriteConcern

from seedset.driver_api import (
    MISSING,
    Capability,
    Column,
    Commit,
    Connection,
    Delete,
    Driver,
    Key,
    Link,
    Match,
    Names,
    Page,
    PartialError,
    Partition,
    PointersCheck,
    Purpose,
    Reason,
    Refused,
    RejectedError,
    RowsCheck,
    SeedSetError,
    Server,
    StaleError,
    Step,
    Table,
    TableName,
    Update,
    Values,
    Wanted,
    commit_in_doubt,
)
from seedset.drivers.mongodb import catalog, ledger
from seedset.drivers.mongodb.catalog import ID, Collection
from seedset.drivers.mongodb.client import Client, too_large
from seedset.drivers.mongodb.reading import Reader
from seedset.drivers.mongodb.values import TOO_LARGE, canonical, is_too_large, value_of
from seedset.drivers.mongodb.writing import Writer

TRANSACTION_SECONDS = 60
"""The server's default limit. Past it, the server drops a transaction and says no more than that it is gone."""

_SERVERS_OWN = ("admin", "config", "local")
_Failure = StaleError | RejectedError | SeedSetError


class MongoDB(Driver):
    """A database of a MongoDB replica set or standalone server."""

    title = "MongoDB"
    capabilities = frozenset(Capability) - {Capability.SCHEMAS, Capability.TYPED_COLUMNS, Capability.FOREIGN_KEYS}

    def __init__(self, connection: Connection) -> None:
        self._client = Client(connection)
        self._reader, self._ledger = Reader(self._client), ledger.Ledger(self._client)
        if not self._client.has_transactions:
            self.capabilities -= {Capability.ATOMIC}

    @classmethod
    def connection_to(cls, connection: Connection, database: str) -> Connection:
        """The URL's database is also where its user is kept, unless the options or a DNS record say otherwise."""
        named = connection.option("authSource") or connection.scheme.endswith("+srv")
        by_password = (connection.option("authMechanism") or "SCRAM").upper().startswith(("SCRAM", "DEFAULT", "PLAIN"))
        source = [("authSource", connection.database)] if connection.user and by_password and not named else []
        return replace(connection, database=database, options=(*connection.options, *source))

    def close(self) -> None:
        with suppress(PyMongoError):
            self._client.mongo.close()

    def server(self) -> Server:
        with self._client.errors():
            return Server(self.title, self._client.db.command("buildInfo")["version"])

    def begin(self, *, write: bool) -> None:
        """Planning holds nothing: applies exclude each other only while they commit."""

    def end(self) -> None:
        pass

    def use_partition(self, name: str | None) -> None:
        self._ledger.partition = Partition(name)

    def list_partitions(self) -> list[str]:
        return self._ledger.partitions()

    def list_databases(self) -> list[str]:
        """Return those on which the account has a right. An empty database does not exist."""
        with self._client.errors():
            listed = self._client.mongo.list_databases(nameOnly=True)
            return sorted(each["name"] for each in listed if each["name"] not in _SERVERS_OWN)

    def list_tables(self, schema: str | None) -> list[str]:
        with self._client.errors():
            return catalog.list_collections(self._client.db)

    def describe(self, wanted: Sequence[Wanted]) -> dict[TableName, Table]:
        with self._client.errors():
            return {each.name: table for each in wanted if (table := catalog.describe(self._client.db, each))}

    def convert(self, table: Table, column: Column, values: Texts[str]) -> Mapping[str, str | Refused]:
        converted: dict[str, str | Refused] = {}
        names_rows = column.name in (ID, *cast("Collection", table).key)
        for text in values:
            try:
                stored = canonical(text)
                if stored is None or (stored == MISSING and names_rows):
                    raise ValueError("it stands for no value")
                if column.name == ID and isinstance(value_of(stored), list):
                    raise ValueError("an _id cannot be a list")
                if stored != text:
                    converted[text] = stored
            except ValueError as error:
                converted[text] = Refused(str(error))
        return converted

    def moment(self, column: Column, now: datetime) -> str:
        return f'{{"$date":"{now.isoformat(timespec="milliseconds")}"}}'

    def fold(self, table: Table, column: Column, values: Sequence[str]) -> Sequence[Hashable]:
        return self._reader.fold(cast("Collection", table).collation_of((column.name,)), values)

    def read(self, table: Table, columns: Names, match: Match | None = None) -> Iterable[Values]:
        return self._reader.rows(table, columns, match)

    def count_pointers(self, link: Link, parent: Table, keys: Sequence[Key]) -> dict[Key, int]:
        return self._reader.count_pointers(link, keys)

    def read_ledger(self, sections: Sequence[str]) -> Iterable[Page]:
        return self._ledger.read(sections)

    def vet(self, steps: Sequence[Step]) -> None:
        for step in steps:
            if isinstance(step, Update) and ID in step.columns:
                raise RejectedError(step.table.name, None, "a document's _id cannot change", ticket=step.tickets[0])
            for ticket, row in () if isinstance(step, Delete) else zip(step.tickets, step.rows, strict=True):
                if is_too_large(step.columns, row):
                    raise RejectedError(step.table.name, None, TOO_LARGE, ticket=ticket)

    def commit(self, commit: Commit) -> None:
        self.vet(commit.steps)
        if not self._client.has_transactions:
            return self._commit_write_by_write(commit)
        with self._client.errors(), self._client.mongo.start_session() as session:  # Its end aborts what is left.
            return self._commit_at_once(commit, session)

    def _commit_at_once(self, commit: Commit, session: ClientSession) -> None:
        writer = Writer(self._client, commit.steps, session)
        self._start_transaction(session, commit.head)
        started = time.monotonic()
        try:
            _check(Reader(self._client, session), commit.rows_checks, commit.pointers_checks)
            writer.write(commit.progress)
            self._ledger.write(commit.record(writer.progress), session)
            # A transaction notices others' writes only to the documents that it writes. So look outside it once more.
            _check(self._reader, filter(_is_unguarded, commit.rows_checks), commit.pointers_checks)
            self._commit_transaction(session)
        except StaleError:
            if time.monotonic() - started > TRANSACTION_SECONDS:
                raise too_large(f"it took over {TRANSACTION_SECONDS} s") from None
            raise

    def _start_transaction(self, session: ClientSession, head: str | None) -> None:
        """The server does not queue transactions: it fails the later one."""
        deadline = time.monotonic() + ledger.WAIT_SECONDS
        while True:
            session.start_transaction(
                ReadConcern("local"), WriteConcern("majority"), ReadPreference.PRIMARY, TRANSACTION_SECONDS * 1000
            )
            try:
                if self._ledger.claim_head(head, session):
                    return
                break
            except StaleError:
                session.abort_transaction()
                if time.monotonic() > deadline:
                    raise StaleError("another apply is writing") from None
                time.sleep(ledger.POLL_SECONDS)
        raise StaleError("another apply wrote first")

    def _commit_transaction(self, session: ClientSession) -> None:
        try:
            session.commit_transaction()
        except PyMongoError as error:
            failure = self._client.failure(error)
            if error.has_error_label("UnknownTransactionCommitResult"):
                raise commit_in_doubt(str(failure)) from None
            raise failure from None

    def _commit_write_by_write(self, commit: Commit) -> None:
        def after_batch(rows: int) -> None:
            commit.progress(rows)
            self._ledger.take_lease(commit.head)

        self._ledger.require_head(commit.head)
        _check(self._reader, commit.rows_checks, commit.pointers_checks)
        writer = Writer(self._client, commit.steps)
        failure: _Failure | None = None
        try:
            try:
                self._ledger.take_lease(commit.head)
                writer.write(after_batch)
            except (StaleError, RejectedError, SeedSetError) as error:
                failure = _with_doubt(error) if writer.in_doubt else error
                with suppress(SeedSetError):
                    writer.back_out_of_half_made_rows()
                if not writer.has_written:
                    raise failure from None
            writer.progress.unmade = writer.unmade
            try:
                self._ledger.write(commit.record(writer.progress))
            except (StaleError, RejectedError, SeedSetError) as error:
                if not writer.has_written:
                    raise
                failure = failure or error
        finally:
            self._ledger.drop_lease()
        if failure:
            raise PartialError(writer.unmade, failure)


def _check(reader: Reader, rows_checks: Iterable[RowsCheck], pointers_checks: Iterable[PointersCheck]) -> None:
    for check in rows_checks:
        if Counter(reader.rows(check.table, check.columns, check.match)) != Counter(check.rows):
            raise StaleError(f"documents of {check.table.name} changed during the run")
    for pointers in pointers_checks:
        if reader.count_pointers(pointers.link, pointers.keys) != pointers.counts:
            raise StaleError(f"documents of {pointers.link.child} changed during the run")


def _is_unguarded(check: RowsCheck) -> bool:
    if check.purpose is Purpose.INSERT:
        return not check.match.is_unique_in(check.table)
    return check.purpose is Purpose.POINT_AT


def _with_doubt(error: _Failure) -> _Failure:
    if isinstance(error, SeedSetError) and error.reason is Reason.TARGET_UNAVAILABLE:
        doubt = "One batch of writes got no answer, and is not listed: the next run will find out which were made"
        return SeedSetError(error.reason, f"{error.message}. {doubt}")
    return error
