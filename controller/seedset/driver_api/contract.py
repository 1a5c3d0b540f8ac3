"""What the engine asks of a database, whatever its kind.

A driver describes tables, converts values, reads, and commits a plan on the condition that what was read still
stands. The engine never sees a transaction. One attempt is `begin`, reads, at most one `commit`, then `end`.

The ledger is opaque to a driver: numbered pages of text, in named sections, kept under a name that starts with
`_seedset_`. Page 0 of the section `HEAD` changes with every commit, which is what lets one of many applies write.

Every failure leaves a driver as a `SeedSetError`, or as one of the exceptions here.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from itertools import repeat
from operator import itemgetter
from typing import ClassVar, Final, NamedTuple, Self, cast

from seedset.api.errors import Reason, SeedSetError
from seedset.driver_api.connection import Connection
from seedset.driver_api.schema import Column, Key, Link, Names, Table, TableName, Value, Values
from seedset.driver_api.writes import (
    ALL_ROWS,
    Generated,
    Insert,
    LazyRows,
    Match,
    Operands,
    PointersCheck,
    RowsCheck,
    Step,
)

LEDGER: Final = "_seedset_ledger"
HEAD: Final = "head"


class Capability(StrEnum):
    """A feature that a driver declares. The layers above know nothing else of an engine."""

    ATOMIC = "atomic"
    """A commit is whole or nothing. Without it, a SeedSet needs `allowPartialApply`."""
    REFERENCES = "references"
    """Rows can be found by any column, and pointers counted, as `ref` needs."""
    SCHEMAS = "schemas"
    """A table's name can have a schema."""
    TYPED_COLUMNS = "typed columns"
    """Tables and their columns are declared, so an unknown one is an error."""
    FOREIGN_KEYS = "foreign keys"
    """The engine enforces links, and `describe` reports them."""
    UNIQUE_CONSTRAINTS = "unique constraints"
    """The engine enforces unique values outside the key, and `describe` reports them."""
    NULL_MATCH = "null match"
    """Rows can be found by a column that is NULL, as a NULL in `scope` and `nullKeys` need."""
    LEDGER_PARTITIONS = "ledger partitions"
    """One ledger table can hold a separate ledger for each tenant, as `tenants.per: Column` needs."""


class Server(NamedTuple):
    """The product name and version that a server reports."""

    product: str
    version: str


class Wanted(NamedTuple):
    """A table to describe. An engine with no declared columns reports those named here, or else those it finds."""

    name: TableName
    key: Names = ()
    columns: Names = ()


class Refused(NamedTuple):
    """A value that its column cannot hold. The cause may quote it: the engine drops that for a sensitive one."""

    cause: str


class Page(NamedTuple):
    """A piece of the ledger. In a write, no body removes the page, and no number the whole section."""

    section: str
    number: int | None
    body: str | None


@dataclass
class Progress:
    """What a commit has done so far."""

    generated: dict[Generated, Value] = field(default_factory=dict)
    unmade: set[int] = field(default_factory=set)
    """Filled only by a commit that is not atomic and stops early: the tickets with a write still to make."""

    def inserted(self, step: Insert, tickets: Sequence[int], returned: Sequence[Values]) -> None:
        """Record the values that the database returned for these rows of an insert."""
        for position, column in enumerate(step.returning):
            # `Generated(...)` runs in Python, and `tuple.__new__` does not.
            placeholders = map(tuple.__new__, repeat(Generated), zip(tickets, repeat(column)))
            self.generated.update(zip(placeholders, map(itemgetter(position), returned), strict=True))

    def resolve(self, rows: Sequence[Operands]) -> Sequence[Values]:
        """Return the rows with each `Generated` replaced by the value that the database gave."""
        known = cast("Mapping[object, Value]", self.generated)
        if isinstance(rows, LazyRows):
            return rows.resolved(known)
        return cast("Sequence[Values]", [tuple(map(known.get, row, row)) for row in rows] if known else rows)


@dataclass
class Commit:
    """All that a driver needs to apply a plan: the preconditions, the writes and the ledger's new pages."""

    head: str | None
    """The ledger's head as it was read. If it differs now, the plan is stale."""
    rows_checks: Sequence[RowsCheck]
    pointers_checks: Sequence[PointersCheck]
    steps: Sequence[Step]
    record: Callable[[Progress], Iterable[Page]]
    """Gives the ledger's writes, head first, in an order that is safe to stop in. Call it once.

    A page may come twice, and the later one stands. Call it after the steps if a table `rewrites`, for it then
    reads that table again through the driver.
    """
    defers: bool = False
    """The steps break deferrable constraints on the way, so those must be checked only at the end."""
    progress: Callable[[int], None] = lambda rows: None
    """Told how many more rows were written."""
    meanwhile: Callable[[Progress], bool] | None = None
    """Does a little of `record`'s work, and tells whether it did any. A driver may call it while it waits."""


class StaleError(Exception):
    """Something changed since it was read, or was locked for too long. Nothing was written: plan again."""


@dataclass
class RejectedError(Exception):
    """The database refused a write. Nothing was written."""

    table: TableName | None
    constraint: str | None
    cause: str
    """The kind of refusal, with no value in it."""
    detail: str = ""
    """The engine's own words, which may quote values."""
    ticket: int | None = None


@dataclass
class PartialError(Exception):
    """A commit that is not atomic stopped after some writes. The ledger records them, if it could be reached."""

    unmade: set[int]
    cause: StaleError | RejectedError | SeedSetError


class Driver(ABC):
    """A connection to one database, through which SeedSet describes, reads and writes it."""

    capabilities: frozenset[Capability]
    """On the class, those of the usual deployment. An instance holds those of the server that it reached."""
    title: ClassVar[str]
    schemas_are_databases: ClassVar[bool] = False
    """A table's `schema` is another database of the server, as on MySQL."""
    digests_rows: bool = False
    """It has `digest_rows`, and its catalog does not depend on the ledger. A run then looks at digests first."""

    def __init_subclass__(cls, **settings: object) -> None:
        """Take back the capabilities that an older driver claims only because it says `frozenset(Capability)`."""
        super().__init_subclass__(**settings)
        claimed: frozenset[Capability] = getattr(cls, "capabilities", frozenset())
        if Capability.LEDGER_PARTITIONS in claimed and cls.use_partition is Driver.use_partition:
            cls.capabilities = claimed - {Capability.NULL_MATCH, Capability.LEDGER_PARTITIONS}

    @abstractmethod
    def __init__(self, connection: Connection) -> None:
        """Connect to the database."""

    @classmethod
    def attach(cls, client: object, connection: Connection | None = None) -> Self:
        """Return a driver on the caller's open connection. Of `connection`, only the schemas count.

        It works under a savepoint in the caller's transaction, or in a transaction of its own if the caller is in
        autocommit and has none open. It never commits the caller's transaction or closes the connection, and leaves
        its settings, adapters, row factory and temporary objects as they were.
        """
        raise cls._cannot("work on an open connection: give a URL")

    @classmethod
    def connection_to(cls, connection: Connection, database: str) -> Connection:
        """Return the connection to another database of the same server, for the same account."""
        return replace(connection, database=database, schema=None if cls.schemas_are_databases else connection.schema)

    @abstractmethod
    def close(self) -> None:
        """Close the connection. Never fails."""

    @abstractmethod
    def server(self) -> Server:
        """Ask the server what it is, which also shows that it answers."""

    @abstractmethod
    def begin(self, *, write: bool) -> None:
        """Start an attempt. With `write`, wait for other applies, but never make the application wait."""

    @abstractmethod
    def end(self) -> None:
        """Finish an attempt, dropping whatever was not committed, and every lock. Never fails."""

    def use_partition(self, name: str | None) -> None:
        """Turn to one partition of the ledger, or with None to the ordinary ledger. Needs `LEDGER_PARTITIONS`.

        Called between attempts, or between the reads of one that does not write. `read_ledger`, a commit's head and
        pages, and the lock of `begin` then concern that partition alone. The name may be any text: see `Partition`.
        Several connections may race to create the ledger's table.
        """
        if name is not None:
            raise self._cannot("keep a ledger for each tenant of one table")

    def list_partitions(self) -> list[str]:
        """Return the names of the ledger's partitions that have a head page. Called in an attempt."""
        return []

    def read_partitions(self, names: Sequence[str], sections: Sequence[str]) -> Iterable[tuple[str, Page]]:
        """As `read_ledger`, in each of these partitions, with its name. Called in an attempt that does not write.

        It may leave the driver turned to any of them.
        """
        for name in names:
            self.use_partition(name)
            yield from ((name, page) for page in self.read_ledger(sections))

    def use_schema(self, name: str | None) -> None:
        """Take this as the target's schema in later attempts. Needs `SCHEMAS`, and is called between attempts."""
        raise self._cannot("change to another schema")

    def list_schemas(self) -> list[str]:
        """Return the names of the users' schemas, never the server's own. Called between attempts."""
        raise self._cannot("list schemas")

    def list_databases(self) -> list[str]:
        """Return the names of the users' databases, never the server's own. Called between attempts."""
        raise self._cannot("list databases")

    def query(self, statement: str, *, seconds: float, most_rows: int) -> list[Values]:
        """Run one SQL statement of the user's, between attempts, and return at most `most_rows + 1` rows, as text.

        It must write nothing, whatever it says, and is stopped after `seconds`. Any failure is a `SeedSetError`.
        """
        raise self._cannot("run a SQL query")

    def query_named(self, statement: str, name: str, *, seconds: float, most_rows: int) -> list[Values]:
        """As `query`, but a driver may leave out the rows whose first value is not this text, if that is quicker."""
        return self.query(statement, seconds=seconds, most_rows=most_rows)

    def table_name(self, name: str, schema: str | None) -> TableName:
        """Return the canonical name of a table, which a spec can spell in several ways."""
        if schema is not None:
            raise SeedSetError(Reason.TARGET_UNSUPPORTED, f"{self.title} has no schemas: remove schema {schema!r}")
        return TableName(name)

    @abstractmethod
    def list_tables(self, schema: str | None) -> list[str]:
        """Return the names of the user's tables, without the ledger."""

    @abstractmethod
    def describe(self, wanted: Sequence[Wanted]) -> dict[TableName, Table]:
        """Return the columns, keys and links of each wanted table. One that does not exist is left out."""

    def with_sequence(self, table: Table, column: str, sequence: str) -> Table:
        """Return the description with this column `computed`: inserts fill it from a sequence that it does not own.

        Explicit ids move that sequence past them.
        """
        raise self._cannot("fill a column from a sequence")

    def unowned_sequence(self, table: Table, column: str) -> str | None:
        """Return the name of a sequence from which the application seems to fill a column that has no default."""
        return None

    def commits_atomically(self, tables: Sequence[Table]) -> bool:
        """Return whether a commit to these tables is made whole or not at all."""
        return Capability.ATOMIC in self.capabilities

    @abstractmethod
    def convert(self, table: Table, column: Column, values: Collection[str]) -> Mapping[str, str | Refused]:
        """Return the canonical text of each value, given in the normal form of its kind or as canonical text.

        A value may be given twice. One that is canonical already may be left out of the answer.
        """

    def migrated(self, column: Column, old_type: str, values: Collection[str]) -> Mapping[str, str]:
        """Return what a change of type made of stored values, where their text now converts to something else."""
        return {}

    def as_former_type(self, table: Table, column: Column, old_type: str, values: Collection[str]) -> Mapping[str, str]:
        """Return the canonical text that each value would have had while the column's `type` was `old_type`.

        Leave out the values that the type refuses, and all of them if the type is gone. This is for
        sensitive columns, whose last applied is a digest and cannot be converted.
        """
        return {}

    def moment(self, column: Column, now: datetime) -> str | None:
        """Return this time as a seed would spell it for the column, or None for ISO text or epoch seconds."""
        return None

    def fold(self, table: Table, column: Column, values: Sequence[str]) -> Sequence[Hashable]:
        """Return a token for each value of a column that is not `exact`. Within a call, equal tokens mean a match."""
        return values

    @abstractmethod
    def read(self, table: Table, columns: Names, match: Match | None = None) -> Iterable[Values]:
        """Stream the matched rows, or all, each once. The caller reads to the end before it asks anything else."""

    def read_where(self, table: Table, columns: Names, condition: str) -> Iterable[Values]:
        """As `read`, for the rows that meet a SQL condition of the user's. Called in an attempt that does not write.

        It must write nothing, whatever the condition says. Any failure is a `SeedSetError`.
        """
        raise self._cannot("pick rows by a SQL condition")

    def read_later(self, table: Table, columns: Names, match: Match) -> Callable[[], Iterable[Values]]:
        """Return a call that gives what `read` would. A driver may send the query ahead, with any other."""
        return lambda: self.read(table, columns, match)

    def digest_rows(self, table: Table, columns: Names, scopes: Match, most_rows: int) -> list[int | None]:
        """Return the `rows_digest` of the rows that each key of `scopes` matches. With no `by`, that is all of them.

        Where there are more than `most_rows`, stop early and give None, or the digest of more than that many.
        """
        raise self._cannot("digest rows")

    def digest_table(self, table: Table, columns: Names, most_rows: int, meanwhile: Callable[[], None]) -> int | None:
        """As `digest_rows`, of a whole table. A driver may call `meanwhile` while its server does the work."""
        return self.digest_rows(table, columns, ALL_ROWS, most_rows)[0]

    def export_warnings(self, name: TableName, table: Table | None) -> list[str]:
        """Return what the engine holds under this name that an export leaves out. `table` is None if there is none."""
        return []

    def count_pointers(self, link: Link, parent: Table, keys: Sequence[Key]) -> dict[Key, int]:
        """Count the rows that point at each of these parent keys through the link. Leave out keys with none."""
        raise SeedSetError(Reason.TARGET_UNSUPPORTED, f"{self.title} does not support references")

    @abstractmethod
    def read_ledger(self, sections: Sequence[str]) -> Iterable[Page]:
        """Stream the pages of these sections, in any order; none where there is no ledger. As with `read`."""

    def vet(self, steps: Sequence[Step]) -> None:  # noqa: B027
        """Refuse writes that are sure to fail, with `RejectedError` or `SeedSetError`. A plan calls this too."""

    def warnings(self, steps: Sequence[Step]) -> list[str]:
        """Return what the user should know before these steps and the ledger are written. Called after `vet`."""
        return []

    def vet_locks(
        self, steps: Sequence[Step], rows_checks: Sequence[RowsCheck], pointers_checks: Sequence[PointersCheck]
    ) -> list[str]:
        """Raise `SeedSetError` if this commit would stall the application, or return warnings. A plan calls it too."""
        return []

    @abstractmethod
    def commit(self, commit: Commit) -> None:
        """Check, write and record, or raise `StaleError`, `RejectedError`, `PartialError` or `SeedSetError`."""

    @classmethod
    def _cannot(cls, what: str) -> SeedSetError:
        return SeedSetError(Reason.TARGET_UNSUPPORTED, f"The {cls.title} driver cannot {what}")
