"""Attempts that are overtaken: each is logged, and none keeps its memory or alters what the next one uses."""

import gc
import sys
from contextlib import contextmanager
from unittest.mock import patch

import pytest

from seedset.driver_api import StaleError
from seedset.engine import stages
from seedset.engine.sources import MOST_ROWS_KEPT
from tests.engine.database import roles, table


def overtaken(times, before_commit=lambda: None):
    remaining = iter(range(times))

    @contextmanager
    def around():
        before_commit()
        if next(remaining, None) is not None:
            raise StaleError("rows of roles changed\nduring the run")
        yield

    return around


@pytest.fixture
def no_collector():
    """As in the command and the Job."""
    gc.collect()
    gc.disable()
    yield
    gc.enable()


def test_each_retry_is_logged_with_its_cause(db, caplog):
    assert db.run_around_commits(overtaken(2), roles("code: a")).outcome == "Applied"
    assert caplog.messages == [
        f"Attempt {number} of 30 did not finish, so another follows: rows of roles changed\\nduring the run"
        for number in (1, 2)
    ]


@pytest.mark.usefixtures("no_collector")
def test_retries_of_a_large_seed_keep_no_memory(sqlite):
    count = MOST_ROWS_KEPT + 1
    sqlite.sql("CREATE TABLE roles (id ID, code text UNIQUE, parent_id integer REFERENCES roles)")
    source = {"text": "code,parent_id\n" + "".join(f"r{n},\n" for n in range(count)), "format": "CSV"}
    seed = {
        "name": "roles",
        "key": ["code"],
        "rowsFrom": [source],
        "columns": {"parent_id": {"ref": {"table": "roles"}}},
    }
    blocks = []
    report = sqlite.run_around_commits(overtaken(3, lambda: blocks.append(sys.getallocatedblocks())), seed)
    assert report.counts == {"insert": count}
    assert len(blocks) == 4
    assert blocks[-1] - blocks[0] < count / 10


def snapshot(inputs):
    return repr(
        [
            [(t.columns, t.extra, t.sensitive, t.defaults) for t in inputs.tables],
            [[getattr(row, name) for name in row.__slots__[1:]] for rows in inputs.tables.values() for row in rows],
            [(pages.sizes, pages.dirty, pages.orphans, pages.next_number) for pages in inputs.pages.values()],
            inputs.owner,
        ]
    )


def test_later_stages_leave_the_loaded_inputs_as_they_were(db):
    db.sql("CREATE TABLE users (id ID, code text UNIQUE, role_id integer REFERENCES roles)")
    ref = {"role_id": {"ref": {"table": "roles"}}}
    db.apply(roles("code: a, name: A", "code: b", "code: c"), table("users", "code: u, role_id: b", columns=ref))
    db.sql("UPDATE roles SET name = 'Mine' WHERE code = 'a'")
    load, loaded = stages.load_inputs, []

    def watched(*arguments):
        inputs = load(*arguments)
        loaded.append((inputs, snapshot(inputs)))
        return inputs

    changed = roles("code: a, name: New", "code: d, _renamedFrom: c", "code: e", onRemove="Delete")
    with patch.object(stages, "load_inputs", watched):
        report = db.run(changed, table("users", "code: u, role_id: e", columns=ref), take="Seed")
    [(inputs, before)] = loaded
    assert report.counts == {"insert": 1, "update": 2, "rename": 1, "delete": 1}
    assert snapshot(inputs) == before
