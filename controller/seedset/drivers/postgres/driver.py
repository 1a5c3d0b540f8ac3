"""The PostgreSQL driver.

An attempt is one transaction. An apply opens it with an advisory lock, which stops other applies and nobody else,
and locks the rows that it will write only once it has a plan.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Self, cast

from seedset.driver_api import (
    ALL_ROWS,
    Capability,
    Column,
    Commit,
    Connection,
    Delete,
    Insert,
    Key,
    LazyRows,
    Link,
    Match,
    Names,
    Page,
    Partition,
    PointersCheck,
    Purpose,
    Reason,
    RecentDescriptions,
    Refused,
    RejectedError,
    RowsCheck,
    SeedSetError,
    Server,
    StaleError,
    Step,
    Table,
    TableName,
    TransactionalDriver,
    Update,
    Values,
    Wanted,
    qualified,
    quote,
)
from seedset.drivers.postgres import digests, former_types, indexes, locks, sequences, user_queries
from seedset.drivers.postgres.attached import AttachedSession
from seedset.drivers.postgres.catalog import Catalog, PostgresColumn, PostgresTable
from seedset.drivers.postgres.fragments import assigning, column_of, matching, texts, unnested
from seedset.drivers.postgres.ledger import Ledger
from seedset.drivers.postgres.moves import refuse_cascading_moves
from seedset.drivers.postgres.reading import Reader, are_few
from seedset.drivers.postgres.session import LONGEST_NAME, Session, json_columns, json_list, set_local
from seedset.drivers.postgres.values import convert

COPY_FROM_ROWS = 100

_REPLANS_FROM_STEPS = 100
# FOR NO KEY UPDATE would let a child row in between the check and a delete, for the cascade to destroy.
_ROW_LOCKS = {Purpose.UPDATE: "FOR NO KEY UPDATE", Purpose.REMOVE: "FOR UPDATE"}
_TABLES = """
SELECT relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
WHERE nspname = $1 AND relkind IN ('r', 'p') AND NOT relispartition AND NOT starts_with(relname, '_seedset_') ORDER BY 1
"""
_SCHEMAS = """
SELECT nspname FROM pg_namespace n WHERE nspname !~ '^pg_' AND nspname <> 'information_schema' AND NOT EXISTS (
    SELECT FROM pg_depend WHERE classid = 'pg_namespace'::regclass AND objid = n.oid AND deptype = 'e')
ORDER BY 1
"""
_DATABASES = """
SELECT datname FROM pg_database WHERE datallowconn AND NOT datistemplate
    AND datname NOT IN ('postgres', 'rdsadmin', 'cloudsqladmin', 'azure_maintenance', 'azure_sys')
ORDER BY 1
"""


class Postgres(TransactionalDriver):
    """The driver for PostgreSQL 13 and later."""

    title = "PostgreSQL"
    capabilities = frozenset(Capability)
    digests_rows = True
    _joins_chains = True
    _most_scanned_rows = 3_000_000

    def __init__(self, connection: Connection) -> None:
        self._set_up(Session(connection), connection)

    @classmethod
    def attach(cls, client: object, connection: Connection | None = None) -> Self:
        driver = cls.__new__(cls)
        driver._set_up(AttachedSession(client), connection or Connection("postgresql"))
        return driver

    def _set_up(self, session: Session, connection: Connection) -> None:
        self._session, self._catalog = session, Catalog(session)
        self._reader = Reader(session, self._name)
        self._schema = connection.schema
        self._ledger_schema = connection.ledger_schema
        self._partition, self._described = Partition(), RecentDescriptions()
        self._ledger = Ledger(session, "", None, self._partition)
        self._explicit_ids = sequences.ExplicitIds(session, self._name)
        self._steps: Sequence[Step] = ()
        self._has_deferred_work = False

    def close(self) -> None:
        self._session.close()

    def server(self) -> Server:
        [(version,)] = self._session.rows("SHOW server_version")
        return Server(self.title, version.split()[0])

    def begin(self, *, write: bool) -> None:
        self._schema = self._schema or self._default_schema()
        self._home = _as_the_server_cuts(self._schema)
        ledger_schema = self._ledger_schema and _as_the_server_cuts(self._ledger_schema)
        if is_another_schema := self._ledger.home != self._home:
            self._ledger = Ledger(self._session, self._home, ledger_schema, self._partition)
        self._ledger.begin(write=write)
        self._catalog.begin(self._home if is_another_schema else None)
        self._ledger.look_for_table()
        if self._partition.name is not None:  # Each tenant of a column adds to the same tables.
            self._session.renew_plans()

    def end(self) -> None:
        self._steps = ()
        self._reader.end()
        self._session.roll_back()

    def use_partition(self, name: str | None) -> None:
        self._partition = Partition(name)
        self._ledger.use(self._partition)

    def list_partitions(self) -> list[str]:
        return self._ledger.partitions()

    def read_partitions(self, names: Sequence[str], sections: Sequence[str]) -> Iterable[tuple[str, Page]]:
        return self._ledger.read_partitions(names, sections)

    def use_schema(self, name: str | None) -> None:
        self._schema, self._described = name, RecentDescriptions()

    def list_schemas(self) -> list[str]:
        return [name for (name,) in self._ask(_SCHEMAS) if name != self._ledger_schema]

    def list_databases(self) -> list[str]:
        return [name for (name,) in self._ask(_DATABASES)]

    def query(self, statement: str, *, seconds: float, most_rows: int) -> list[Values]:
        return user_queries.query(self._session, statement, seconds, most_rows)

    def query_named(self, statement: str, name: str, *, seconds: float, most_rows: int) -> list[Values]:
        return self.query(user_queries.narrowed(self._session, statement, name), seconds=seconds, most_rows=most_rows)

    def table_name(self, name: str, schema: str | None) -> TableName:
        return TableName(name, None if schema == self._home else schema)

    def list_tables(self, schema: str | None) -> list[str]:
        return [name for (name,) in self._session.rows(_TABLES, schema or self._home)]

    def describe(self, wanted: Sequence[Wanted]) -> dict[TableName, Table]:
        is_shared = self._partition.name is not None and not self._session.writing
        return self._described.get(wanted, self._describe) if is_shared else self._describe(wanted)

    def with_sequence(self, table: Table, column: str, sequence: str) -> Table:
        return sequences.with_sequence(self._session, self._home, table, column, sequence)

    def unowned_sequence(self, table: Table, column: str) -> str | None:
        return sequences.unowned_sequence(self._session, table.name.schema or self._home, table, column)

    def convert(self, table: Table, column: Column, values: Collection[str]) -> Mapping[str, str | Refused]:
        return convert(self._session, cast("PostgresColumn", column), values)

    def migrated(self, column: Column, old_type: str, values: Collection[str]) -> Mapping[str, str]:
        return former_types.migrated(self._session, column, old_type, values)

    def as_former_type(self, table: Table, column: Column, old_type: str, values: Collection[str]) -> Mapping[str, str]:
        return former_types.as_former_type(self._session, column, old_type, values)

    def fold(self, table: Table, column: Column, values: Sequence[str]) -> Sequence[Hashable]:
        source, [value] = unnested(table, (column.name,))
        collation = cast("PostgresColumn", column).collation
        order = f"{value} COLLATE {collation}" if collation else value
        query = f"SELECT dense_rank() OVER (ORDER BY {order}) FROM {source} ORDER BY place"
        return self._session.rows(query, json_list(values))

    def read(self, table: Table, columns: Names, match: Match | None = None) -> Iterable[Values]:
        return self._reader.scan(table, columns) if match is None else self.read_later(table, columns, match)()

    def read_later(self, table: Table, columns: Names, match: Match) -> Callable[[], Iterable[Values]]:
        return self._reader.read_later(table, columns, match, is_shared=self._partition.name is not None)

    def read_where(self, table: Table, columns: Names, condition: str) -> Iterable[Values]:
        # No alias, since the condition may spell a column as `roles.code`.
        values = ", ".join(f"{column}::text" for column in qualified(quote(table.name.name), columns))
        select = f"SELECT {values} FROM {self._name(table.name)}"
        return user_queries.rows_where(self._session, select, condition, str(table.name))

    def digest_rows(self, table: Table, columns: Names, scopes: Match, most_rows: int) -> list[int | None]:
        name = self._name(table.name)
        if most_rows >= digests.PARALLEL_FROM_ROWS and not (scopes.by or scopes.nulls):
            return [digests.in_parallel(self._session, table, name, columns, most_rows + 1)]
        return digests.of_scopes(self._session, table, name, columns, scopes, most_rows + 1)

    def digest_table(self, table: Table, columns: Names, most_rows: int, meanwhile: Callable[[], None]) -> int | None:
        name = self._name(table.name)
        with self._session.while_waiting(meanwhile):  # That takes as long, so one process of the server will do.
            return digests.of_scopes(self._session, table, name, columns, ALL_ROWS, most_rows + 1)[0]

    def count_pointers(self, link: Link, parent: Table, keys: Sequence[Key]) -> dict[Key, int]:
        pointed, pointing = qualified("t", link.parent_columns), qualified("c", link.columns)
        ends = self._name(link.parent), self._name(link.child)
        suffix = "" if indexes.ends_compare(self._session, link, *ends) else "::text"
        joined = " AND ".join(f"{p}{suffix} = {c}{suffix}" for p, c in zip(pointed, pointing, strict=True))
        condition, bound = matching(parent, Match(link.parent_columns, keys))
        with self._session.seeing_all_rows():
            rows = self._session.rows(
                f"SELECT {texts(parent, link.parent_columns)}, count(*) FROM {ends[0]} t JOIN {ends[1]} c ON {joined}"
                f" WHERE {condition} GROUP BY {', '.join(pointed)}",
                *bound,
                on=ends,
            )
        return {row[:-1]: row[-1] for row in rows}

    def read_ledger(self, sections: Sequence[str]) -> Iterable[Page]:
        return self._ledger.read(sections)

    def vet(self, steps: Sequence[Step]) -> None:
        for step in (step for step in steps if isinstance(step, Update)):
            if fixed := [name for name in step.columns if column_of(step.table, name).always_identity]:
                cause = f"{fixed[0]} is GENERATED ALWAYS AS IDENTITY, so it cannot change once the row is inserted"
                raise RejectedError(step.table.name, None, cause, ticket=step.tickets[0])
            if cast("PostgresTable", step.table).is_partitioned:
                refuse_cascading_moves(self._session, self._name(step.table.name), step)

    def warnings(self, steps: Sequence[Step]) -> list[str]:
        return self._ledger.warnings()

    def commit(self, commit: Commit) -> None:
        try:
            super().commit(commit)
        except BaseException:
            self._described.clear()
            raise

    def _describe(self, wanted: Sequence[Wanted]) -> dict[TableName, Table]:
        return self._catalog.describe(self._home, [table.name for table in wanted])

    def _ask(self, query: str) -> list[tuple[str]]:
        """Run a query of ours between attempts."""
        try:
            self._session.begin(write=False)
            return self._session.rows(query)
        finally:
            self._session.roll_back()

    def _default_schema(self) -> str:
        [(schema,)] = self._ask("SELECT current_schema()")
        if schema is None:
            raise SeedSetError(Reason.SCHEMA_MISMATCH, "The database has no schema on the account's search_path")
        return schema

    def _name(self, table: TableName) -> str:
        return f"{quote(table.schema or self._home)}.{quote(table.name)}"

    def _start_writing(self, commit: Commit) -> None:
        self._session.writing = True
        self._steps, self._explicit_ids = commit.steps, sequences.ExplicitIds(self._session, self._name)
        self._ledger.create()
        self._session.queue(self._writing_settings(commit))
        self._has_deferred_work = commit.defers or any(step.table.rewrites for step in commit.steps)
        if commit.defers:
            self._session.defer_constraints([self._name(step.table.name) for step in commit.steps])

    def _check_rows(self, check: RowsCheck) -> None:
        """Queue the check, to go out with the first write. If it fails, that write is undone with the transaction.

        A trigger could do what no rollback undoes, so with one the check is made at once.
        """
        table, lock = cast("PostgresTable", check.table), _ROW_LOCKS.get(check.purpose, "")
        is_plain = not (table.hides_rows or table.has_heirs or any(step.table.rewrites for step in self._steps))
        if is_plain and check.purpose is not Purpose.INSERT and are_few(table, check.match):
            self._reader.queue_check(check, lock)
        else:
            super()._check_rows(check)

    def _while_waiting(self, work: Callable[[], object]) -> AbstractContextManager[object]:
        return self._session.while_waiting(work)

    def _lock_and_read(self, check: RowsCheck) -> Iterable[Values]:
        table, lock = cast("PostgresTable", check.table), _ROW_LOCKS.get(check.purpose, "")
        if check.purpose is Purpose.INSERT:  # No constraint would stop a second row with the key, so keep writers out.
            name = self._name(table.name)
            self._session.run(f"LOCK TABLE {name} IN EXCLUSIVE MODE", on=[name])
        if not (lock and (table.hides_rows or table.has_heirs)):
            return self._reader.look_up(table, check.columns, check.match, lock)
        # Lock first, then read: a policy for updates hides rows from the lock, and a wait hides an heir's columns.
        by = check.match.by
        locked = set(self._reader.look_up(table, by, check.match, lock))
        found = list(self._reader.look_up(table, by + check.columns, check.match))
        if table.hides_rows and (skipped := [row[: len(by)] for row in found if row[: len(by)] not in locked]):
            cause = "row-level security lets this account read the row, but no UPDATE policy lets it lock or change it"
            raise RejectedError(table.name, None, cause, ticket=self._ticket_of(table, skipped[0]))
        return [row[len(by) :] for row in found]

    def _ticket_of(self, table: Table, identity: Values) -> int | None:
        writes = (step for step in self._steps if step.table.name == table.name and not isinstance(step, Insert))
        return next((s.tickets[s.identities.index(identity)] for s in writes if identity in s.identities), None)

    def _savepoint(self) -> AbstractContextManager[object]:
        return self._session.savepoint()

    def _insert(self, step: Insert, rows: Sequence[Values]) -> tuple[int, Sequence[Values]]:
        table, name = cast("PostgresTable", step.table), self._name(step.table.name)
        left_out = [column_of(table, each) for each in table.columns if each not in step.columns]
        self._explicit_ids.move(column.sequence for column in left_out if column.sequence)
        self._explicit_ids.note(step, rows)
        drawn = {
            c.name: f"nextval({self._session.literal(self._name(c.sequence))})"
            for c in left_out
            if c.calls_sequence and c.sequence
        }
        columns = ", ".join(map(quote, (*step.columns, *drawn)))
        if len(rows) >= COPY_FROM_ROWS and table.takes_copy and not (step.returning or drawn):
            if isinstance(rows, LazyRows) and (blocks := rows.json_blocks()):
                return self._session.copy_json(name, columns, blocks), ()
            return self._session.copy(name, columns, rows), ()
        source, typed = unnested(table, step.columns)
        overriding = "OVERRIDING SYSTEM VALUE" * any(column_of(table, each).always_identity for each in step.columns)
        values = ", ".join([*typed, *drawn.values()])
        statement = f"INSERT INTO {name} AS t ({columns}) {overriding} SELECT {values} FROM {source} ORDER BY place"
        bound = json_columns(rows, len(typed))
        if not step.returning:
            return self._session.run(statement, *bound, on=[name]), ()
        returned = self._session.rows(f"{statement} RETURNING {texts(table, step.returning)}", *bound, on=[name])
        return len(returned), returned

    def _update(self, step: Update, identities: Sequence[Values], rows: Sequence[Values]) -> int:
        name = self._name(step.table.name)
        if cast("PostgresTable", step.table).is_partitioned:  # The caller puts the right ticket in a refusal.
            resolved = replace(step, tickets=range(len(rows)), identities=identities, rows=rows)
            refuse_cascading_moves(self._session, name, resolved)
        self._explicit_ids.note(step, rows)
        return self._session.run(
            f"UPDATE {name} t {assigning(step.table, step.columns, step.by)}",
            *json_columns(rows, len(step.columns)),
            *json_columns(identities, len(step.by)),
            on=[name],
        )

    def _delete(self, step: Delete, identities: Sequence[Values]) -> int:
        name = self._name(step.table.name)
        condition, bound = matching(step.table, Match(step.by, cast("Sequence[Key]", identities)))
        return self._session.run(f"DELETE FROM {name} t WHERE {condition}", *bound, on=[name])

    def _finish_steps(self) -> None:
        if self._has_deferred_work:  # Any other deferred check changes nothing, and can wait for COMMIT.
            self._session.check_constraints()
        self._explicit_ids.move()

    def _write_ledger(self, pages: Iterable[Page]) -> None:
        self._ledger.write(pages)

    def _commit_transaction(self) -> None:
        self._session.commit()

    def _writing_settings(self, commit: Commit) -> str:
        """Return the statement that bounds the commit's waits."""
        if self._lock_timeouts and not self._session.may_still_be_locked_out():
            self._lock_timeouts = 0
        settings = {"lock_timeout": f"{self._lock_wait() * 1000:.0f}ms", "idle_in_transaction_session_timeout": "60s"}
        if len(commit.steps) >= _REPLANS_FROM_STEPS:  # Or a foreign key's check would scan as when the table was small.
            settings["plan_cache_mode"] = "force_custom_plan"
        return set_local(settings)

    def _is_lock_timeout(self, error: StaleError) -> bool:
        return isinstance(error, locks.LockedError)

    def _stops_other_writers(
        self, steps: Sequence[Step], rows_checks: Sequence[RowsCheck], pointers_checks: Sequence[PointersCheck]
    ) -> bool:
        return self._reserves_keys(steps, rows_checks)

    def _usable_indexes(self, table: TableName, columns: Names) -> Sequence[Names]:
        return indexes.usable_indexes(self._session, self._name(table), columns)

    def _is_larger(self, table: TableName, rows: int) -> bool:
        return self._reader.is_larger(table, rows)

    def _matches_more(self, table: Table, match: Match, rows: int) -> bool:
        return self._reader.matches_more(table, match, rows)


def _as_the_server_cuts(schema: str) -> str:
    """Return a schema's name as the server stores it."""
    if "\0" in schema:
        raise SeedSetError(Reason.SCHEMA_MISMATCH, f"The database has no schema {schema!r}")
    return schema.encode(errors="replace")[:LONGEST_NAME].decode(errors="ignore")
