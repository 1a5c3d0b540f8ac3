"""Which rows of a large table a run loads."""

import json
from contextlib import nullcontext
from unittest.mock import patch

import pytest

import seedset
from seedset.api.many_changes import ManyChanges
from seedset.driver_api.transactional import TransactionalDriver
from seedset.engine import stages
from seedset.engine.commit import first_loads
from seedset.engine.load.large import new_rows, row_filter, table_checks
from seedset.engine.run import run
from tests.engine.database import lines, merges, table
from tests.engine.large.items import TABLES, items, loading, numbered

COUNT = 120
GROUPS = table("groups", "code: g0", "code: g1")
REFERS = {"group_id": {"ref": {"table": "groups"}}}


@pytest.fixture
def created(db):
    db.sql(TABLES)
    return db


@pytest.fixture
def loaded(created):
    created.apply(items(numbered(COUNT)))
    return created


def grouped(rows):
    return items([row | {"group_id": f"g{n % 2}"} for n, row in enumerate(rows)], columns=REFERS)


@pytest.mark.parametrize("count", [COUNT, 2600])
@pytest.mark.parametrize("order", [1, -1])
def test_a_first_load_merges_one_row_and_writes_all_in_their_order(created, count, order, monkeypatch):
    monkeypatch.setattr(new_rows, "_SORTED_AT_ONCE", 1000)
    rows = numbered(count)[::order]
    report, loaded = loading(created.request(items(rows)), write=True)
    assert (report.summary, loaded) == (f"{count} inserts", [1])
    assert [code for _, code in sorted(created.rows("SELECT id, code FROM items"))] == [row["code"] for row in rows]
    assert merges(created.request(items(rows))) == 0


def test_a_first_load_fills_in_references_uuids_and_times(created):
    seed = grouped(numbered(COUNT))
    seed["columns"] = REFERS | {"note": {"generate": "UUID"}, "made": {"generate": "CreateTime"}}
    assert loading(created.request(GROUPS, seed), write=True)[1] == [3]
    counts = "SELECT count(DISTINCT note), count(made), count(DISTINCT group_id) FROM items"
    assert created.rows(counts) == [(COUNT, COUNT, 2)]
    assert merges(created.request(GROUPS, seed)) == 0


def test_a_row_that_a_first_load_cannot_write_is_named(created):
    created.sql("CREATE UNIQUE INDEX one_name ON items (name)")
    assert "items[c077]" in created.refusal("WriteRejected", items(numbered(COUNT, c077="C003")))


@pytest.mark.parametrize(("row", "words"), [({"code": "c007"}, "same key"), ({"code": "z", "amount": "1 2"}, "amount")])
@pytest.mark.parametrize("is_first", [True, False])
def test_a_bad_row_is_reported_with_its_line(created, row, words, is_first):
    if not is_first:
        created.apply(items(numbered(COUNT)))
    report, _ = loading(created.request(items([*numbered(COUNT), numbered(8)[7] | row])))
    assert f"line {COUNT + 2}" in report.error.message
    assert words in report.error.message


def test_the_library_gives_a_list(created, tmp_path):
    spec = {"target": {"url": "x.db"}, "tables": [items(numbered(COUNT))]}
    manifest = {"apiVersion": "seedset.dev/v1alpha1", "kind": "SeedSet", "metadata": {"name": "a"}, "spec": spec}
    (tmp_path / "seed.yaml").write_text(json.dumps(manifest))
    assert len(seedset.plan(seedset.load(tmp_path / "seed.yaml"), created.url).model_dump()["changes"]) == COUNT


def test_hiding_values_keeps_a_first_loads_changes_packed(created):
    changes = run(created.request(GROUPS, items(numbered(COUNT)), hide=True), write=False).changes
    assert isinstance(changes, ManyChanges)
    assert [change.key for change in (*changes[1:4], changes[-1])] == [("g1",), ("c000",), ("c001",), ("c119",)]


def test_only_the_rows_that_changed_are_loaded_release_after_release(loaded):
    for changed in ({"c005": "New"}, {"c005": "Newer", "c070": "New"}, {"c070": "New"}):
        report, rows = loading(loaded.request(items(numbered(COUNT, **changed))), write=True)
        assert rows == [len(report.changes)]
        assert merges(loaded.request(items(numbered(COUNT, **changed)))) == 0


def test_an_edit_a_deletion_and_an_applications_row_get_through(loaded):
    loaded.sql("UPDATE items SET name = 'Mine' WHERE code = 'c001'; DELETE FROM items WHERE code = 'c002'")
    loaded.sql("INSERT INTO items (code) VALUES ('own')")
    report, rows = loading(loaded.request(items(numbered(COUNT))))
    assert (lines(report), rows) == ({"keepEdit items[c001].name", "keepDelete items[c002]"}, [2])


def test_a_new_key_that_looks_like_a_settled_one_has_every_row_loaded(loaded):
    report, rows = loading(loaded.request(items([*numbered(COUNT), numbered(1)[0] | {"code": "C000"}])))
    assert rows == [COUNT + 1]
    assert "items[C000] looks like items[c000]" in report.warnings[0]


def test_the_digests_answer_again_once_the_edits_are_reset(loaded):
    loaded.sql("UPDATE items SET name = 'Mine' WHERE code = 'c001'")
    loaded.apply(items(numbered(COUNT, c002="New")))
    loaded.apply(items(numbered(COUNT, c002="New"), columns={"name": {"owner": "Seed"}}))
    assert merges(loaded.request(items(numbered(COUNT, c002="New"), columns={"name": {"owner": "Seed"}}))) == 0


@pytest.mark.parametrize("cause", ["release", "setting", "migration", "spelling", "unfiltered commit"])
def test_where_texts_prove_nothing_values_are_compared_and_the_texts_recorded_anew(loaded, cause):
    def seed(**changed):
        rows = [row | {"amount": "+1.5"} if cause == "spelling" else row for row in numbered(COUNT, **changed)]
        return loaded.request(items(rows, **({"onRemove": "Delete"} if cause == "setting" else {})))

    if cause == "migration":
        loaded.sql("ALTER TABLE items ADD more text")
    if cause == "unfiltered commit":
        loaded.apply(items(numbered(COUNT, c009="Old")), digests=False)
    with patch.object(row_filter, "RELEASE", "99.0") if cause == "release" else nullcontext():
        assert loading(seed(c009="New"), write=True)[1] == [1]
        with patch("seedset.engine.load.large.row_filter.match_by_value", side_effect=AssertionError):
            assert loading(seed(c009="Newer"), write=True)[1] == [1]


def test_a_changed_type_gets_through(postgres):
    postgres.sql(TABLES)
    postgres.apply(items(numbered(COUNT)))
    postgres.sql("ALTER TABLE items ALTER amount TYPE text")
    report, rows = loading(postgres.request(items(numbered(COUNT))))
    assert (report.summary, rows) == (f"{COUNT} updates", [COUNT])


def test_after_a_type_is_widened_the_next_commit_lets_rows_settle_again(postgres):
    postgres.sql(TABLES)
    postgres.apply(items(numbered(COUNT)))
    postgres.sql("ALTER TABLE items ALTER amount TYPE numeric(12, 4)")
    assert loading(postgres.request(items(numbered(COUNT, c002="New"))), write=True)[1] == [COUNT]
    assert loading(postgres.request(items(numbered(COUNT, c002="Newer"))))[1] == [1]


def test_two_ledger_names_in_one_table_get_the_same_reports(loaded):
    others = [row | {"code": f"other {row['code']}"} for row in numbered(COUNT)]
    loading(loaded.request(items(others), name="other"), write=True)
    for name in ("New", "Newer"):
        assert loading(loaded.request(items(numbered(COUNT, c002=name))), write=True)[0].summary == "1 update"
    loaded.sql("UPDATE items SET name = 'Mine' WHERE code = 'other c002'")
    assert loading(loaded.request(items(others), name="other"))[0].summary == "1 local edit kept"


@pytest.mark.parametrize(("most_ahead", "later_matches"), [(COUNT, 0), (COUNT - 1, 1)])
def test_entries_are_matched_once_ahead_or_in_the_attempt(loaded, most_ahead, later_matches, monkeypatch):
    monkeypatch.setattr(table_checks, "MOST_ROWS_MATCHED_AHEAD", most_ahead)
    with patch.object(row_filter, "match_by_text", wraps=row_filter.match_by_text) as later:
        report, rows = loading(loaded.request(items(numbered(COUNT, c002="New"))), write=True)
    assert (report.summary, rows, later.call_count) == ("1 update", [1], later_matches)


def test_a_row_that_is_taken_over_after_the_match_ahead_is_not_written(loaded):
    def after_a_takeover(*arguments, attempt=stages.attempt_until_done, **options):
        with patch.object(stages, "attempt_until_done", attempt):
            loaded.apply(items(numbered(3)[2:], takeOverFrom=["shop/access"]), name="other")
        return attempt(*arguments, **options)

    with patch.object(stages, "attempt_until_done", after_a_takeover):
        assert loaded.run(items(numbered(COUNT, c002="New"))).error.reason == "OwnedByOther"
    assert loaded.value("SELECT name FROM items WHERE code = 'c002'") == "C002"


def test_a_changed_default_gets_through(loaded):
    seed = {"name": "items", "key": ["code"], "rows": json.dumps([{"code": row["code"]} for row in numbered(COUNT)])}
    loaded.apply(seed | {"columns": {"name": {"default": "A"}}})
    assert loading(loaded.request(seed | {"columns": {"name": {"default": "B"}}}))[0].summary == f"{COUNT} updates"


def test_a_reference_is_checked_through_one_row_for_each_name(created):
    created.apply(GROUPS, grouped(numbered(COUNT)))
    assert loading(created.request(GROUPS, grouped(numbered(COUNT, c005="New"))))[1] == [3]
    created.sql("UPDATE groups SET code = 'old' WHERE code = 'g0'; INSERT INTO groups (code) VALUES ('g0')")
    report, rows = loading(created.request(GROUPS, grouped(numbered(COUNT))))
    assert (report.summary, rows) == (f"{COUNT // 2} local edits kept", [COUNT])


def test_a_reference_may_lead_outside_the_seedset(created):
    def request(**changed):
        outside = {"group_id": {"ref": {"table": "groups", "by": ["code"]}}}
        return created.request(grouped(numbered(COUNT, **changed)) | {"columns": outside})

    created.sql("INSERT INTO groups (code) VALUES ('g0'), ('g1')")
    for changed in ({}, {"c005": "New"}, {"c005": "Newer"}):
        assert loading(request(**changed), write=True)[1] == [3]
    created.sql("UPDATE groups SET code = 'old' WHERE code = 'g0'; INSERT INTO groups (code) VALUES ('g0')")
    assert loading(request(c005="Newer"))[1] == [COUNT]


def test_a_share_of_removals_counts_the_rows_that_are_not_loaded(loaded):
    for count, outcome in ((COUNT - 20, "Pending"), (COUNT - 70, "AwaitingApproval")):
        assert loading(loaded.request(items(numbered(count), onRemove="Delete")))[0].outcome == outcome


def test_a_few_emptied_values_are_not_taken_for_an_emptied_column(loaded):
    loaded.sql("UPDATE items SET name = NULL WHERE code < 'c003'")
    assert loading(loaded.request(items(numbered(COUNT))))[0].warnings == []
    loaded.sql("UPDATE items SET name = NULL")
    assert "its default in every seeded row" in loading(loaded.request(items(numbered(COUNT))))[0].warnings[0]


def test_a_decimal_comma_still_makes_the_other_rows_ambiguous(postgres):
    postgres.sql(TABLES.replace("(8, 2)", "(8, 3)"))
    rows = [row | {"amount": "1.234"} for row in numbered(COUNT)]
    postgres.apply(items(rows))
    assert loading(postgres.request(items([*rows, rows[0] | {"code": "z", "amount": "1,5"}])))[0].error


def test_no_quick_digest_stays_of_a_value_that_has_become_sensitive(loaded):
    assert '"sources"' in loaded.ledger()
    loaded.run(items(numbered(COUNT), columns={"name": {"sensitive": True}}))
    assert '"sources"' not in loaded.ledger()
    assert "tableDigests" not in loaded.ledger()


@pytest.mark.parametrize(
    "damage",
    [
        """UPDATE _seedset_ledger SET body = replace(body, '"C001"', '"Other"')""",
        """UPDATE _seedset_ledger SET body = replace(body, '["c001"', '[["c001"]')""",
        """UPDATE _seedset_ledger SET body = replace(body, '"sources":"', '"sources":"AAAAAAAAAAAA')""",
        """UPDATE _seedset_ledger SET body = replace(body, '"sources":"', '"sources":"A')""",
        """UPDATE _seedset_ledger SET body = replace(body, '"count":', '"count":-')""",
        "DELETE FROM _seedset_ledger WHERE section LIKE 'rows:%' AND page = 1",
    ],
)
def test_a_ledger_that_was_tampered_with_gives_the_same_report(loaded, damage):
    before = loaded.ledger()
    loaded.sql(damage)
    assert loaded.ledger() != before
    loading(loaded.request(items(numbered(COUNT, c002="New"))))


def test_an_edit_that_races_with_the_commit_is_seen_by_the_next_run(postgres):
    postgres.sql(TABLES)
    postgres.apply(items(numbered(COUNT)))

    def edit():
        postgres.sql("UPDATE items SET name = 'Mine' WHERE code = 'c001'")
        return nullcontext()

    postgres.run_around_commits(edit, items(numbered(COUNT, c002="New")))
    assert loading(postgres.request(items(numbered(COUNT, c001="New", c002="New"))))[0].outcome == "Blocked"


@pytest.mark.parametrize("odd", ["null", "a],[b", "],[", 'say "so"', "a\n\\.\nb", "\\.", "a\tb\\", "😀", " ", "]\n["])
def test_a_first_load_stores_each_text_as_it_is(created, odd):
    rows = [{"code": f"c{n:03}", "name": (odd, None, "", "x\r\ny")[n % 3 + (n == 5)]} for n in range(1100)]
    seed = {"name": "items", "key": ["code"], "rowsFrom": [{"text": json.dumps(rows), "format": "JSON"}]}
    assert loading(created.request(seed), write=True)[1] == [1]
    assert dict(created.rows("SELECT code, name FROM items")) == {row["code"]: row["name"] for row in rows}
    assert merges(created.request(seed)) == 0


@pytest.mark.parametrize("most_characters", [0, 5000])
def test_pages_that_are_made_early_and_late_make_one_ledger(created, most_characters, monkeypatch):
    monkeypatch.setattr(first_loads, "MOST_CHARACTERS_AHEAD", most_characters)
    monkeypatch.setattr(TransactionalDriver, "batch_rows", 730)
    created.run(items(numbered(2600)))
    assert created.plan(items(numbered(2600)), digests=False).outcome == "InSync"
    assert merges(created.request(items(numbered(2600)))) == 0


@pytest.mark.parametrize(
    "change",
    [
        {"text": lambda text: text.replace("code,name,note", "code,note,name")},
        {"renameColumns": {"name": "note", "note": "name"}},
        {"nullMarker": "same"},
    ],
)
def test_the_same_lines_under_another_reading_get_through(created, change):
    def seed(text=str, **options):
        lines = "code,name,note\n" + "".join(f"c{n:03},same,other\n" for n in range(COUNT))
        return {"name": "items", "key": ["code"], "rowsFrom": [{"text": text(lines), "format": "CSV", **options}]}

    created.apply(seed())
    assert loading(created.request(seed(**change)))[1] == [COUNT]


def test_an_ignored_column_is_in_no_digest(created):
    def ledger(password):
        seed = items([row | {"password": password} for row in numbered(COUNT)])
        seed["rowsFrom"][0]["ignoreColumns"] = ["password"]
        created.sql("DROP TABLE IF EXISTS _seedset_ledger; DELETE FROM items")
        created.apply(seed)
        return sorted(created.rows("SELECT body FROM _seedset_ledger WHERE section LIKE 'rows:%'"))

    assert ledger("one") == ledger("other")


def test_an_edit_is_seen_on_a_page_that_also_has_an_entry_with_no_value(created):
    rows = numbered(400)
    created.apply(items(rows, onRemove="Delete"))
    created.sql("CREATE TABLE uses (item_id integer REFERENCES items (id))")
    created.sql("INSERT INTO uses SELECT id FROM items WHERE code = 'c000'")
    wider = items([row | {"note": "none"} for row in rows[1:]], onRemove="Delete")
    created.run(wider)
    assert '"C000",false]' in created.ledger()
    created.sql("UPDATE items SET name = 'Mine' WHERE code = 'c001'")
    assert loading(created.request(wider))[0].counts["keepEdit"] == 1
