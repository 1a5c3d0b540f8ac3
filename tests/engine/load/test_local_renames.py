"""An admin changes a seeded row's key."""

import pytest

from tests.engine.database import conflicts, lines, roles, table

RENAME = "UPDATE roles SET code = 'care' WHERE code = 'support'"


def followed(*rows, **settings):
    return roles(*rows, "code: other", onLocalRename="Follow", **settings)


def test_by_default_the_run_warns_until_the_row_is_followed(db):
    db.apply(roles("code: support", "code: other"))
    db.sql(RENAME)
    report = db.apply(roles("code: support", "code: other"), expect="InSync")
    assert lines(report) == {"keepDelete roles[support]"}
    assert "roles[support] counts as deleted, but seems to live on as roles[care]" in report.warnings[0]
    db.apply(roles("code: support", "code: other, name: Other"))
    assert "update roles[support].name" in lines(db.apply(followed("code: support, name: Support")))


def test_a_revocation_reaches_a_followed_row(db):
    db.sql("CREATE TABLE grants (id ID, role_id integer NOT NULL REFERENCES roles, act text)")

    def grants(*acts):
        rows, columns = (f"role_id: support, act: {act}" for act in acts), {"role_id": {"ref": {"table": "roles"}}}
        return table("grants", *rows, key="role_id act", onRemove="Delete", columns=columns)

    db.apply(followed("code: support"), grants("delete", "view"))
    db.sql(RENAME)
    assert "keepEdit roles[support].code" in lines(db.apply(followed("code: support"), grants("export", "view")))
    db.sql("INSERT INTO roles (code) VALUES ('support'); UPDATE roles SET code = 'care' WHERE id = 1")
    db.apply(followed("code: support, name: Ours"), grants("export"))
    assert db.rows("SELECT code, name, act FROM roles JOIN grants ON role_id = roles.id") == [
        ("care", "Ours", "export")
    ]


@pytest.mark.parametrize("hint", ["", ", _renamedFrom: support"])
@pytest.mark.parametrize("noticed", [True, False])
def test_the_seed_can_take_the_admins_key(db, hint, noticed):
    db.apply(followed("code: support, name: A"))
    db.sql(f"{RENAME}; UPDATE roles SET name = 'mine' WHERE id = 1")
    if noticed:
        db.apply(followed("code: support, name: A"))
    assert lines(db.apply(followed(f"code: care, name: A{hint}"))) == {
        "record roles[care]",
        "keepEdit roles[care].name",
    }


def test_a_rename_on_both_sides_is_a_conflict_and_so_is_a_delete(db):
    db.apply(followed("code: support"))
    db.sql(RENAME)
    renamed = followed("code: desk, _renamedFrom: support")
    assert conflicts(db.apply(renamed, expect="Blocked")) == {"BothChanged roles[desk].code"}
    assert conflicts(db.apply(followed(onRemove="Delete"), expect="Blocked")) == {"RemovedButEdited roles[support]"}
    assert "the seed has both" in db.refusal("SchemaMismatch", followed("code: support", "code: care"))
    db.apply(renamed, take="Seed")
    assert db.value("SELECT code FROM roles WHERE id = 1") == "desk"


def test_a_key_that_both_sides_changed_in_part_may_not_become_another_rows(db):
    db.sql("CREATE TABLE t (id ID, kind text, code text)")
    before, after = (
        table("t", row, key="kind code", onLocalRename="Follow")
        for row in ("kind: user, code: a", "kind: sys, code: a, _renamedFrom: [user, a]")
    )
    db.apply(before)
    db.sql("UPDATE t SET code = 'b'; INSERT INTO t (kind, code) VALUES ('sys', 'b')")
    assert "t[sys, a] would become t[sys, b], which is another row" in db.refusal("SchemaMismatch", after)
    db.sql("CREATE UNIQUE INDEX one_key ON t (kind, code)")
    db.refusal("WriteRejected", after)
    db.sql("DELETE FROM t WHERE kind = 'sys'")
    db.apply(after)
    assert db.rows("SELECT id, kind, code FROM t") == [(1, "sys", "b")]


def test_a_renumbered_table_is_not_followed_then_or_later(db):
    db.apply(followed("code: support, name: A"))
    db.sql("DELETE FROM roles; INSERT INTO roles (id, code, name) VALUES (1, 'app', 'A'), (7, 'other', NULL)")
    assert "may have been renumbered" in db.apply(followed("code: support, name: A")).warnings[0]
    db.apply(followed("code: support, name: B"), expect="InSync")


@pytest.mark.parametrize("seeded", [1, 3])
def test_where_no_seeded_row_shows_a_renumbering_other_values_do(db, seeded):
    rows = [f"code: r{n}, name: N{n}, note: T{n}" for n in range(seeded)]
    db.apply(roles(*rows, onLocalRename="Follow"))
    db.sql("INSERT INTO roles (code, name, note) VALUES ('app', 'App', 'Theirs')")
    db.sql(f"UPDATE roles SET id = -id, code = upper(code); UPDATE roles SET id = -id % {seeded + 1} + 1")
    before = db.pairs("SELECT code, name FROM roles")
    report = db.apply(roles(*rows, "code: new", onLocalRename="Follow"))
    assert any("may have been renumbered" in warning for warning in report.warnings)
    db.apply(roles("code: new", onLocalRename="Follow", onRemove="Delete", maxRemovals="100%"))
    assert db.pairs("SELECT code, name FROM roles") == before | {"new": None}


@pytest.mark.parametrize(("others", "edits"), [([], "name = 'Mine'"), (["code: other"], "name = 'Mine', note = 'Too'")])
def test_an_edited_row_is_followed_if_it_has_one_edit_or_another_row_has_kept_its_id(db, others, edits):
    seed = roles("code: support, name: A, note: B", *others, onLocalRename="Follow")
    db.apply(seed)
    db.sql(f"{RENAME}; UPDATE roles SET {edits} WHERE id = 1")
    assert "keepEdit roles[support].code" in lines(db.apply(seed))


def test_follow_is_refused_where_an_id_cannot_tell_a_row(sqlite):
    sqlite.sql("CREATE TABLE roles (id integer PRIMARY KEY, code text); CREATE TABLE plain (code text PRIMARY KEY)")
    assert "never used again" in sqlite.refusal("TargetUnsupported", followed())
    sqlite.refusal("TargetUnsupported", table("plain", onLocalRename="Follow"))


def test_a_reused_id_gets_a_warning_only_if_the_values_agree(sqlite):
    sqlite.sql("CREATE TABLE roles (id integer PRIMARY KEY, code text, name text)")
    seed = roles("code: other, name: O", "code: support, name: S")
    sqlite.apply(seed)
    sqlite.sql(RENAME)
    assert "give the new key to the seed" in sqlite.apply(seed, expect="InSync").warnings[0]
    sqlite.sql("DELETE FROM roles WHERE id = 2; INSERT INTO roles (code, name) VALUES ('app', 'App')")
    assert sqlite.apply(seed, expect="InSync").warnings == []
