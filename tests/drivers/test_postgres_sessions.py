"""One PostgreSQL connection for many tenants, SQL that users wrote, and a connection that is the caller's."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from threading import Barrier
from urllib.parse import urlsplit

import psycopg
import pytest
from psycopg.rows import dict_row
from psycopg.types.string import ByteaLoader

from seedset.conformance.checks.common import commit_of
from seedset.driver_api import HEAD, Connection, Match, Page, SeedSetError, TableName, Wanted, rows_digest
from seedset.drivers.postgres import digests, ledger
from seedset.drivers.postgres.driver import Postgres
from seedset.drivers.postgres.session import Session
from seedset.engine.attempts import in_attempt
from seedset.engine.run import run
from tests.engine.database import roles
from tests.engine.fixtures import chance, postgres, shared_database  # noqa: F401

SETTINGS = "SELECT name, setting FROM pg_settings"


@pytest.fixture
def db(postgres):  # noqa: F811
    postgres.sql(
        "CREATE TABLE roles (id ID, code text UNIQUE, slot integer NOT NULL UNIQUE DEFERRABLE CHECK (slot < 9))"
    )
    return postgres


@pytest.fixture
def driver(db):
    with closing(Postgres(Connection.parse(db.url))) as opened:
        yield opened


@pytest.fixture
def client(db):
    with closing(psycopg.connect(db.url)) as opened:
        yield opened


def attached(db, client, *rows, write=True):
    return run(db.request(roles(*rows)), write=write, connect=lambda _: closing(Postgres.attach(client)))


@pytest.mark.parametrize(
    ("statement", "reason", "words"),
    [
        ("DELETE FROM roles", "InvalidSpec", "one SELECT that only reads"),
        ("SELECT 1; COMMIT; DELETE FROM roles", "InvalidSpec", "multiple commands"),
        ("WITH gone AS (DELETE FROM roles RETURNING code) SELECT * FROM gone", "InvalidSpec", "data-modifying"),
        ("SELECT nextval('roles_id_seq')", "InvalidSpec", "read-only"),
        ("SELECT wipe()", "InvalidSpec", "read-only"),
        ("SELECT * INTO copied FROM roles", "InvalidSpec", "INTO"),
        ("SELECT 1\0", "InvalidSpec", "NUL"),
        ("SELECT * FROM orgs", "SchemaMismatch", "orgs"),
        ("SELECT pg_sleep(9)", "SourceUnavailable", "0.2 s"),
        ("SELECT pg_terminate_backend(pg_backend_pid())", "TargetUnavailable", "terminating"),
    ],
)
def test_a_query_that_does_not_just_read_is_refused(db, driver, statement, reason, words):
    db.sql(
        "INSERT INTO roles (slot) VALUES (1); CREATE FUNCTION wipe() RETURNS void LANGUAGE sql AS 'DELETE FROM roles'"
    )
    before = db.dump()
    with pytest.raises(SeedSetError, match=words) as caught:
        driver.query(statement, seconds=0.2, most_rows=5)
    assert caught.value.reason == reason
    assert db.dump() == before


def test_a_query_is_read_no_further_than_asked(driver):
    started = time.monotonic()
    found = driver.query("SELECT generate_series(1, 1e12), NULL, '%é';", seconds=9, most_rows=1)
    assert found == [("1", None, "%é"), ("2", None, "%é")]
    assert time.monotonic() - started < 5


@pytest.mark.parametrize(("end", "count"), [(";\n", 1), (" -- all", 1), ("; -- all", 2)])
def test_a_query_for_one_name(driver, end, count):
    found = driver.query_named(f"VALUES ('o''n\\e', 1), ('two', 2){end}", "o'n\\e", seconds=9, most_rows=9)
    assert found == [("o'n\\e", "1"), ("two", "2")][:count]


def test_a_condition_picks_rows_and_cannot_write(db, driver):
    db.sql("INSERT INTO roles (code, slot) VALUES ('a', 1), ('b', 2)")
    with in_attempt(driver, write=False):
        [table] = driver.describe([Wanted(TableName("roles"))]).values()
        for condition in ("roles.slot > 1 -- the rest", "code LIKE 'b%'"):
            assert list(driver.read_where(table, ("code", "slot"), condition)) == [("b", "2")]
        with pytest.raises(SeedSetError, match="condition on roles"):
            list(driver.read_where(table, ("code",), "true); COMMIT; DELETE FROM roles WHERE (true"))
    assert db.value("SELECT count(*) FROM roles") == 2


def test_schemas_and_databases_are_listed_without_the_servers_own(db, driver):
    db.sql("CREATE SCHEMA other; CREATE TEMPORARY TABLE scratch (); DROP TABLE scratch")
    assert driver.list_schemas() == ["other", "public"]
    assert urlsplit(db.url).path[1:] in driver.list_databases()
    assert not {"postgres", "template0", "template1"} & set(driver.list_databases())


@pytest.mark.parametrize("name", ["none", "it's \\", "public\0"])
def test_a_schema_that_is_missing_costs_only_its_own_attempt(db, driver, name):
    request = db.request(roles("code: a, slot: 1"))
    driver.use_schema(name)
    assert repr(name) in run(request, write=True, connect=lambda _: nullcontext(driver)).error.message
    driver.use_schema(None)
    assert run(request, write=True, connect=lambda _: nullcontext(driver)).outcome == "Applied"


def test_partitions_race_to_create_the_ledger(db, driver):
    names, begun = list("abcd"), Barrier(4)

    def write(name):
        with closing(Postgres(Connection.parse(db.url))) as own:
            own.use_partition(name)
            with in_attempt(own, write=True):
                begun.wait(20)
                own.commit(commit_of())

    with ThreadPoolExecutor(len(names)) as pool:
        list(pool.map(write, names))
    with in_attempt(driver, write=False):
        assert driver.list_partitions() == names
    db.sql("UPDATE _seedset_ledger SET body = '{' WHERE section LIKE 'partition/%'")
    with in_attempt(driver, write=False), pytest.raises(SeedSetError, match="damaged"):
        driver.list_partitions()


def test_the_callers_transaction_decides_and_its_connection_stays_as_it_was(db, client):
    client.execute("SET TimeZone = 'Asia/Tokyo'; SET LOCAL lock_timeout = '7s'")
    settings = client.execute(SETTINGS).fetchall()
    client.row_factory, client.prepare_threshold = dict_row, 0
    client.adapters.register_loader("text", ByteaLoader)
    assert attached(db, client, "code: a, slot: 1", write=False).outcome == "Pending"
    assert attached(db, client, "code: a, slot: 1").outcome == "Applied"
    assert attached(db, client, "code: a, slot: 1").outcome == "InSync"
    assert client.row_factory is dict_row
    assert [tuple(row.values()) for row in client.execute(SETTINGS)] == [(n.encode(), s.encode()) for n, s in settings]
    assert db.rows("SELECT * FROM roles") == []
    client.rollback()
    assert list(db.dump()) == ["roles"]


def test_a_refused_write_leaves_the_callers_work(db, client):
    client.execute("INSERT INTO roles (code, slot) VALUES ('mine', 0)")
    assert attached(db, client, "code: a, slot: 1", "code: b, slot: 99").error.reason == "WriteRejected"
    client.commit()
    assert db.rows("SELECT code FROM roles") == [("mine",)]


def test_constraints_keep_their_timing(db, client):
    db.sql("CREATE TABLE users (role_id integer REFERENCES roles DEFERRABLE INITIALLY DEFERRED)")
    db.apply(roles("code: a, slot: 1", "code: b, slot: 2"))
    client.execute("INSERT INTO users VALUES (77)")
    assert attached(db, client, "code: a, slot: 2", "code: b, slot: 1").outcome == "Applied"
    client.execute("INSERT INTO users VALUES (78)")
    with pytest.raises(psycopg.errors.UniqueViolation):
        client.execute("UPDATE roles SET slot = 1")


def test_in_autocommit_it_makes_its_own_transaction(db, client):
    client.autocommit = True
    db.apply(roles("code: a, slot: 1", "code: b, slot: 2"))
    assert attached(db, client, "code: a, slot: 2", "code: b, slot: 1").outcome == "Applied"
    assert client.info.transaction_status is psycopg.pq.TransactionStatus.IDLE
    assert db.pairs("SELECT code, slot FROM roles") == {"a": 2, "b": 1}


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "repeatable read"),
        ("SET client_encoding = LATIN1", "client_encoding"),
        ("SELECT 1 / 0", "rolled back first"),
    ],
)
def test_a_connection_that_cannot_serve_is_refused(db, client, statement, words):
    with pytest.raises(psycopg.DataError) if "/" in statement else nullcontext():
        client.execute(statement)
    assert words in attached(db, client, "code: a, slot: 1").error.message
    client.close()
    assert "closed" in attached(db, client, "code: a, slot: 1").error.message
    assert "not a psycopg 3" in attached(db, object(), "code: a, slot: 1").error.message


def test_a_connection_that_is_used_again_sees_each_migration(db, driver):
    for number in range(9):
        db.sql(f"ALTER TABLE roles ADD c{number} integer DEFAULT {number}")
        with in_attempt(driver, write=False):
            [table] = driver.describe([Wanted(TableName("roles"))]).values()
        assert table.columns[f"c{number}"].default == str(number)
    describing = "SELECT name FROM pg_prepared_statements WHERE statement LIKE '%pg_attribute%'"
    assert len(driver.query(describing, seconds=9, most_rows=9)) == 1


def test_the_rows_after_a_stream_come_whole(db, driver):
    session = driver._session
    with in_attempt(driver, write=False):
        assert len(list(session.stream("SELECT generate_series(1, 1200)"))) == 1200
        assert len(session.rows("SELECT generate_series(1, 1200)")) == 1200


def test_a_prepared_statement_does_not_go_on_scanning_a_table_that_has_grown(db, driver):
    db.sql("CREATE TABLE t (n integer PRIMARY KEY) WITH (autovacuum_enabled = off)")
    db.sql("INSERT INTO t VALUES (0); ANALYZE t")  # Version 13 takes an empty table for one of ten pages.
    session, scans = driver._session, []
    driver.use_partition("org_id=1")
    for number in range(40):
        db.sql("INSERT INTO t SELECT generate_series(1, 50000)" if number == 20 else "SELECT 1")
        with in_attempt(driver, write=False):
            counted = "SELECT pg_stat_get_xact_numscans('t'::regclass)"
            [(before,)] = session.rows(counted)
            session.rows("SELECT FROM t WHERE n = $1", str(number))
            scans.append(session.rows(counted)[0][0] - before)
    assert (scans[21], scans[-1]) == (1, 0)


def test_work_is_done_while_the_server_is_busy_and_its_error_comes_after_the_answer(db):
    calls = []

    def work():
        calls.append(None)
        return 1 / (3 - len(calls))

    with closing(Session(Connection.parse(db.url))) as session:
        with pytest.raises(ZeroDivisionError), session.while_waiting(work):
            calls += session.rows("SELECT 7 FROM pg_sleep(0.2)")
        assert calls == [None, None, None, (7,)]
        assert session.rows("SELECT 8") == [(8,)]


def test_a_statement_behind_a_half_read_stream_fails_rather_than_hangs(db):
    with closing(Session(Connection.parse(db.url))) as session:
        next(session.stream("SELECT generate_series(1, 2000)"))
        with pytest.raises(AssertionError, match="half read"):
            session.rows("SELECT 1")
        session.roll_back()


def test_a_digest_in_parallel_is_the_same_and_leaves_the_callers_setting(db, client, monkeypatch):
    monkeypatch.setattr(digests, "PARALLEL_FROM_ROWS", 0)
    client.execute("SET parallel_setup_cost = 7")
    driver, name = Postgres.attach(client), TableName("roles")
    for code in "abc":
        with in_attempt(driver, write=False):
            table = driver.describe([Wanted(name)])[name]
            expected = rows_digest(db.rows("SELECT code FROM roles"))
            assert driver.digest_rows(table, ("code",), Match((), [()]), 2) == [expected]
        db.sql(f"INSERT INTO roles (code, slot) VALUES ('{code}', {ord(code) - 97})")
    with in_attempt(driver, write=False):
        assert driver.digest_rows(table, ("code",), Match((), [()]), 2) == [None]
    assert client.execute("SHOW parallel_setup_cost").fetchall() == [("7",)]


def test_a_commit_that_is_sent_behind_a_failing_statement_commits_nothing(db):
    with closing(Session(Connection.parse(db.url))) as session:
        session.begin(write=True)
        session.queue("INSERT INTO roles (code, slot) VALUES ('a', 1)")
        session.queue("SELECT FROM missing")
        with pytest.raises(SeedSetError, match="missing"):
            session.commit()
        assert session.rows("SELECT count(*) FROM roles") == [(0,)]


@pytest.mark.parametrize("characters", [1, 200_000, ledger.CHARACTERS_WRITTEN_AT_ONCE])
@pytest.mark.parametrize("longest", [3, 3000])
def test_pages_are_written_in_their_order_however_they_are_batched(driver, chance, characters, longest, monkeypatch):  # noqa: F811
    monkeypatch.setattr(ledger, "CHARACTERS_WRITTEN_AT_ONCE", characters)
    standing = {}
    for head in (None, "first"):
        pages = [Page(HEAD, 0, "first")]
        for number in range(1000):
            body = chance.choice([None, str(number) * chance.randrange(1, longest)])
            pages.append(Page(chance.choice("ab"), chance.randrange(300), body))
        pages.insert(500, Page("a", None, None))
        for section, number, body in pages[1:]:
            standing = {at: each for at, each in standing.items() if number is not None or at[0] != section}
            standing[section, number] = body
        with in_attempt(driver, write=True):
            driver.commit(commit_of(pages=pages, head=head))
        with in_attempt(driver, write=False):
            assert sorted(driver.read_ledger(["a", "b"])) == sorted(
                (*at, body) for at, body in standing.items() if body
            )
