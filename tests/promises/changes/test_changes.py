"""The campaign of changes, run small. Its seed is fixed, so that the same histories reach each rule and each fault."""

import ast
import re
from contextlib import closing
from pathlib import Path

import pytest

from seedset.conformance.fixtures.mysql import MySQLFixture
from tests.promises.changes import broken
from tests.promises.changes.campaign import ROUNDS, changing_histories, play
from tests.promises.changes.evidence import BrokenPromiseError

SEED = 1
REACHED = (
    *("followed_to_a_new_key", "renamed_back", "followed_an_admins_key", "remembered", "went_back", "held", "deleted"),
    *("conflicts", "blocked", "stopped", "awaited_approval", "refused_to_follow", "second_applies", "warnings_checked"),
)
RARE = (
    *(f"1928175062/{n}" for n in (66, 73, 182, 202, 252, 311, 738, 750, 831, 983, 1043, 1355)),
    *(f"7/{n}" for n in (354, 487, 497, 1219, 1292)),
    *("11/503", "11/766", "11/1245", "12/43", "12/855", "12/1015", "12/1083", "12/1120", "13/405", "13/802", "13/1107"),
    *("14/6", "14/301", "14/710", "15/150", "15/729", "101/633"),
    *("104/1288", "106/96", "106/970"),
    *(f"105/{n}" for n in (459, 474, 691, 694, 1480)),
    *("201/200", "202/244", "202/1136", "202/1305", "202/2402"),
    *("203/1278", "203/2411", "203/2829", "204/1818", "205/1811", "207/867", "207/1062", "208/1228"),
    *("208/898", "208/1044", "208/1257", "209/1086", "209/1534", "209/2127", "211/132", "212/577"),
    *("213/894", "213/2125", "213/2330", "215/1232", "216/1782", "218/920", "219/2060", "222/1408", "222/1504"),
    *(f"3541227928/{n}" for n in (214, 231, 904, 1287)),
)
"""Each reaches a rule that fewer than one history in a hundred does."""
RECORD = ("model", "record", "recording", "clues", "identity", "values", "evidence", "judge", "seed_rows", "removals")


def test_the_histories_reach_every_rule_and_few_are_refused(sqlite):
    figures = changing_histories(sqlite, 20, SEED)
    assert [rule for rule in REACHED if not figures.get(rule)] == []
    assert figures["stopped"] + figures["refused_to_follow"] < figures["applies"] / 20


@pytest.mark.parametrize("history", RARE)
def test_a_history_that_reaches_a_rare_rule(sqlite, history):
    assert play(sqlite, history)["applies"] >= ROUNDS


def test_on_postgres(postgres):
    assert changing_histories(postgres, 3, SEED)["applies"] > 2 * ROUNDS


def test_on_mysql(mysql_server):
    with mysql_server.database() as url, closing(MySQLFixture(f"{url}?ssl-mode=DISABLED")) as fixture:
        assert changing_histories(fixture, 2, SEED)["applies"] > ROUNDS


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (broken.makes_up_a_key_part, r"^A (deletion was lost|known row was adopted afresh): \('sys'"),
        (broken.forgets_renames, "^A seeded row was made a second time"),
        (broken.forgets_what_an_old_release_lacks, "^A deletion was lost"),
    ],
)
def test_it_catches(sqlite, fault, words):
    with fault(), pytest.raises(BrokenPromiseError, match=words):
        changing_histories(sqlite, 10, SEED, shrink=False)


def test_a_failure_is_cut_down_to_a_story_that_replays(sqlite):
    with broken.forgets_what_an_old_release_lacks():
        with pytest.raises(BrokenPromiseError) as failure:
            changing_histories(sqlite, 1, SEED)
        [story] = failure.value.__notes__
        history, steps = ast.literal_eval(re.search(r"play\(fixture, (.*)\)", story)[1])
        assert len(steps) <= 10
        assert "DELETE FROM" in story
        with pytest.raises(BrokenPromiseError, match=re.escape(str(failure.value))):
            play(sqlite, history, steps)


@pytest.mark.parametrize("module", RECORD)
def test_the_record_imports_nothing_of_the_product(module):
    tree = ast.parse(Path(__file__).with_name(f"{module}.py").read_text())
    assert not [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and "seedset" in node.module]
