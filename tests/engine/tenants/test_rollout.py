"""The order of a rollout, its decisions and its report."""

import gc
import threading
import time
from contextlib import contextmanager

import pytest

from seedset.api.errors import Reason, SeedSetError
from seedset.api.report import Outcome
from seedset.api.rollout import rollout_outcome
from seedset.api.run import Decisions, Shard
from seedset.api.spec import Take
from seedset.driver_api import descriptions
from seedset.drivers import registry
from seedset.engine.run import run
from seedset.engine.sources import Sources
from seedset.engine.tenants import results, workers
from seedset.merge.model import Row
from seedset.rows import read_tables, revision
from tests.engine.database import table
from tests.engine.tenants.hosts import editor, outcomes, request_for

MANY = [f"org-{n:02}" for n in range(12)]


@pytest.fixture
def blocked(host):
    """A release of `editor("Writer")` would meet the same conflict in two of the three."""
    host.apply(editor())
    host.edit("globex")
    host.edit("initech")
    return host


def test_tenants_that_end_alike_are_one_group(blocked):
    plan, report = blocked.plan(editor("Writer")), blocked.apply(editor("Writer"), expect="Blocked")
    assert outcomes(plan) == {"acme": "Pending", "globex": "Blocked", "initech": "Blocked"}
    assert [(g.outcome, g.tenants, g.summary) for g in report.groups] == [
        ("Blocked", ["globex", "initech"], "1 conflict"),
        ("Applied", ["acme"], "1 update"),
    ]
    assert [(c.id, c.tenants) for c in report.conflicts] == [(report.groups[0].conflicts[0], 2)]
    assert plan.counts == report.counts == {"update": 1}
    assert (report.plan_id, report.all_conflicts_id, report.summary) == (None, None, "2 blocked, 1 applied")
    assert blocked.names() == {"acme": "Writer", "globex": "Mine", "initech": "Mine"}


def test_a_group_lists_only_what_all_its_tenants_have(blocked):
    [group] = blocked.apply(editor(), expect="InSync").groups
    assert (group.changes, group.summary) == ([], "nothing to do")
    [group] = blocked.apply(editor(), only=["globex", "initech"]).groups
    assert ([change.database for change in group.changes], group.summary) == (["Mine"], "1 local edit kept")


def test_groups_stop_keeping_changes_at_a_limit(blocked, monkeypatch):
    monkeypatch.setattr(results, "MOST_CHANGES_KEPT", 1)
    seed = table("roles", "code: editor, name: Writer", "code: viewer")
    report = blocked.plan(seed)
    assert sorted(bool(group.changes) for group in report.groups) == [False, True]
    assert "too many changes" in report.warnings[0]


def test_an_id_settles_every_tenant_that_has_it_unless_one_is_named(blocked):
    [conflict] = blocked.plan(editor("Writer")).conflicts
    narrowed = {"resolutions": [{"conflict": conflict.id, "take": "Local", "tenant": "globex"}]}
    assert outcomes(blocked.plan(editor("Writer"), spec=narrowed))["initech"] == "Blocked"
    by_tenant = Decisions(by_tenant={"initech": {conflict.id: Take.SEED}})
    assert outcomes(blocked.plan(editor("Writer"), decisions=by_tenant))["globex"] == "Blocked"
    narrowed["resolutions"].append({"conflict": conflict.id, "take": "Seed"})
    blocked.apply(editor("Writer"), spec=narrowed, expect="Applied")
    assert blocked.names() == {"acme": "Writer", "globex": "Mine", "initech": "Writer"}


def test_each_plan_is_approved_once_for_all_who_have_it(host):
    host.apply(editor(), only=["acme"])
    waiting = host.apply(editor("Writer"), spec={"approval": "Always"}, expect="AwaitingApproval")
    assert [group.tenants for group in waiting.groups] == [["globex", "initech"], ["acme"]]
    report = host.apply(editor("Writer"), spec={"approval": "Always", "approvedPlans": [waiting.groups[0].plan_id]})
    assert outcomes(report) == {"acme": "AwaitingApproval", "globex": "Applied", "initech": "Applied"}
    assert report.warnings[0].endswith("(for acme)")


@pytest.mark.parametrize(
    ("tenants", "canaries", "tolerate", "outcome"),
    [
        ({}, 0, 0, "InSync"),
        ({"Failed": 1, "Blocked": 5, "Applied": 9}, 0, 0, "Failed"),
        ({"Failed": 1, "Blocked": 1, "Applied": 9}, 0, 1, "Failed"),
        ({"Failed": 1, "AwaitingApproval": 1, "Applied": 9}, 0, 2, "Applied"),
        ({"Blocked": 1, "Pending": 9}, 1, "100%", "Blocked"),
        ({"Blocked": 1, "InSync": 98}, 0, "1%", "Blocked"),
        ({"Blocked": 1, "InSync": 98, "Pending": 1}, 0, "1%", "Pending"),
        ({"Blocked": 7, "InSync": 9993}, 0, "0.07%", "InSync"),
    ],
)
def test_the_outcome_is_the_worst_that_is_not_tolerated(tenants, canaries, tolerate, outcome):
    assert rollout_outcome({Outcome(name): count for name, count in tenants.items()}, canaries, tolerate) == outcome


def test_tolerate_warns_and_does_not_cover_a_tenant_that_is_asked_for(blocked):
    report = blocked.apply(editor("Writer"), settings={"tolerate": 2}, expect="Applied")
    assert report.warnings == ["Within tenants.tolerate: 2 blocked"]
    blocked.apply(editor("Writer"), settings={"tolerate": 2}, only=["globex"], expect="Blocked")


def test_a_canary_in_trouble_holds_back_an_apply_but_not_a_plan_or_a_named_tenant(blocked):
    settings = {"canaries": ["glo*"], "tolerate": "100%"}
    assert outcomes(blocked.plan(editor("Writer"), settings=settings))["initech"] == "Blocked"
    report = blocked.apply(editor("Writer"), settings=settings, expect="Blocked")
    assert [(g.tenants, g.canaries, g.not_started) for g in report.groups] == [
        (["globex"], ["globex"], None),
        (["acme", "initech"], [], "Canary"),
    ]
    assert (blocked.names()["acme"], report.resume_at) == ("Editor", None)
    blocked.apply(editor("Writer"), settings=settings, only=["acme"], expect="Applied")


def test_canaries_that_match_nobody_are_a_warning(host):
    assert "none went first" in host.apply(editor(), settings={"canaries": ["demo"]}, expect="Applied").warnings[0]


def test_shards_list_each_tenant_once_and_all_heed_the_canary(host):
    host.sign_up(*MANY)
    settings = {"canaries": ["acme"]}
    shards = [host.apply(editor(), settings=settings, shard=Shard(index, 3)) for index in range(3)]
    assert all(report.tenants for report in shards)
    assert sorted(name for report in shards for name in outcomes(report)) == sorted(host.names())
    host.edit("acme")
    for index in range(3):
        host.apply(editor("Writer"), settings=settings, shard=Shard(index, 3))
    assert "Writer" not in host.names().values()


def test_runs_that_are_always_out_of_time_still_reach_every_tenant_once(host):
    host.sign_up(*MANY)
    options, start = {"settings": {"canaries": ["acme"]}, "deadline": time.monotonic()}, 2**47
    report = host.apply(editor(), shard=Shard(start=start), expect="Pending", **options)
    assert [(len(g.tenants), g.not_started) for g in report.groups] == [(13, "Deadline"), (2, None)]
    done = report.groups[-1].tenants
    while report.resume_at is not None:
        report = host.apply(editor(), shard=Shard(start=report.resume_at, end=start), **options)
        done += report.groups[-1].tenants
    assert report.outcome == "Applied"
    assert sorted(done) == sorted(host.names()) == sorted(["acme", "globex", "initech", *MANY])


def test_nobody_passes_a_canary_that_the_deadline_left(host):
    report = host.apply(editor(), settings={"canaries": ["acme", "globex"]}, deadline=time.monotonic())
    assert (report.outcome, report.resume_at, len(host.names())) == ("Pending", None, 1)
    assert "initech" not in host.names()


def test_a_source_is_read_only_for_its_tenants_and_its_faults_cost_only_them(host):
    def seed(text, *patterns):
        return editor(rowsFrom=[{"text": text, "overlay": True, "tenants": patterns}])

    host.apply(seed("- {code: editor, name: Redakteur}", "glo*"), expect="Applied")
    assert host.names() == {"acme": "Editor", "globex": "Redakteur", "initech": "Editor"}
    report = host.plan(seed("- {code: editor, colour: red}", "glo*", "acme"))
    assert outcomes(report) == {"acme": "Failed", "globex": "Failed", "initech": "InSync"}
    assert report.error.message.startswith("2 of 3 tenants failed. For acme, globex: ")


def test_the_revision_covers_whom_a_source_is_for_and_is_otherwise_unchanged(host):
    requests = [host.request(editor(rowsFrom=[{"text": "[]", "tenants": who}])) for who in (None, ["a"], ["b"])]
    plain, *narrowed = (Sources(request).revision for request in requests)
    assert plain == revision(requests[0].spec.tables, read_tables(requests[0].spec.tables, requests[0].resources))
    assert len({plain, *narrowed}) == 3


@pytest.mark.parametrize(
    ("seed", "reason"),
    [
        (table("roles", "code: [unclosed"), "InvalidRows"),
        (table("roles", "code: editor, parent_id: seven"), "InvalidRows"),
        (table("rolls", "code: editor"), "SchemaMismatch"),
    ],
)
def test_what_is_wrong_for_all_is_reported_once_and_never_tolerated(host, seed, reason):
    report = host.apply(seed, settings={"tolerate": "100%"}, expect=reason)
    assert (report.tenants, report.groups) == ([], [])


class Connections:
    """Counts the connections that are open at once, and refuses those past `most`."""

    def __init__(self, most=100):
        self.most, self.peak, self._open, self._lock = most, 0, 0, threading.Lock()

    @contextmanager
    def __call__(self, connection):
        with self._lock:
            if self._open >= self.most:
                raise SeedSetError(Reason.TARGET_UNAVAILABLE, "too many clients")
            self._open += 1
            self.peak = max(self.peak, self._open)
        with registry.connect(connection) as driver:
            yield driver
        with self._lock:
            self._open -= 1


@pytest.mark.parametrize(("parallel", "allowed", "peak"), [(1, 9, 1), (3, 9, 3), (8, 2, 2)])
def test_parallel_bounds_the_connections_and_fewer_will_do(host, parallel, allowed, peak):
    host.sign_up(*MANY)
    connections = Connections(allowed)
    report = run(host.request(editor(), settings={"parallel": parallel}), write=True, connect=connections)
    assert (report.summary, connections.peak) == ("15 applied", peak)


def test_an_interrupt_starts_no_more_tenants(host):
    def interrupt(step, done, total):
        if (step, done) == ("Tenants", 2):
            raise KeyboardInterrupt

    host.sign_up(*MANY)
    with pytest.raises(KeyboardInterrupt):
        host.apply(editor(), settings={"parallel": 2}, progress=interrupt)
    assert len(host.names()) <= 4


def test_finished_runs_are_freed_while_the_collector_is_off(host, monkeypatch):
    monkeypatch.setattr(workers, "_OBJECTS_BETWEEN_COLLECTIONS", 1500)
    host.sign_up(*MANY)
    seed = table(
        "roles", *(f"code: r{n}, parent_id: r0" for n in range(200)), columns={"parent_id": {"ref": {"table": "roles"}}}
    )
    gc.collect()
    gc.disable()
    try:
        host.plan(seed, settings={"parallel": 1}, use_digests=False)
        assert sum(isinstance(each, Row) for each in gc.get_objects()) < 5 * 200
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("other", "failed"),
    [
        (table("roles", "code: editor", scope={"org_id": None}), []),
        (table("roles", "code: editor, org_id: null", key="org_id code", nullKeys=True), []),
        (table("roles", "code: root"), []),
        (table("roles", "code: editor", scope={"org_id": 2}), ["globex"]),
        (table("roles", "code: editor, org_id: 3", "code: own, org_id: 1", key="org_id code"), ["initech"]),
        (table("roles", "code: editor"), None),
    ],
)
def test_a_row_that_a_seedset_without_tenants_owns_is_no_tenants(host, other, failed):
    assert run(request_for(host.url, other, tenants=None, ledger_name="shop/other"), write=True).outcome == "Applied"
    report = host.apply(editor(), expect="Applied" if failed == [] else "OwnedByOther")
    assert [name for name, outcome in outcomes(report).items() if outcome == "Failed"] == (failed or [])
    assert bool(report.tenants) == (failed is not None)


def test_a_seedset_that_gains_tenants_is_told_how_to_drop_its_old_entries(host):
    run(request_for(host.url, editor(scope={"org_id": 1}), tenants=None), write=True)
    assert "adopted afresh" in host.apply(editor(), expect="Applied").warnings[0]
    run(request_for(host.url, tenants=None), write=True)
    assert (host.apply(editor(), expect="InSync").warnings, len(host.names())) == ([], 3)


def test_a_foreign_key_added_during_a_rollout_holds_the_next_tenants_delete(any_host, monkeypatch):
    monkeypatch.setattr(descriptions, "SECONDS", 600)
    any_host.sign_up("acme", "globex")
    any_host.apply(editor(), expect="Applied")

    def migrate(step, done, total):
        if (step, done) == ("Tenants", 1):
            any_host.sql("CREATE TABLE users (r bigint, FOREIGN KEY (r) REFERENCES roles (id) ON DELETE CASCADE)")
            any_host.sql("INSERT INTO users SELECT id FROM roles")

    any_host.apply(table("roles", onRemove="Delete"), settings={"parallel": 1}, progress=migrate)
    assert len(any_host.names()) == len(any_host.sql("SELECT r FROM users")) == 1
