"""Random histories for tenants that share their tables. Each must end as it does in a database of its own.

SEEDSET_TEST_TENANT_RELEASES sets the length of a history.
"""

import multiprocessing
import os
import signal
import threading
from collections import defaultdict
from contextlib import ExitStack, closing
from dataclasses import replace

import pytest

from seedset.api.run import Decisions
from seedset.api.spec import Take
from seedset.conformance.fixtures.sqlite import SQLiteFixture
from seedset.driver_api import Connection
from seedset.drivers.registry import connect
from seedset.engine.run import run
from tests.engine.tenants.hosts import Host, editor, outcomes, request_for
from tests.engine.tenants.releases import ACTS, CODES, SLUGS, WORDS, Seed

RELEASES = int(os.environ.get("SEEDSET_TEST_TENANT_RELEASES", "12"))


def contents(host, column="0"):
    """Each tenant's roles and grants by name, from one snapshot. A link to another tenant's row fails the test."""
    own, parent = (column.replace("org_id", f"{alias}.org_id") for alias in "rp")
    found = defaultdict(set)
    for tenant, other, *values in host.sql(
        f"SELECT {own}, {parent}, r.code, r.name, p.code, g.act FROM roles r LEFT JOIN roles p ON p.id = r.parent_id"
        " LEFT JOIN grants g ON g.role_id = r.id"
    ):
        assert other in (None, tenant), f"a link from tenant {tenant} to {other}: {values}"
        if values[0] == "root":
            assert (tenant or None, *values[1:]) == (None, "shared", None, None)
        else:
            found[tenant].add(tuple(values))
    return found


def admin_acts(chance, host, twin, tenant):
    """Make one random change to a tenant's rows, and the same one in its own database."""
    codes = sorted(code for (code,) in twin.sql("SELECT code FROM roles WHERE code <> 'root'"))
    kind = chance.choice(["edit", "edit", "link", "delete", "grant", "revoke", "add"]) if codes else "add"
    code, parent = (chance.choice(codes or CODES) for _ in range(2))
    word, act, new = chance.choice([*WORDS, "mine"]), chance.choice(ACTS), chance.choice([*CODES, "own"])
    for place, scope in ((host, f" AND org_id = {tenant}"), (twin, "")):
        ids = dict(place.sql(f"SELECT code, id FROM roles WHERE 1 = 1{scope}"))
        if kind == "edit":
            place.sql("UPDATE roles SET name = ? WHERE id = ?", word, ids[code])
        elif kind == "link":
            place.sql("UPDATE roles SET parent_id = ? WHERE id = ?", ids[parent] if parent < code else None, ids[code])
        elif kind == "delete":
            place.sql("UPDATE roles SET parent_id = NULL WHERE parent_id = ?", ids[code])
            place.sql("DELETE FROM grants WHERE role_id = ?", ids[code])
            place.sql("DELETE FROM roles WHERE id = ?", ids[code])
        elif kind in ("grant", "revoke"):
            place.sql("DELETE FROM grants WHERE role_id = ? AND act = ?", ids[code], act)
            if kind == "grant":
                place.sql("INSERT INTO grants (role_id, act) VALUES (?, ?)", ids[code], act)
        elif new not in ids:
            column, value = ("org_id, ", f"{tenant}, ") if scope else ("", "")
            place.sql(f"INSERT INTO roles ({column}code, name) VALUES ({value}?, ?)", new, word)


def kill_rollout(request, after_tenants, seconds):
    """Apply in another process, which is killed a moment after so many tenants are done."""

    def progress(step, done, total):
        if (step, done) == ("Tenants", after_tenants):
            threading.Timer(seconds, os.kill, (os.getpid(), signal.SIGKILL)).start()

    child = multiprocessing.get_context("fork").Process(
        target=run, args=[replace(request, progress=progress)], kwargs={"write": True}
    )
    child.start()
    child.join(60)
    assert child.exitcode == -signal.SIGKILL


@pytest.fixture
def twins(tmp_path):
    with ExitStack() as stack:
        fixtures = (stack.enter_context(closing(SQLiteFixture(tmp_path / f"{slug}.db"))) for slug in SLUGS)
        yield {n: Host(fixture).create(shared=False) for n, fixture in enumerate(fixtures, 1)}


def test_each_tenant_ends_as_in_a_database_of_its_own(any_host, twins, chance):
    host, seed = any_host, Seed(chance)
    host.sign_up(*SLUGS)
    for place in (host, *twins.values()):
        place.sql("INSERT INTO roles (code, name) VALUES ('root', 'shared')")
    for release in range(RELEASES):
        for _ in range(3 if release else 15):
            seed.change()
        for tenant in chance.choices(list(twins), k=4):
            admin_acts(chance, host, twins[tenant], tenant)
        before = contents(host, "org_id")
        unlisted = chance.choice([0, 0, *(tenant for tenant in twins if before[tenant])])
        host.sql("UPDATE orgs SET listed = CASE WHEN id = ? THEN 0 ELSE 1 END", unlisted)
        decisions = Decisions(for_all=chance.choice([None, Take.SEED, Take.LOCAL]))

        expected = {}
        for (tenant, twin), slug in zip(twins.items(), SLUGS, strict=True):
            if tenant != unlisted:
                own = run(request_for(twin.url, *seed.tables(slug), tenants=None, decisions=decisions), write=True)
                expected[slug] = (own.outcome, own.plan_id)
        after = {tenant: contents(twin)[0] for tenant, twin in twins.items()}

        request = host.request(*seed.tables(), decisions=decisions, settings={"parallel": chance.randint(1, 3)})
        if is_killed := chance.random() < 0.4:
            kill_rollout(request, chance.randint(1, 2), chance.uniform(0, 0.03))
            host.fixture.after_kill()
            between = contents(host, "org_id")
            assert all(between[tenant] in (before[tenant], after[tenant]) for tenant in twins)
        for tenant in run(request, write=True).tenants:
            outcome, plan_id = expected.pop(tenant.name)
            if not (is_killed and (outcome, tenant.outcome) == ("Applied", "InSync")):
                assert (tenant.outcome, tenant.plan_id) == (outcome, plan_id), tenant
        assert not expected
        now = contents(host, "org_id")
        assert {tenant: now[tenant] for tenant in twins} == after


def test_a_sign_up_and_a_rollout_do_not_wait_for_each_other(any_host):
    host, halfway, signed_up = any_host, threading.Event(), threading.Event()
    host.sign_up(*(f"org-{n}" for n in range(12)))
    reports = []

    def pause(step, done, total):
        if (step, done) == ("Tenants", 4):
            halfway.set()
        if (step, done) == ("Tenants", 11):
            assert signed_up.wait(60), "the sign-up waited for the rollout"

    rollout = threading.Thread(target=lambda: reports.append(host.apply(editor(), progress=pause)))
    rollout.start()
    assert halfway.wait(60)
    host.sign_up("late")
    assert outcomes(host.apply(editor(), only=["late"])) == {"late": "Applied"}
    signed_up.set()
    rollout.join()
    assert ([report.summary for report in reports], len(host.names())) == (["12 applied"], 13)


@pytest.mark.parametrize("engine", ["postgres", "mysql", "mariadb"])
def test_a_tenant_whose_apply_is_under_way_holds_up_no_other(host_on, engine):
    host = host_on(engine).create("acme", "globex")
    host.apply(editor(), only=["acme"])
    with connect(Connection.parse(host.url)) as driver:
        driver.use_partition("org_id=1")
        driver.begin(write=True)
        host.apply(editor(), only=["globex"], expect="Applied")
