"""Random histories on two like databases, one with the row filter and one without. They must stay the same.

SEEDSET_TEST_LARGE_RELEASES sets the length of a history.
"""

import json
import os
import random
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import replace
from unittest.mock import patch

import pytest

from seedset.api.run import Decisions
from seedset.api.spec import Take
from seedset.conformance.fixtures.postgres import PostgresFixture
from seedset.conformance.fixtures.sqlite import SQLiteFixture
from seedset.driver_api import Connection
from seedset.engine.load.large import table_checks
from seedset.engine.load.large.filtered_table import FilteredTable
from seedset.engine.load.large.table_checks import TableChecks
from seedset.engine.run import run
from seedset.operations.history import history
from tests.engine.database import Database, table
from tests.engine.large.items import TABLES, items

RELEASES = int(os.environ.get("SEEDSET_TEST_LARGE_RELEASES", "40"))
WORDS = ["red", "green", "", "Köln", "😀", "a],[", '"],["', "c:\\x41", "\x01b", "two\nlines", "none"]
GROUPS = ["g1", "g2", "g3"]
SETTINGS = [
    {"onRemove": "Keep"},
    {"onRemove": "Delete", "maxRemovals": "5%"},
    {"onRemove": "Retire", "retire": {"column": "active", "value": False}},
    {"onLocalDelete": "Restore"},
    {"onLocalDelete": "Respect"},
]


class Seed:
    def __init__(self, chance, *, refers):
        self._chance, self._refers, self._next, self._settings = chance, refers, 0, {"onRemove": "Delete"}
        self._groups = dict.fromkeys(GROUPS, "")
        self._owner, self._has_note = "Merge", False
        self.rows = [self._new_row() for _ in range(130)]

    def _new_row(self):
        self._next += 1
        chance = self._chance
        row = {"code": f"c{self._next}", "name": chance.choice(WORDS), "amount": chance.choice(["1.5", "2", ""])}
        return row | {"note": "", "group_id": chance.choice([*self._groups, ""])}

    def change(self):
        chance, rows = self._chance, self.rows
        row, group = chance.choice(rows), chance.choice(list(self._groups))
        kinds = ["name"] * 6 + ["add", "remove", "group", "amount"] * 2
        match chance.choice([*kinds, "shuffle", "respell", "settings", "column", "many", "rename", "swap"]):
            case "name":
                row["name"] = chance.choice(WORDS)
            case "amount":
                row["amount"] = chance.choice(["1.50", "3", "0.25"])
            case "group":
                row["group_id"] = group
            case "add":
                rows.insert(chance.randrange(len(rows)), self._new_row())
            case "remove":
                rows.remove(row)
            case "many":
                self.rows = rows[12:] + [self._new_row() for _ in range(12)]
            case "shuffle":
                chance.shuffle(rows)
            case "respell":
                for each in rows:
                    each["amount"] = {"1.5": "1.50", "1.50": "1.5"}.get(each["amount"], each["amount"])
            case "settings":
                self._settings = {k: v for k, v in self._settings.items() if k != "retire"} | {"onRemove": "Keep"}
                self._settings |= chance.choice(SETTINGS)
                self._owner = chance.choice(["Merge", "Merge", "Seed", "Local"])
            case "column":
                self._has_note = not self._has_note
            case "rename":
                self._groups[new := f"{group}x"] = group
                del self._groups[group]
                for each in rows:
                    each["group_id"] = new if each["group_id"] == group else each["group_id"]
            case "swap":
                row["code"] = row["code"].swapcase()

    def tables(self, *, faulty):
        rows = [dict(row) for row in self.rows]
        if faulty:
            row = self._chance.choice(rows)
            rows += [self._chance.choice([row, row | {"name": "twin"}, row | {"code": "z", "amount": "x"}])]
            rows[-1] = self._chance.choice([rows[-1], row | {"code": "z", "amount": "1.005"}])
        left_out = {"note"} - ({"note"} if self._has_note else set()) | (set() if self._refers else {"group_id"})
        columns = {"name": {"owner": self._owner}} | (
            {"group_id": {"ref": {"table": "groups"}}} if self._refers else {}
        )
        groups = (f"code: {code}" + (f", _renamedFrom: {old}" if old else "") for code, old in self._groups.items())
        rows = [{name: value for name, value in row.items() if name not in left_out} for row in rows]
        return table("groups", *groups), items(rows, columns=columns, **self._settings)


def random_act(chance, seed):
    code = chance.choice(seed.rows)["code"]
    row = f"code = '{code}'"
    return chance.choice(
        [
            f"UPDATE items SET name = 'mine' WHERE {row}",
            f"UPDATE items SET name = NULL WHERE {row}",
            f"UPDATE items SET note = 'mine' WHERE {row}",
            f"UPDATE items SET group_id = (SELECT min(id) FROM groups) WHERE {row}",
            f"DELETE FROM items WHERE {row}",
            f"INSERT INTO items (code) VALUES ('{code} ') ON CONFLICT DO NOTHING",
            "DELETE FROM items WHERE code LIKE '% '",
            "UPDATE items SET amount = NULL WHERE amount = 3",
            "DROP TABLE IF EXISTS _seedset_ledger",
            "DROP TABLE IF EXISTS _seedset_ledger; DELETE FROM items",
            "DROP TABLE IF EXISTS _seedset_ledger; DELETE FROM items; DELETE FROM groups",
            "CREATE UNIQUE INDEX IF NOT EXISTS more ON items (id, code)",
        ]
    )


def state(db):
    """The rows, the entries and the change log, whichever pages they are on."""
    entries, has_ledger = [], any("_seedset_" in name for name in db.dump())
    for section, body in db.rows("SELECT section, body FROM _seedset_ledger") if has_ledger else ():
        if section.startswith("rows:"):
            page = json.loads(body)
            for index, values in enumerate(page["rows"]):
                named = {name: value for name, value in zip(page["columns"], values, strict=True) if value is not False}
                entries.append(json.dumps([named, page.get("notes", {}).get(str(index))], sort_keys=True))
    runs = history(Connection.parse(db.url))
    logged = history(Connection.parse(db.url), run=runs[0].run)[0].changes if runs else []
    return [*db.rows("SELECT * FROM items"), *db.rows("SELECT * FROM groups"), *entries, *logged]


def parts(report):
    rest = [field for field in report if field[0] not in ("changes", "conflicts")]
    return [*rest, *report.changes, *report.conflicts]


def assert_same(filtered, whole):
    """In any order. pytest would take minutes to show how two such lists differ."""
    ours, theirs = Counter(map(repr, filtered)), Counter(map(repr, whole))
    only_filtered, only_whole = list(ours - theirs)[:5], list(theirs - ours)[:5]
    assert only_filtered == only_whole == []


def play(databases, chance, releases, *, refers):
    seed = Seed(chance, refers=refers)
    for db in databases:
        db.sql(TABLES)
    for release in range(releases):
        is_random = release > 1  # A plain first load and a plain change, so that every history has the filter at work.
        if release == 1:
            seed.rows[0]["name"] = "changed"
        for _ in range(chance.randint(0, 3) if is_random else 0):
            seed.change()
        if is_random and chance.random() < 0.35:
            act = random_act(chance, seed)
            for db in databases:
                db.sql(act)
        take, resets = chance.choice([None, Take.SEED, Take.SEED, Take.LOCAL]), chance.choice(["", "*"])
        tables = seed.tables(faulty=is_random and chance.random() < 0.1)
        decisions = Decisions(for_all=take, resets=frozenset(resets))
        filtered, whole = (db.request(*tables, take=decisions) for db in databases)
        plan = run(filtered, write=False)
        assert_same(enumerate(parts(plan)), enumerate(parts(run(replace(filtered, use_digests=False), write=False))))
        decisions = replace(decisions, approved_plans=frozenset([plan.plan_id]))
        report = run(replace(filtered, decisions=decisions), write=True)
        # Rows that have left the seed are reported in the order of their pages, which the two do not share.
        assert_same(parts(report), parts(run(replace(whole, decisions=decisions, use_digests=False), write=True)))
        assert_same(*map(state, databases))


@pytest.fixture
def pair_on(request, tmp_path):
    def make(engine):
        if engine == "sqlite":
            fixtures = [SQLiteFixture(tmp_path / f"{n}.db") for n in range(2)]
        else:
            server = request.getfixturevalue("postgres_server")
            fixtures = [PostgresFixture(stack.enter_context(server.database())) for _ in range(2)]
        return [Database(stack.enter_context(closing(fixture))) for fixture in fixtures]

    with ExitStack() as stack:
        yield make


@pytest.mark.parametrize("refers", [False, True])
@pytest.mark.parametrize("engine", ["sqlite", "postgres"])
@pytest.mark.parametrize("most_ahead", [0, table_checks.MOST_ROWS_MATCHED_AHEAD])
def test_the_filter_changes_no_report_no_row_and_no_entry(
    pair_on, chance, engine, refers, most_ahead, left_out, monkeypatch
):
    monkeypatch.setattr(table_checks, "MOST_ROWS_MATCHED_AHEAD", most_ahead)
    play(pair_on(engine), chance, RELEASES, refers=refers)
    assert left_out["settled"]
    assert left_out["new"]


@pytest.mark.parametrize(
    "fault",
    [
        patch.object(TableChecks, "is_intact", lambda *_: True),
        patch.object(FilteredTable, "check", lambda *_: None),
    ],
)
def test_the_campaign_notices_a_filter_that_is_too_trusting(pair_on, fault):
    with fault, pytest.raises(AssertionError):
        play(pair_on("sqlite"), random.Random(1), 200, refers=False)
