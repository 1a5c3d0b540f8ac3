"""The campaigns that interrupt an apply, run small."""

import pytest

from seedset.conformance.assertions import ViolationError
from seedset.drivers.postgres.silence import WatchedConnection
from tests.promises import proxy
from tests.promises.cuts import cut_connections, silent_connections
from tests.promises.engines import ENGINES
from tests.promises.failover import failovers
from tests.promises.interrupted import ROUND, TIMES
from tests.promises.proxy import When
from tests.promises.storage import failing_storage

ROWS = 45


def test_failing_storage_under_sqlite(tmp_path, seed):
    assert failing_storage(tmp_path, 3 * ROUND, seed)["applies"] == 3 * ROUND


def test_cut_connections_to_postgres(mortal_postgres, seed):
    figures = cut_connections(mortal_postgres, ROUND, seed)
    assert figures["server_killed"] == ROUND // 2
    assert all(figures[when] >= 2 for when in When)


@pytest.mark.parametrize("engine", ["mysql", "mariadb", "mongodb", "redis"], indirect=True)
def test_cut_connections_elsewhere(engine, seed):
    figures = cut_connections(engine, TIMES.index(When.AFTER) + 1, seed, ROWS, may_crash=False)
    assert all(figures[when] for when in When)


@pytest.mark.parametrize("engine", ENGINES, indirect=True)
def test_a_silent_connection(engine, seed):
    """Each takes seconds of waiting, so there is one, at a time that changes from run to run."""
    assert silent_connections(engine, 1, seed, ROWS, first=seed % ROUND)["silences"] == 1


@pytest.mark.parametrize("engine", ["postgres"], indirect=True)
def test_silences_catch_a_client_that_waits_for_ever(engine, monkeypatch):
    monkeypatch.setattr(WatchedConnection, "_watched", lambda self, exchange: exchange)
    monkeypatch.setattr(proxy, "PATIENCE", 0.5)
    with pytest.raises(ViolationError, match="until the proxy hung up"):
        silent_connections(engine, 1, 1, ROWS, first=TIMES.index(When.COMMIT_LOST))


def test_failovers(mortal_postgres, seed):
    figures = failovers(mortal_postgres, 2, seed, ROWS)
    assert (figures["after"], figures["commits_lost"]) == (1, 1)


def test_a_commit_that_is_lost_behind_the_ledgers_pages_leaves_no_lock(mortal_postgres):
    """With so few rows, the pages go out together with the COMMIT."""
    figures = silent_connections(mortal_postgres, 1, 1, rows=30, first=1)
    assert (figures["commit_never_sent"], figures["new_connections_too"]) == (1, 1)
