"""Random rollouts on two like databases, one with shared plans and one without. They must stay the same, byte for byte.

SEEDSET_TEST_TENANT_RELEASES sets the length of a history.
"""

import json
import os
import random
import re
from collections import Counter
from contextlib import closing, suppress
from dataclasses import replace
from unittest.mock import patch

import pytest

from seedset.api.run import Decisions
from seedset.api.spec import Take
from seedset.conformance.fixtures.sqlite import SQLiteFixture
from seedset.engine.run import run
from seedset.engine.tenants.sharing import plan_cache
from seedset.engine.tenants.sharing.renumbering import Renumbering, UnlikeError
from seedset.engine.tenants.sharing.shared_plan import SharedPlan
from tests.engine.tenants.hosts import BY_COLUMN, Host, request_for
from tests.engine.tenants.releases import ACTS, CODES, SLUGS, WORDS, Seed

RELEASES = int(os.environ.get("SEEDSET_TEST_TENANT_RELEASES", "12"))
_TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:]+Z")


class Product:
    """One of the two databases. Its tenants share the tables, or each has a schema."""

    def __init__(self, host, per):
        self.host, self.per, self.tenants = host, per, 0
        if per == "Column":
            host.create()
            self._add_tables()

    def _add_tables(self):
        self.host.sql("ALTER TABLE roles ADD note varchar(20)")
        self.host.sql("CREATE TABLE users (role_id bigint, FOREIGN KEY (role_id) REFERENCES roles (id))")
        self.host.sql("INSERT INTO roles (code, name) VALUES ('root', 'shared')")

    def sign_up(self):
        self.tenants += 1
        slug = [*SLUGS, *(f"org{n}" for n in range(self.tenants))][self.tenants - 1]
        if self.per == "Column":
            self.host.sign_up(slug)
            return
        self.host.sql(f"CREATE SCHEMA {slug}; SET search_path = {slug}")
        self.host.create(shared=False)
        self.host.sql(f"SELECT setval(pg_get_serial_sequence('roles', 'id'), {self.tenants % 3 * 2 + 1})")
        self._add_tables()

    def act(self, tenant, statement):
        """`OWN` is the condition for a tenant's roles."""
        if self.per == "Schema":
            self.host.sql(f"SET search_path = {[*SLUGS, *(f'org{n}' for n in range(tenant))][tenant - 1]}")
        own = f"org_id = {tenant}" if self.per == "Column" else "code <> 'root'"
        column, value = ("org_id, ", f"{tenant}, ") if self.per == "Column" else ("", "")
        self.host.sql(statement.replace("OWN", own).replace("COLUMN, ", column).replace("VALUE, ", value))

    def request(self, tables, **options):
        listing = BY_COLUMN if self.per == "Column" else {"per": "Schema", "match": "*", "exclude": ["public"]}
        return request_for(self.host.url, *tables, tenants=listing | {"parallel": 1}, **options)

    def state(self):
        dump = {name: sorted(map(repr, rows)) for name, rows in self.host.fixture.dump().items()}
        return _TIME.sub("", json.dumps(dump, indent=0, sort_keys=True)).splitlines()


def random_act(chance):
    role = f"OWN AND code LIKE '{chance.choice(CODES)}%%'"
    ids, new = f"SELECT id FROM roles WHERE {role}", chance.choice([*CODES, "R1", "own", "root"])
    unused = "SELECT role_id FROM grants UNION SELECT role_id FROM users UNION SELECT coalesce(parent_id, 0) FROM roles"
    return chance.choice(
        [
            f"UPDATE roles SET name = '{chance.choice(WORDS)}' WHERE {role}",
            f"UPDATE roles SET note = 'mine' WHERE {role}",
            f"UPDATE roles SET parent_id = NULL WHERE {role}",
            f"INSERT INTO users {ids}",
            f"DELETE FROM grants WHERE act = '{chance.choice(ACTS)}' AND role_id IN ({ids})",
            f"DELETE FROM roles WHERE {role} AND id NOT IN (SELECT * FROM ({unused}) used)",
            f"INSERT INTO roles (COLUMN, code) SELECT VALUE, '{new}' FROM (SELECT 1 AS n) one"
            f" WHERE NOT EXISTS (SELECT 1 FROM roles WHERE (OWN OR name = 'shared') AND lower(code) = lower('{new}'))",
        ]
    )


def play(products, chance, releases):
    """Return how many tenants took another's plan, and how many were tried and found unlike."""
    seed, tried = Seed(chance), Counter()

    def counting(plan, *arguments, repeat=SharedPlan.repeat):
        tried["all"] += 1
        report = repeat(plan, *arguments)
        tried["shared"] += 1
        return report

    for release in range(releases):
        for _ in range(2 if release else 15):
            seed.change()
        sign_ups = chance.choice([0, 0, 2]) if release else 8
        acts = [(chance.randint(1, 8), random_act(chance)) for _ in range(chance.randint(0, 2))]
        decisions = Decisions(for_all=chance.choice([None, Take.SEED]), resets=frozenset(chance.choice(["", "", "*"])))
        for product in products:
            for _ in range(sign_ups):
                product.sign_up()
            for act in acts:
                product.act(*act)
        sharing, alone = (product.request(seed.tables(), decisions=decisions) for product in products)
        with patch.object(SharedPlan, "repeat", counting), patch.object(plan_cache, "SECONDS", 600):
            for write in (False, True):
                assert run(sharing, write=write) == run(replace(alone, use_digests=False), write=write)
        assert products[0].state() == products[1].state()
    return tried["shared"], tried["all"] - tried["shared"]


@pytest.fixture
def products_on(host_on, tmp_path):
    with closing(SQLiteFixture(tmp_path / "other.db")) as other:
        yield lambda engine, per: [
            Product(host_on(engine), per),
            Product(Host(other) if engine == "sqlite" else host_on(engine), per),
        ]


@pytest.mark.parametrize(
    ("engine", "per"),
    [("sqlite", "Column"), ("postgres", "Column"), ("postgres", "Schema"), ("mysql", "Column"), ("mariadb", "Column")],
)
def test_shared_plans_change_no_report_no_row_and_no_page(products_on, chance, engine, per):
    shared, _ = play(products_on(engine, per), chance, RELEASES)
    assert shared


def test_the_campaign_notices_a_plan_that_is_shared_without_comparing_rows(products_on):
    def pairs_any_rows(renumbering, *arguments, pair_rows=Renumbering.pair_rows):
        with suppress(UnlikeError):
            pair_rows(renumbering, *arguments)

    with patch.object(Renumbering, "pair_rows", pairs_any_rows), pytest.raises(AssertionError):
        play(products_on("sqlite", "Column"), random.Random(1), 30)
