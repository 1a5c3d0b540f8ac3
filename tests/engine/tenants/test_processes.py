"""A rollout that is spread over several processes ends as one in a single process does."""

import multiprocessing
import os
import signal
import time
from dataclasses import replace
from pathlib import Path

import pytest

from seedset.api.errors import Reason, SeedSetError
from seedset.engine import stages
from seedset.engine.run import run
from seedset.engine.tenants import processes, workers
from seedset.engine.tenants.listing import ListedTenant
from tests.engine.tenants.hosts import editor, outcomes
from tests.support.waiting import wait_for

SLUGS = [f"org-{n}" for n in range(30)]
IN_TURN = sorted(range(1, len(SLUGS) + 1), key=lambda number: ListedTenant("", str(number)).position)


@pytest.fixture(autouse=True)
def _few_tenants_on_two_cores(monkeypatch):
    monkeypatch.setattr(workers, "PROCESSES_FROM_TENANTS", 10)
    monkeypatch.setattr(processes, "usable_cores", lambda: 2)


@pytest.fixture
def host(host_on):
    return host_on("postgres").create(*SLUGS)


@pytest.fixture
def before_each(monkeypatch):
    """Have something done, in whichever process, before each tenant's merge. It is given the tenant's turn."""

    def install(action):
        def load_inputs(driver, request, *others, load=stages.load_inputs):
            action(IN_TURN.index(int(request.tenant.value)))
            return load(driver, request, *others)

        monkeypatch.setattr(stages, "load_inputs", load_inputs)

    return install


def children(process="self"):
    files = Path(f"/proc/{process}/task").glob("*/children")
    return {int(child) for file in files for child in file.read_text().split()}


def test_the_report_is_the_same(any_host):
    any_host.sign_up(*SLUGS)
    assert any_host.apply(editor(), may_fork=True).summary == "30 applied"
    any_host.edit("org-7")
    plan = any_host.plan(editor("Writer"), may_fork=True)
    assert plan == any_host.plan(editor("Writer"))
    report = any_host.apply(editor("Writer"), may_fork=True)
    assert outcomes(report) == dict.fromkeys(SLUGS, "Applied") | {"org-7": "Blocked"}
    assert any_host.names() == dict.fromkeys(SLUGS, "Writer") | {"org-7": "Mine"}


@pytest.mark.parametrize(("may_fork", "parallel", "expected"), [(True, 4, 3), (True, 1, 1), (False, 4, 1)])
def test_only_a_caller_that_allows_it_is_forked(host, before_each, tmp_path, may_fork, parallel, expected):
    before_each(lambda turn: (tmp_path / f"{os.getpid()}.pid").touch() or time.sleep(0.01))
    before = children()
    host.apply(editor(), may_fork=may_fork, use_digests=False, settings={"parallel": parallel}, expect="Applied")
    assert (len(list(tmp_path.glob("*.pid"))), children()) == (expected, before)


def test_the_deadline_leaves_exactly_the_tenants_from_which_the_next_run_goes_on(host, before_each):
    before_each(lambda turn: time.sleep(0.3))
    report = host.apply(editor(), may_fork=True, use_digests=False, deadline=time.monotonic() + 1.5)
    done = len(host.names())
    assert 0 < done < len(SLUGS)
    assert [outcomes(report)[SLUGS[n - 1]] for n in IN_TURN] == ["Applied"] * done + ["Pending"] * (len(SLUGS) - done)
    assert report.resume_at == ListedTenant("", str(IN_TURN[done])).position


def test_a_process_that_is_killed_fails_the_rollout_and_the_next_finishes_it(host, before_each, monkeypatch):
    before = children()
    before_each(lambda turn: turn == 9 and os.kill(os.getpid(), signal.SIGKILL))
    report = host.apply(editor(), may_fork=True, use_digests=False, expect="JobFailed")
    assert "was killed" in report.error.message
    assert children() == before
    monkeypatch.undo()
    assert set(outcomes(host.apply(editor())).values()) == {"Applied", "InSync"}


def test_a_server_that_goes_away_is_reported_once(host, before_each, monkeypatch):
    def refuse(*_):
        raise SeedSetError(Reason.TARGET_UNAVAILABLE, "gone")

    monkeypatch.setattr(workers, "_reconnect", refuse)
    before_each(lambda turn: turn == 5 and refuse())
    report = host.apply(editor(), may_fork=True, use_digests=False, expect="TargetUnavailable")
    assert (report.tenants, report.error.message) == ([], "gone")
    assert report.warnings == [f"Before the rollout stopped: 1 failed, {len(host.names())} applied"]


def test_an_unexpected_error_is_raised_without_its_text(host, before_each):
    before_each(lambda turn: turn == 5 and int("hunter" + "2"))
    with pytest.raises(RuntimeError, match="ValueError in a process") as raised:
        host.apply(editor(), may_fork=True, use_digests=False)
    assert "hunter2" not in str(raised.value)


def test_no_process_outlives_a_parent_that_is_killed(host, before_each):
    before_each(lambda turn: time.sleep(60 * (turn > 3)))
    request = replace(host.request(editor()), may_fork=True, use_digests=False)
    parent = multiprocessing.get_context("fork").Process(target=run, args=[request], kwargs={"write": True})
    parent.start()
    wait_for(lambda: len(host.names()) == 4, "the first tenants")
    assert len(children(parent.pid)) == 2
    parent.kill()
    parent.join()
    sessions = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'seedset'"
    wait_for(lambda: not host.sql(sessions), "their connections to end", timeout=10)
