"""Keys match as the database matches them."""

import pytest

from tests.engine.database import lines, roles

NAMES = "SELECT code, name FROM roles"


@pytest.fixture
def caseless(empty):
    if empty.is_postgres:
        if not empty.value("SELECT count(*) FROM pg_collation WHERE collprovider = 'i'"):
            pytest.skip("this build of PostgreSQL has no ICU")
        empty.sql("CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
    empty.sql("CREATE TABLE roles (id ID, code text COLLATE nocase NOT NULL UNIQUE, name text COLLATE nocase)")
    return empty


def test_a_spelling_is_written_only_when_the_seed_changes_it(caseless):
    caseless.sql("INSERT INTO roles (code, name) VALUES ('ADMIN', 'A')")
    assert lines(caseless.apply(roles("code: admin, name: A"))) == {"adopt roles[admin]"}
    assert caseless.pairs(NAMES) == {"ADMIN": "A"}
    caseless.apply(roles("code: Admin, name: A", onRemove="Delete"))
    assert caseless.rows("SELECT id, code FROM roles") == [(1, "Admin")]
    caseless.sql("UPDATE roles SET code = 'aDMIN'")
    caseless.apply(roles("code: Admin, name: New", onRemove="Delete"))
    assert caseless.pairs(NAMES) == {"aDMIN": "New"}


def test_a_value_outside_the_key_compares_exactly(caseless):
    caseless.apply(roles("code: a, name: word"))
    assert lines(caseless.apply(roles("code: a, name: Word"))) == {"update roles[a].name"}


def test_two_seed_rows_with_one_key_name_both_lines(caseless):
    message = caseless.refusal("InvalidRows", roles("code: a", "code: b", "code: A"))
    assert "line 1" in message
    assert "line 3" in message


def test_a_reference_matches_as_its_key_does(caseless):
    caseless.sql("ALTER TABLE roles ADD COLUMN parent_id integer REFERENCES roles")
    caseless.apply(
        roles("code: Admin", "code: b, parent_id: ADMIN", columns={"parent_id": {"ref": {"table": "roles"}}})
    )
    assert caseless.value("SELECT p.code FROM roles r JOIN roles p ON p.id = r.parent_id") == "Admin"


@pytest.mark.parametrize(
    ("declared", "stored", "typed"),
    [
        ("integer", "7", "007"),
        ("numeric(6, 2)", "7", "7.0"),
        ("numeric", "7.50", "7.5"),
        ("date", "'2026-03-14'", "14 March 2026"),
        ("timestamp", "'2026-03-14T10:00:00'", "2026-03-14T12:00:00+02:00"),
        ("boolean", "true", "yes"),
    ],
)
def test_a_key_matches_by_its_type(empty, declared, stored, typed):
    empty.sql(f"CREATE TABLE roles (code {declared} PRIMARY KEY, name text); INSERT INTO roles VALUES ({stored}, 'A')")
    empty.apply(roles(f"code: {typed}, name: New"), take="Seed")
    assert empty.value("SELECT name FROM roles") == "New"
    empty.apply(roles(onRemove="Delete"))
    assert empty.rows(NAMES) == []


def test_padding_does_not_make_a_second_key(empty):
    empty.sql(f"CREATE TABLE roles (code {'char(4)' if empty.is_postgres else 'text COLLATE rtrim'} PRIMARY KEY)")
    empty.sql("INSERT INTO roles VALUES ('ab ')")
    assert lines(empty.apply(roles("code: ab"))) == {"adopt roles[ab]"}


@pytest.mark.parametrize("row", ["code: a, name: null", "code: a"])
def test_a_key_with_a_null_part_is_refused(db, row):
    assert "line 2" in db.refusal("InvalidRows", roles("code: b, name: B", row, key="code name"))


def test_two_table_rows_with_a_managed_key_are_refused(db):
    db.sql("INSERT INTO roles (code, name) VALUES ('a', 'Same'), ('b', 'Same')")
    assert "roles[Same]" in db.refusal("SchemaMismatch", roles("name: Same, code: a", key="name"))


def test_another_key_keeps_last_applied(db):
    rows = "code: a, name: A, note: old", "code: b, name: B, note: old"
    db.apply(roles(*rows))
    db.sql("UPDATE roles SET note = 'mine' WHERE code = 'b'")
    db.apply(roles("code: a, name: A, note: new", rows[1], key="name", onRemove="Delete"))
    assert db.rows("SELECT id, note FROM roles") == [(1, "new"), (2, "mine")]


def test_a_key_may_gain_a_column(empty):
    empty.sql("CREATE TABLE roles (id ID, code text, name text)")
    empty.apply(roles("code: a, name: A"))
    empty.sql("ALTER TABLE roles ADD COLUMN area text NOT NULL DEFAULT 'eu'")
    empty.apply(
        roles("code: a, area: eu, name: New", "code: a, area: us, name: US", key="area code", onRemove="Delete")
    )
    assert empty.rows("SELECT id, area, name FROM roles") == [(1, "eu", "New"), (2, "us", "US")]


def test_a_date_that_sqlite_holds_as_midnight_is_that_date(sqlite):
    sqlite.sql("CREATE TABLE roles (day date PRIMARY KEY, ends date)")
    sqlite.sql("INSERT INTO roles VALUES ('2026-03-14 00:00:00', '2026-03-15T00:00:00')")
    assert lines(sqlite.apply(roles("day: 2026-03-14, ends: 2026-03-15", key="day"))) == {"adopt roles[2026-03-14]"}


@pytest.mark.parametrize("order", [1, -1])
def test_keys_that_look_like_others_are_named_in_one_order_whatever_the_ledgers(db, order):
    db.apply(roles(*["code: a", "code: b"][::order]))
    [warning] = db.plan(roles("code: A", "code: B")).warnings
    assert "roles[A] looks like roles[a], roles[B] looks like roles[b]" in warning
