"""A tenant gets another's plan only if its own merge would come to the same."""

from contextlib import contextmanager
from dataclasses import replace
from unittest.mock import patch

import pytest

from seedset.api.run import Decisions
from seedset.drivers import registry
from seedset.engine.run import run
from seedset.engine.tenants.listing import ListedTenant
from seedset.engine.tenants.sharing import plan_cache
from tests.engine.database import merges, roles, table
from tests.engine.tenants.hosts import GRANTS, editor, outcomes, request_for

SLUGS = [f"org-{n}" for n in range(6)]
LAST = max(range(1, len(SLUGS) + 1), key=lambda number: ListedTenant("", str(number)).position)
"""The id of the tenant whose turn comes last, when the others' plan is there to be shared."""
LAST_SLUG = SLUGS[LAST - 1]
IN_TURN = {"settings": {"parallel": 1}}
A, B = "code: a, name: A", "code: b, name: B"


@pytest.fixture(autouse=True)
def _plans_last(monkeypatch):
    monkeypatch.setattr(plan_cache, "SECONDS", 600)


@pytest.fixture
def host(host_on):
    return host_on("sqlite").create(*SLUGS)


def test_tenants_that_are_alike_are_merged_once(any_host):
    any_host.sign_up(*SLUGS)
    first = (roles(A, B, onRemove="Delete"), table("grants", "role_id: b, act: read", onRemove="Delete", **GRANTS))
    later = (roles("code: a, name: New", onRemove="Delete"), table("grants", "role_id: a, act: x", **GRANTS))
    later[1]["onRemove"] = "Delete"
    for release in (first, later):
        request = any_host.request(*release, **IN_TURN)
        assert (merges(request), merges(request, write=True), merges(request)) == (1, 1, 1)
    assert any_host.sql("SELECT count(DISTINCT org_id), count(*) FROM grants JOIN roles r ON r.id = role_id") == [
        (6, 6)
    ]


def test_the_digests_of_a_shared_plan_answer_for_the_next_run(any_host):
    any_host.sign_up(*SLUGS)
    linked = {"columns": {"parent_id": {"ref": {"table": "roles"}}}}
    for seed in (roles(A, "code: b, parent_id: a", **linked), roles("code: a, parent_id: c", B, "code: c", **linked)):
        assert merges(any_host.request(seed, **IN_TURN), write=True) == 1
        assert merges(any_host.request(seed, **IN_TURN)) == 0


@pytest.mark.parametrize(
    ("statement", "outcome", "summary"),
    [
        ("UPDATE roles SET name = 'Mine' WHERE org_id = ? AND code = 'a'", "Blocked", "1 delete, 1 conflict"),
        ("UPDATE roles SET parent_id = id WHERE org_id = ? AND code = 'b'", "Blocked", "1 update, 1 conflict"),
        ("DELETE FROM roles WHERE org_id = ? AND code = 'a'", "Applied", "1 delete, 1 local delete kept"),
        (
            "INSERT INTO grants SELECT 1, id, '' FROM roles WHERE org_id = ? AND code = 'b'",
            "Applied",
            "1 update, 1 delete held",
        ),
    ],
)
def test_a_tenant_that_differs_has_its_own_run(host, statement, outcome, summary):
    host.apply(roles(A, B))
    host.sql(statement, LAST)
    report = host.apply(roles("code: a, name: New", onRemove="Delete"), **IN_TURN)
    groups = {tuple(group.tenants): (group.outcome, group.summary) for group in report.groups}
    assert groups.pop((LAST_SLUG,)) == (outcome, summary)
    assert list(groups.values()) == [("Applied", "1 update, 1 delete")]


def test_the_applications_own_rows_make_no_difference(host):
    host.apply(roles(A))
    host.sql("INSERT INTO roles (org_id, code) VALUES (?, 'own')", LAST)
    assert merges(host.request(roles(A, B), **IN_TURN), write=True) == 1


def test_one_tenants_approval_is_not_anothers(host):
    spec = {"approval": "Always"}
    [group] = host.plan(editor(), spec=spec).groups
    approved = {slug: frozenset([group.plan_id]) for slug in SLUGS if slug != LAST_SLUG}
    report = host.apply(editor(), spec=spec, decisions=Decisions(approved_by_tenant=approved), **IN_TURN)
    assert outcomes(report) == dict.fromkeys(SLUGS, "Applied") | {LAST_SLUG: "AwaitingApproval"}


def test_each_tenant_gets_uuids_of_its_own_and_times_do_not_matter(host):
    host.sql("CREATE TABLE t (id text PRIMARY KEY, org_id int, code text, up text, at text, UNIQUE (org_id, code))")
    columns = {"id": {"generate": "UUID"}, "at": {"generate": "UpdateTime"}, "up": {"ref": {"table": "t"}}}
    assert merges(host.request(table("t", "code: a", "code: b, up: a", columns=columns), **IN_TURN), write=True) == 1
    host.sql("UPDATE t SET at = org_id")
    assert merges(host.request(table("t", "code: a, up: b", "code: b", columns=columns), **IN_TURN), write=True) == 1
    linked = "SELECT count(*) FROM t JOIN t p ON p.id = t.up AND p.org_id = t.org_id WHERE t.at LIKE '2%-%'"
    assert host.sql(linked) == [(6,)]


def test_a_row_that_all_tenants_share_is_found_by_each(host):
    host.sql("CREATE TABLE acts (id integer PRIMARY KEY, word text)")
    host.sql("CREATE TABLE t (org_id int, act_id int REFERENCES acts, UNIQUE (org_id, act_id))")
    host.sql("INSERT INTO acts VALUES (3, 'read')")
    seed = table("t", "act_id: read", key="act_id", columns={"act_id": {"ref": {"table": "acts", "by": ["word"]}}})
    assert merges(host.request(seed, **IN_TURN), write=True) == 1
    assert host.sql("SELECT act_id, count(*) FROM t") == [(3, 6)]


@pytest.mark.parametrize(
    "seed",
    [
        roles(A, columns={"name": {"sensitive": True}}),
        roles("code: a, parent_id: <id 1>", columns={"parent_id": {"ref": {"table": "roles"}}}),
    ],
)
def test_a_run_that_rests_on_a_salt_or_on_an_id_is_not_shared(host, seed):
    host.sql("INSERT INTO roles (id, code) VALUES (1, 'root')")
    assert merges(host.request(seed, **IN_TURN), write=True) == len(SLUGS)


def test_nor_is_one_whose_rows_a_trigger_may_rewrite(host):
    host.sql("CREATE TRIGGER t AFTER INSERT ON roles BEGIN UPDATE roles SET name = org_id WHERE id = new.id; END")
    assert merges(host.request(editor(), **IN_TURN), write=True) == len(SLUGS)
    assert host.plan(editor()).outcome == "InSync"


def test_an_edit_that_comes_just_before_the_shared_commit_survives(any_host):
    any_host.sign_up(*SLUGS)
    any_host.apply(editor())
    commits = []

    @contextmanager
    def connect(connection):
        with registry.connect(connection) as driver:

            def raced(planned, commit=driver.commit):
                commits.append(planned)
                if len(commits) == len(SLUGS):
                    any_host.edit(LAST_SLUG)
                commit(planned)

            with patch.object(driver, "commit", raced):
                yield driver

    report = run(any_host.request(editor("Writer"), **IN_TURN), write=True, connect=connect)
    assert outcomes(report) == dict.fromkeys(SLUGS, "Applied") | {LAST_SLUG: "Blocked"}
    assert any_host.names()[LAST_SLUG] == "Mine"


def test_a_plan_serves_only_for_a_moment(host, monkeypatch):
    monkeypatch.setattr(plan_cache, "SECONDS", 0)
    assert merges(host.request(editor(), **IN_TURN), write=True) == len(SLUGS)


@pytest.mark.parametrize(
    ("migration", "ending"),
    [
        ("ALTER SEQUENCE roles_id_seq RESTART 50", "Applied"),
        ("ALTER TABLE roles ALTER name TYPE varchar(3)", "InvalidRows"),
        ("ALTER TABLE roles ADD CHECK (name < 'A')", "WriteRejected"),
        ("DROP TABLE roles", "SchemaMismatch"),
    ],
)
def test_a_schema_that_is_migrated_otherwise_has_its_own_run(host_on, migration, ending):
    host = host_on("postgres")
    for number in range(1, len(SLUGS) + 1):
        host.sql(
            f'CREATE SCHEMA "{number}"; CREATE TABLE "{number}".roles (id serial PRIMARY KEY, code text, name text)'
        )
    host.sql(f'SET search_path = "{LAST}"; {migration}')
    request = request_for(host.url, editor(), tenants={"per": "Schema", "match": "?", "parallel": 1})
    assert merges(request) == 1 + (ending in ("InvalidRows", "SchemaMismatch"))
    endings = {t.name: t.error.reason if t.error else t.outcome for t in run(request, write=True).tenants}
    assert endings == {str(number): ending if number == LAST else "Applied" for number in range(1, len(SLUGS) + 1)}
    again = run(replace(request, use_digests=False), write=True)
    assert {tenant.outcome for tenant in again.tenants} <= {"InSync", "Failed"}
