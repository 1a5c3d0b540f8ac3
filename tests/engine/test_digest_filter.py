"""The digest filter answers for a run in which nothing has changed, and lets everything else through to the merge."""

import json
from collections import Counter
from contextlib import nullcontext
from dataclasses import replace
from importlib.metadata import version
from unittest.mock import patch

import pytest

from seedset.api.run import Fence
from seedset.api.spec import SeedSetSpec
from seedset.drivers.sqlite import pieces
from seedset.engine import sources
from seedset.util.release import RELEASE
from tests.engine.database import lines, merges, roles, table
from tests.engine.tenants.hosts import GRANTS

A, B = "code: a, name: A", "code: b, name: B"
LINKED = (roles(A, B), table("grants", "role_id: a, act: read", **GRANTS))


@pytest.fixture
def linked(db):
    db.sql("CREATE TABLE grants (id ID, role_id integer REFERENCES roles (id), act text, UNIQUE (role_id, act))")
    db.apply(*LINKED)
    return db


def test_a_run_with_nothing_changed_makes_no_merge(linked):
    assert merges(linked.request(*LINKED)) == merges(linked.request(*LINKED), write=True) == 0
    assert merges(replace(linked.request(*LINKED), known_run=0)) == 0


@pytest.mark.parametrize(
    ("old", "new"), [('"tables":[{', '"tables":[],"was":[{'), ('"columns":["code"', '"columns":["x"')]
)
def test_a_damaged_record_of_digests_only_costs_a_merge(linked, old, new):
    [(body,)] = linked.rows("SELECT body FROM _seedset_ledger WHERE body LIKE '%inSync%'")
    start, record = body.split('"inSync"')
    assert old in record
    damaged = f'{start}"inSync"{record.replace(old, new, 1)}'
    linked.sql(f"UPDATE _seedset_ledger SET body = '{damaged}' WHERE body LIKE '%inSync%'")
    assert merges(linked.request(*LINKED)) == 1


def test_with_a_rollback_journal_a_table_is_digested_in_short_reads(sqlite):
    sqlite.sql("PRAGMA journal_mode = DELETE; CREATE TABLE roles (code text UNIQUE, name text)")
    seed = roles(*(f"code: c{n}, name: N" for n in range(1200)))
    sqlite.apply(seed)
    with patch.object(pieces, "from_a_copy", side_effect=AssertionError("one long read")):
        assert sqlite.run(seed).outcome == "InSync"
    assert merges(sqlite.request(seed)) == 0
    sqlite.sql("UPDATE roles SET code = NULL WHERE code = 'c7'")
    assert merges(sqlite.request(seed)) == 1


def test_nor_does_one_after_a_later_release(linked):
    grants = table("grants", "role_id: c, act: read", onRemove="Delete", **GRANTS)
    later = (roles(A, "code: c, name: C", onRemove="Delete"), grants)
    linked.apply(*later, version="2")
    assert merges(linked.request(*later, version="2")) == 0


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE roles SET name = 'Mine' WHERE code = 'a'",
        "UPDATE roles SET name = NULL WHERE code = 'a'",
        "UPDATE roles SET name = CASE code WHEN 'a' THEN 'B' ELSE 'A' END",
        "UPDATE roles SET id = 9 WHERE code = 'b'",
        "UPDATE grants SET role_id = (SELECT id FROM roles WHERE code = 'b')",
        "DELETE FROM grants",
        "INSERT INTO roles (code) VALUES ('app')",
        "ALTER TABLE roles DROP COLUMN name",
        "ALTER TABLE roles ADD COLUMN more text",
        "DROP TABLE grants",
        "DELETE FROM _seedset_ledger WHERE section LIKE 'rows:%roles%'",
        "DELETE FROM _seedset_ledger WHERE section = 'head'",
        """UPDATE _seedset_ledger SET body = replace(body, '"A"', '"Z"')""",
    ],
)
def test_a_change_in_the_database_gets_through(linked, change):
    linked.sql(change)
    assert merges(linked.request(*LINKED)) == (0 if "'head'" in change else 1)


@pytest.mark.parametrize(("setting", "expected"), [("Warn", 0), ("Follow", 1)])
def test_a_renumbering_gets_through_only_where_ids_are_followed(db, setting, expected):
    db.apply(roles(A, B, onLocalRename=setting))
    db.sql("UPDATE roles SET id = 9 WHERE code = 'a'; UPDATE roles SET id = 1 WHERE code = 'b'")
    assert merges(db.request(roles(A, B, onLocalRename=setting))) == expected


def test_a_changed_type_gets_through_though_the_stored_text_is_the_same(postgres):
    postgres.sql("CREATE TABLE t (code text PRIMARY KEY, amount numeric(5, 0))")
    postgres.apply(table("t", "code: a, amount: 1.0"))
    postgres.sql("ALTER TABLE t ALTER amount TYPE text")
    assert merges(postgres.request(table("t", "code: a, amount: 1.0"))) == 1
    assert lines(postgres.apply(table("t", "code: a, amount: 1.0"))) == {"update t[a].amount"}


@pytest.mark.parametrize(
    ("seed", "spec"),
    [
        (roles(A, "code: b, name: New"), {}),
        (roles(A, B, columns={"name": {"sensitive": True}}), {}),
        (roles(A, B, columns={"note": {"default": "x"}}), {}),
        (roles(A, B, key="code name"), {}),
        (roles(A, B), {"version": "1"}),
    ],
)
def test_a_changed_row_or_setting_gets_through(db, seed, spec):
    db.apply(roles(A, B))
    assert merges(db.request(seed, **spec)) == 1
    assert db.plan(seed, **spec).outcome == "Pending"


def test_a_changed_source_outside_the_spec_gets_through(db):
    seed = {"name": "roles", "key": ["code"], "rowsFrom": [{"configMapKeyRef": {"name": "rows", "key": "a.csv"}}]}
    db.apply(seed, secrets={"a.csv": "code,name\na,A\n"})
    assert merges(db.request(seed, secrets={"a.csv": "code,name\na,A\n"})) == 0
    assert merges(db.request(seed, secrets={"a.csv": "code,name\na,B\n"})) == 1


def test_decisions_and_schedules_do_not_turn_it_off(linked):
    assert merges(linked.request(*LINKED, take="Seed", interval="5m", approval="Always")) == 0
    assert set(SeedSetSpec.model_fields) >= sources.NOT_OF_THE_SEED


def test_another_release_of_seedset_gets_through(linked):
    assert version("seedset") == RELEASE
    with patch.object(sources, "RELEASE", "99.0"):
        assert merges(linked.request(*LINKED)) == 1


def test_it_answers_again_once_an_edit_is_undone(linked):
    linked.sql("UPDATE roles SET name = 'Mine' WHERE code = 'a'; UPDATE roles SET name = 'A' WHERE code = 'a'")
    assert merges(linked.request(*LINKED)) == 0


def test_an_edit_that_races_with_the_commit_is_not_taken_into_the_digest(postgres):
    postgres.sql("CREATE TABLE roles (id ID, code text NOT NULL UNIQUE, name text)")
    postgres.apply(roles(A, B))

    def edit():
        postgres.sql("UPDATE roles SET name = 'Mine' WHERE code = 'b'")
        return nullcontext()

    postgres.run_around_commits(edit, roles("code: a, name: New", B))
    assert lines(postgres.plan(roles("code: a, name: New", B))) == {"keepEdit roles[b].name"}


def test_a_name_outside_the_seed_is_always_looked_up(linked):
    linked.sql("DROP TABLE _seedset_ledger")
    grants = table("grants", "role_id: a, act: read", key="role_id act")
    grants["columns"] = {"role_id": {"ref": {"table": "roles", "by": ["code"]}}}
    linked.apply(grants)
    linked.sql("UPDATE roles SET code = 'z' WHERE code = 'a'")
    assert merges(linked.request(grants)) == 1


def test_a_warning_about_the_source_is_given_on_every_run(postgres):
    postgres.sql("CREATE TABLE t (code text PRIMARY KEY, amount numeric(5, 1))")
    postgres.apply(table("t", "code: a, amount: 1.25"))
    assert "rounds" in postgres.plan(table("t", "code: a, amount: 1.25")).warnings[0]


def test_a_fence_is_still_claimed_and_still_stops_a_replaced_pod(db):
    db.apply(roles(A), fence=Fence("uid", 1, 1.0))
    assert db.run(roles(A), fence=Fence("uid", 3, 3.0, claim=True)).outcome == "InSync"
    assert db.run(roles(A), fence=Fence("uid", 2, 2.0)).error.reason == "JobFailed"
    assert merges(db.request(roles(A), fence=Fence("uid", 4, 4.0))) == 0


def test_a_sensitive_value_is_behind_scrypt_in_every_digest(db):
    seed = roles("code: a, name: hunter2", columns={"name": {"sensitive": True}})
    db.apply(seed)
    assert merges(db.request(seed)) == 0
    [(body,)] = db.rows("SELECT body FROM _seedset_ledger WHERE section = 'owners'")
    db.sql("DROP TABLE _seedset_ledger")
    with patch.object(sources, "stretch", lambda data, salt: "the same for any guess"):
        db.apply(seed)
        [(other,)] = db.rows("SELECT body FROM _seedset_ledger WHERE section = 'owners'")
        assert sources.Sources(db.request(seed)).key == b"the same for any guess"
    records = [json.loads(each)["inSync"] for each in (body, other)]
    assert records[0]["seed"] != records[1]["seed"]


def test_a_large_seed_is_not_even_parsed(db):
    seed = roles(*(f"code: c{n}, name: {'x' * 1000}" for n in range(300)))
    seed["rowsFrom"], text = [{"configMapKeyRef": {"name": "rows", "key": "a"}}], seed.pop("rows")
    db.run(seed, secrets={"a": text})
    with patch.object(sources, "parse_sources", side_effect=AssertionError):
        assert db.run(seed, secrets={"a": text}).outcome == "InSync"
    assert db.run(seed, secrets={"a": text + "- {"}).error.reason == "InvalidRows"
    revision, db.url = db.plan(seed, secrets={"a": text}).revision, "sqlite:///no/such/folder/app.db"
    assert db.run(seed, secrets={"a": text + "- {"}).error.reason == "InvalidRows"
    unreachable = db.run(seed, secrets={"a": text})
    assert (unreachable.error.reason, unreachable.revision) == ("TargetUnavailable", revision)


STEPS = (
    "UPDATE roles SET name = '{word}' WHERE code = '{code}'",
    "UPDATE roles SET name = upper(code)",
    "UPDATE roles SET note = '{word}'",
    "UPDATE roles SET code = 'x' || code WHERE code = '{code}' AND NOT EXISTS (SELECT 1 FROM roles WHERE code > 'x')",
    "UPDATE roles SET code = substr(code, 2) WHERE code > 'x' AND substr(code, 2) NOT IN (SELECT code FROM roles)",
    "DELETE FROM grants WHERE act = '{word}'",
    "DELETE FROM roles WHERE code = '{code}' AND id NOT IN (SELECT role_id FROM grants)",
    "INSERT INTO roles (code, name) VALUES ('{code}', upper('{code}')) ON CONFLICT DO NOTHING",
    "CREATE UNIQUE INDEX IF NOT EXISTS by_id ON roles (id, code)",
)


def random_release(chance):
    codes, removal = chance.sample("abcd", chance.randint(1, 4)), chance.choice(["Delete", "Delete", "Keep"])
    seeded = roles(*(f"code: {code}, name: {code.upper()}" for code in codes), onRemove=removal)
    seeded["columns"] = {"name": {"owner": chance.choice(["Merge", "Merge", "Seed", "Local"])}}
    seeded["onLocalRename"] = chance.choice(["Warn", "Follow"])
    grants = (f"role_id: {code}, act: {chance.choice('AB')}" for code in codes if chance.random() < 0.5)
    return seeded, table("grants", *grants, onRemove="Delete", **GRANTS)


def test_random_histories_give_the_same_reports_with_the_filter_off(linked, chance):
    counts = Counter()
    for _ in range(25):
        if chance.random() < 0.3:
            linked.sql("DELETE FROM grants; DELETE FROM roles; DROP TABLE IF EXISTS _seedset_ledger")
        release = random_release(chance)
        linked.run(*release, take=chance.choice(["Seed", "Local"]))
        for _ in range(3):
            counts[merges(linked.request(*release))] += 1
            linked.sql(chance.choice(STEPS).format(code=chance.choice("abcd"), word=chance.choice("AB")))
    assert counts[0]
    assert counts[1]
