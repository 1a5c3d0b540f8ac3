"""Linked tables, the row filter and values, run small. The kit's own campaigns run in tests/conformance."""

import ast
from pathlib import Path

import pytest

from seedset.conformance.campaigns import racing_admin, random_histories
from tests.promises import linked_record
from tests.promises.filtered import filtered
from tests.promises.linked import VERSIONS, linked_tables
from tests.promises.values import stored_values


def test_linked_tables_on_sqlite(sqlite, seed):
    assert linked_tables(sqlite, 20, seed)["applies"] == 20 * VERSIONS


def test_linked_histories_reach_every_rule(sqlite):
    figures = linked_tables(sqlite, 12, 1)
    reached = ("rename", "moves", "delete", "holdDelete", "skip", "keepEdit", "keepDelete", "release", "blocked")
    assert [rule for rule in (*reached, "refused", "second_applies") if not figures.get(rule)] == []


def test_linked_tables_on_postgres(postgres, seed):
    assert linked_tables(postgres, 6, seed)["applies"] == 6 * VERSIONS


@pytest.mark.parametrize("engine", ["mysql", "mariadb", "mongodb"], indirect=True)
def test_linked_tables_elsewhere(engine, seed):
    assert linked_tables(engine.fixture, 1, seed)["applies"] == VERSIONS


def test_the_linked_record_imports_nothing_of_the_product():
    tree = ast.parse(Path(linked_record.__file__).read_text())
    assert not [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and "seedset" in node.module]


@pytest.mark.parametrize(("campaign", "size"), [(random_histories, 8), (racing_admin, 24)])
@pytest.mark.parametrize("name", ["sqlite", "postgres"])
def test_through_the_row_filter(request, name, campaign, size, seed):
    assert filtered(campaign)(request.getfixturevalue(name), size, seed)["settled"] >= size


def test_values_on_sqlite(sqlite, seed):
    figures = stored_values(sqlite, 10_000, seed)
    assert figures["types"] >= 16
    assert figures["filter_checked"] > 0
    assert figures["edits_seen"] > 0


def test_values_on_postgres(postgres, seed):
    figures = stored_values(postgres, 10_000, seed)
    assert figures["types"] >= 24
    assert figures["batches"] >= figures["settings"]


@pytest.mark.parametrize("engine", ["mysql", "mariadb", "mongodb", "redis"], indirect=True)
def test_values_elsewhere(engine, seed):
    figures = stored_values(engine.fixture, 600, seed)
    assert figures["batches"] >= figures["settings"]
    assert figures["edits_seen"] > 0
