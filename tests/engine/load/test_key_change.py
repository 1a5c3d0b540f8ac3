"""A release changes `key`, while the ledger knows each row under the old one."""

import pytest

from tests.engine.database import conflicts, lines, table


@pytest.fixture
def db(empty):
    empty.sql("CREATE TABLE t (id ID, code text, slug text, name text)")
    return empty


def t(*rows, key="code", **settings):
    return table("t", *rows, key=key, onRemove="Delete", **settings)


def written(report):
    return {line for line in lines(report) if not line.startswith("record")}


def test_a_wider_key_never_reaches_the_applications_row(db):
    db.apply(t("code: a, name: A"))
    db.sql("ALTER TABLE t ADD kind text NOT NULL DEFAULT 'user'; UPDATE t SET kind = 'sys'")
    db.sql("INSERT INTO t (code, name) VALUES ('a', 'A')")
    assert written(db.apply(t("kind: sys, code: a, name: New", key="kind code"))) == {"update t[sys, a].name"}
    assert db.pairs("SELECT kind, name FROM t") == {"sys": "New", "user": "A"}


def test_edits_and_deletions_follow_to_the_new_key(db):
    rows = [f"code: {code}, slug: s{code}, name: N" for code in "abc"]
    db.apply(t(*rows))
    db.sql("UPDATE t SET name = 'mine' WHERE code = 'a'; DELETE FROM t WHERE code = 'b'")
    db.sql("UPDATE t SET slug = 'my-slug' WHERE code = 'c'")
    kept = {"keepEdit t[sa].name", "keepDelete t[sb]", "keepEdit t[sc].slug"}
    assert written(db.apply(t(*rows, key="slug"))) == kept
    report = db.apply(t(*rows[:2], "code: c, slug: sc, name: New", key="slug"))
    assert lines(report) == kept | {"update t[sc].name"}
    assert db.pairs("SELECT slug, name FROM t") == {"sa": "mine", "my-slug": "New"}


def test_the_release_that_switches_the_key_can_fill_its_column(db):
    db.apply(t("code: a"))
    assert written(db.apply(t("code: a, slug: sa", key="slug"))) == {"update t[sa].slug"}


def test_a_new_key_that_finds_another_row_stops_the_run(db):
    db.apply(t("code: a, slug: sa"))
    db.sql("UPDATE t SET slug = 'mine'; INSERT INTO t (code, slug) VALUES ('app', 'sa')")
    message = db.refusal("SchemaMismatch", t("code: a, slug: sa, name: New", key="slug"))
    assert "t[a] is the row now keyed t[mine], but the seed's t[sa] is another row" in message


def test_a_row_that_only_the_new_key_finds_is_adopted_openly(db):
    db.apply(t("code: a, slug: sa, name: A"))
    db.sql("DELETE FROM t; INSERT INTO t (code, slug, name) VALUES ('app', 'sa', 'A')")
    report = db.apply(t("code: a, slug: sa, name: A", key="slug"), expect="Blocked")
    assert conflicts(report) == {"Adoption t[sa].code"}


def test_the_table_settles_which_of_several_seed_rows_an_entry_is(db):
    db.apply(t("code: a, name: A"))
    db.sql("UPDATE t SET slug = 'en', name = 'mine'")
    report = db.apply(t("code: a, slug: fr, name: A", "code: a, slug: en, name: A", key="code slug"))
    assert written(report) == {"insert t[a, fr]", "keepEdit t[a, en].name"}


def test_a_deleted_row_that_could_be_either_of_two_stops_the_run(db):
    db.apply(t("code: a"))
    db.sql("DELETE FROM t")
    wider = t("code: a, slug: fr", "code: a, slug: en", key="code slug")
    assert "t[a] could be t[a, fr] or t[a, en]" in db.refusal("SchemaMismatch", wider)


def test_two_entries_that_lead_to_one_seed_row_are_settled_by_the_table(db):
    db.apply(t("code: a, slug: en, name: A", "code: a, slug: fr, name: B", key="code slug"))
    db.sql("DELETE FROM t WHERE slug = 'en'")
    assert "update t[a].name" in lines(db.plan(t("code: a, name: New")))
    db.sql("DELETE FROM t")
    assert "both lead to t[a]" in db.refusal("SchemaMismatch", t("code: a, name: New"))


def test_a_row_that_leaves_with_the_old_key_is_deleted_only_if_that_key_finds_just_it(db):
    db.apply(t("code: a, slug: sa", "code: b, slug: sb", "code: c, slug: sc"))
    db.sql("DELETE FROM t WHERE code = 'b'; INSERT INTO t (code, slug) VALUES ('b', 'x'), ('b', 'sb')")
    assert written(db.apply(t("code: c, slug: sc", key="slug"))) == {"delete t[sa]", "release t[sb]"}
    assert db.rows("SELECT slug FROM t") == [("sb",), ("sc",), ("x",)]


def test_a_row_that_was_edited_to_another_seed_rows_new_key_does_not_pass_to_it(db):
    db.apply(t("code: a, slug: sa, name: A"))
    db.sql("UPDATE t SET slug = 'sb'")
    message = db.refusal("SchemaMismatch", t("slug: sa, name: A", "slug: sb, name: B", key="slug"))
    assert "t[a] is t[sa] in the seed, but t[sb] in the table" in message


def test_an_id_does_not_pick_the_row_to_delete_among_several_with_the_old_key(db):
    db.apply(t("code: a, name: A"))
    db.sql("ALTER TABLE t ADD kind text; UPDATE t SET id = 7, kind = 'sys'")
    db.sql("INSERT INTO t (id, code, name, kind) VALUES (1, 'a', 'A', 'user')")
    report = db.apply(t("kind: sys, code: b", key="kind code"))
    assert db.rows("SELECT kind FROM t WHERE code = 'a'") == [("sys",), ("user",)]
    assert "t[a] stays in the table, since 2 rows have that key. Remove it by hand" in report.warnings


def test_an_id_that_was_used_again_does_not_spare_an_adoption(sqlite):
    sqlite.sql("CREATE TABLE t (id integer PRIMARY KEY, code text, slug text)")
    sqlite.apply(t("code: a, slug: sa"))
    sqlite.sql("DELETE FROM t; INSERT INTO t (code, slug) VALUES ('app', 'sa')")
    assert sqlite.value("SELECT id FROM t") == 1
    assert conflicts(sqlite.apply(t("code: a, slug: sa", key="slug"), expect="Blocked")) == {"Adoption t[sa].code"}


def test_going_back_undoes_a_rename_that_came_with_a_new_key(db):
    old = t("code: a, slug: sa", key="code slug")
    db.apply(t("code: a, slug: sa"))
    db.sql("UPDATE t SET slug = 'mine'")
    db.apply(old)
    db.apply(t("code: a, slug: mine", key="slug"))
    db.apply(old)
    assert db.rows("SELECT id, slug FROM t") == [(1, "sa")]


def test_going_back_undoes_a_rename_after_a_column_left_the_key_and_changed(db):
    old = t("code: a, slug: sa", key="code slug")
    db.apply(old)
    db.apply(t("code: b, slug: sb, _renamedFrom: a"))
    db.apply(old)
    assert db.rows("SELECT id, code, slug FROM t") == [(1, "a", "sa")]


def test_a_deleted_row_that_could_be_its_new_key_or_a_former_one_stops_the_run(db):
    db.apply(t("code: b, slug: sa", key="code slug"))
    db.apply(t("code: a, slug: sa, _renamedFrom: [[b, sa]]", key="code slug"))
    db.sql("DELETE FROM t")
    message = db.refusal("SchemaMismatch", t("code: a, slug: other", "code: b, slug: sb"))
    assert "could be t[a] or t[b], which it once was" in message


def test_no_id_is_followed_when_an_old_key_hints_at_a_renumbering(db):
    db.apply(t("code: a, slug: sa, name: A", "code: b, slug: sb, name: B", key="slug", onLocalRename="Follow"))
    db.sql("DELETE FROM t WHERE code = 'b'; UPDATE t SET id = id + 1")
    report = db.apply(t("code: b, slug: sb, name: New", onLocalRename="Follow"))
    assert "keepDelete t[b]" in lines(report)
    assert db.pairs("SELECT code, name FROM t") == {"a": "A"}


@pytest.mark.parametrize(("values", "action"), [("name = 'Mine'", "record"), ("name = 'X', note = 'Y'", "adopt")])
def test_an_id_that_no_other_row_bears_out_is_followed_only_to_a_like_row(db, values, action):
    db.sql("ALTER TABLE t ADD note text")
    db.apply(t("code: a, slug: sa, name: A, note: N", onLocalRename="Follow"))
    db.sql(f"UPDATE t SET code = 'b', slug = 'sb', {values}")
    report = db.plan(t("code: b, slug: sb, name: A, note: N", key="slug", onLocalRename="Follow"))
    assert f"{action} t[sb]" in lines(report)


def test_no_id_proves_a_row_when_an_old_key_hints_at_a_renumbering(db):
    db.apply(t("code: a, slug: sa, name: A", "code: b, slug: sb, name: B"))
    db.sql("DELETE FROM t WHERE code = 'a'; UPDATE t SET id = 7; INSERT INTO t VALUES (1, 'app', 'sa', 'A')")
    seed = t("code: a, slug: sa, name: New", "code: b, slug: sb, name: B", key="slug")
    assert conflicts(db.apply(seed, expect="Blocked")) == {"Adoption t[sa].code", "Adoption t[sa].name"}
    assert db.pairs("SELECT code, name FROM t") == {"app": "A", "b": "B"}


def test_no_id_chooses_between_two_rows_when_an_old_key_hints_at_a_renumbering(db):
    db.apply(t("code: a, slug: sa, name: A", "code: b, slug: sb, name: B"))
    db.sql("UPDATE t SET id = id + 7; UPDATE t SET slug = 'edited' WHERE code = 'a'")
    db.sql("INSERT INTO t VALUES (1, 'a', 'app', 'A')")
    seed = t("code: a, slug: sa, name: New", "code: b, slug: sb, name: B", key="slug")
    assert "fits 2 rows of the table" in db.refusal("SchemaMismatch", seed)


def test_a_held_row_does_not_contest_the_seed_row_that_replaced_it(db):
    db.sql("CREATE TABLE uses (t_id integer REFERENCES t)")
    db.apply(t("code: old, slug: sa, name: A"))
    db.sql("INSERT INTO uses VALUES (1)")
    db.apply(t("code: new, slug: sa, name: A"))
    db.sql("UPDATE t SET slug = 'edited' WHERE code = 'old'")
    assert written(db.apply(t("slug: sa, name: New", key="slug"))) == {"update t[sa].name", "release t[old]"}
    assert db.pairs("SELECT code, name FROM t") == {"old": "A", "new": "New"}


def test_a_row_under_an_admins_key_passes_to_the_seed_row_with_that_key_if_its_own_is_taken(db):
    db.apply(t("code: a, slug: s1, name: A", "code: a, slug: s2", key="code slug"))
    db.sql("UPDATE t SET code = 'b', name = 'Mine' WHERE slug = 's1'")
    db.apply(t("code: a, slug: s1, name: A", "code: a, slug: s2", key="slug"))
    db.apply(t("code: a, slug: s1, name: A", "code: a, slug: s2", key="code slug"))
    assert written(db.apply(t("code: b, slug: s1, name: A", "code: a, slug: s2"))) == {"keepEdit t[b].name"}


def test_a_rename_under_a_new_key_stops_if_its_old_key_finds_only_a_row_with_another_id(db):
    db.apply(t("code: a, slug: sa"))
    db.sql("UPDATE t SET code = 'mine'; INSERT INTO t (code, slug) VALUES ('a', 'sa')")
    seed = t("code: b, slug: sa, _renamedFrom: [[a, sa]]", key="code slug")
    assert "is renamed, and finds only t[a, sa], which has another id" in db.refusal("SchemaMismatch", seed)


def test_a_rename_is_undone_though_a_narrower_key_gives_its_row_a_twin(db):
    old = t("code: a, slug: s1")
    db.apply(old)
    db.apply(t("code: b, slug: s1, _renamedFrom: a"))
    db.apply(t("code: b, slug: s1", "code: b, slug: s2", key="code slug"))
    db.apply(old)
    assert db.rows("SELECT id, code, slug FROM t ORDER BY id") == [(1, "a", "s1"), (2, "b", "s2")]


def test_a_narrower_key_does_not_turn_a_removed_row_into_one_that_an_admin_deleted(db):
    db.apply(t("code: a, slug: stays", "code: a, slug: leaves", key="code slug"))
    db.sql("DELETE FROM t WHERE slug = 'stays'")
    message = db.refusal("SchemaMismatch", t("code: a, slug: stays"))
    assert "t[a, leaves] is t[a] in the table, but in the seed that is t[a, stays]" in message


def test_a_rename_under_a_wider_key_finds_its_row_among_several_with_the_old_key(db):
    db.apply(t("code: a, slug: sa"))
    db.sql("INSERT INTO t (code, slug) VALUES ('a', 'app')")
    db.apply(t("code: b, slug: sa, _renamedFrom: [[a, sa]]", key="code slug"))
    assert db.pairs("SELECT slug, code FROM t") == {"sa": "b", "app": "a"}


def test_a_second_row_under_an_admins_key_is_not_taken_for_the_seeded_one(db):
    db.apply(t("code: a, slug: sa"))
    db.sql("UPDATE t SET slug = 'mine'")
    db.apply(t("code: a, slug: sa", key="slug"))
    db.sql("INSERT INTO t (code, slug) VALUES ('app', 'mine')")
    db.apply(t("code: a, slug: sa, name: New", key="slug"))
    assert db.pairs("SELECT code, name FROM t") == {"a": "New", "app": None}
    db.sql("UPDATE t SET id = id + 10")
    assert "two rows" in db.refusal("SchemaMismatch", t("code: a, slug: sa, name: Newer", key="slug"))


def test_a_held_row_under_an_admins_key_is_known_though_other_rows_share_its_seeded_key(db):
    db.sql("CREATE TABLE members (t_id integer REFERENCES t)")
    db.apply(t("code: a, slug: sa", "code: b, slug: sb"))
    db.sql("UPDATE t SET slug = 'mine' WHERE code = 'b'; INSERT INTO members SELECT id FROM t WHERE code = 'b'")
    db.sql("INSERT INTO t (code, slug) VALUES ('x', 'sb'), ('y', 'sb')")
    without_b = t("code: a, slug: sa", key="slug")
    db.apply(without_b)
    assert written(db.apply(without_b, expect="InSync")) == {"holdDelete t[sb]"}
    db.sql("UPDATE t SET slug = 'moved' WHERE code = 'b'")
    assert "two rows" in db.refusal("SchemaMismatch", without_b)


def test_a_row_with_no_value_for_the_new_key_is_released(db):
    db.apply(t("code: a", "code: b"))
    assert "release t[b]" in lines(db.apply(t("code: a, slug: sa", key="slug")))
    assert db.value("SELECT count(*) FROM t") == 2


def test_the_old_key_column_can_go_in_the_same_release(db):
    db.apply(t("code: a, slug: sa, name: A", "code: b, slug: sb, name: B"))
    db.sql("ALTER TABLE t DROP COLUMN code; UPDATE t SET name = 'mine'; DELETE FROM t WHERE slug = 'sb'")
    report = db.apply(t("slug: sa, name: A", "slug: sb, name: B", key="slug"))
    assert written(report) == {"keepEdit t[sa].name", "keepDelete t[sb]"}


def test_rows_keyed_by_a_reference_follow_their_parents_new_key(db):
    db.sql("CREATE TABLE grants (id ID, t_id integer NOT NULL REFERENCES t, act text)")

    def grants(parent, *acts):
        rows = (f"t_id: {parent}, act: {act}" for act in acts)
        return table("grants", *rows, key="t_id act", onRemove="Delete", columns={"t_id": {"ref": {"table": "t"}}})

    db.apply(t("code: a, slug: sa"), grants("a", "read", "write", "purge"))
    db.sql("DELETE FROM grants WHERE act = 'write'; ALTER TABLE t DROP COLUMN code")
    report = db.apply(t("slug: sa", key="slug"), grants("sa", "read", "write"))
    assert written(report) == {"keepDelete grants[sa, write]", "delete grants[sa, purge]"}


def test_rows_can_be_taken_over_under_another_key(db):
    db.apply(t("code: a, slug: sa, name: A", "code: b, slug: sb"), name="shop/old")
    db.sql("UPDATE t SET name = 'mine' WHERE code = 'a'")
    report = db.apply(t("code: a, slug: sa, name: A", key="slug", takeOverFrom=["shop/old"]))
    assert written(report) == {"keepEdit t[sa].name"}
    db.apply(t("code: b, slug: sb, name: null"), name="shop/old", expect="InSync")


@pytest.fixture
def linked(db):
    """Adds a table whose rows are keyed by a reference to the first."""
    db.sql("CREATE TABLE grants (id ID, t_id integer REFERENCES t, area text, level text)")
    return db


def grants(*rows):
    return table("grants", *rows, key="t_id area", columns={"t_id": {"ref": {"table": "t"}}})


def test_the_seed_can_take_an_admins_key_in_the_release_that_changes_the_key(linked):
    linked.apply(t("code: a, slug: sa", onLocalRename="Follow"), grants("t_id: a, area: x"))
    linked.sql("UPDATE t SET code = 'mine'; DELETE FROM grants")
    report = linked.apply(
        t("code: mine, slug: sa", key="code slug", onLocalRename="Follow"), grants("t_id: [mine, sa], area: x")
    )
    assert written(report) == {'keepDelete grants[["mine", "sa"], x]'}


def test_what_points_at_a_renamed_row_is_remembered_under_an_older_key(linked):
    old = t("code: a, slug: sa"), grants()
    new = t("code: a, slug: sa", "code: b, slug: sb", key="slug"), grants("t_id: sb, area: x, level: low")
    linked.apply(*old)
    linked.apply(*new)
    linked.sql("UPDATE t SET slug = 'mine' WHERE code = 'b'; UPDATE grants SET level = 'high'")
    linked.apply(*old)
    assert written(linked.apply(*new)) == {"keepEdit t[sb].slug", "keepEdit grants[sb, x].level"}
