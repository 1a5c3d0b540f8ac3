"""A first load's changes behave as the list that they stand for."""

import pytest

from seedset.api.many_changes import Inserts, ManyChanges, abridged, count_all
from seedset.api.report import Action, Change, count_actions

UPDATE = Change(Action.UPDATE, "groups", ("g",), "name")
LISTED = [UPDATE, *(Change(Action.INSERT, "items", (code, "x")) for code in "abcd"), UPDATE]
MANY = ManyChanges([[UPDATE], Inserts("items", ["abcd", "xxxx"]), [UPDATE]])


@pytest.mark.parametrize(
    "index", [0, 2, -1, slice(None), slice(2, 4), slice(4, 99), slice(4, 2), slice(None, None, -2)]
)
def test_an_index_or_a_slice(index):
    assert MANY[index] == LISTED[index]


def test_counts_and_equality():
    assert (len(MANY), count_all(MANY)) == (len(LISTED), count_actions(LISTED))
    assert MANY == LISTED != MANY[1:]


def test_abridging_cuts_only_the_inserts():
    assert abridged(MANY, 1) == [*LISTED[:2], UPDATE]
    assert abridged(LISTED, 1) == LISTED
