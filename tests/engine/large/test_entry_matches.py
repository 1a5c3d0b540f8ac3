"""Entries are matched by text as a plain comparison would, wherever their rows have moved in the seed."""

import json
from array import array
from unittest.mock import patch

import pytest

from seedset.driver_api import Page
from seedset.engine.load.large.entry_matches import match_by_text
from seedset.engine.load.large.row_ranges import RowRanges
from seedset.ledger.page_text import plain_bodies

HEADING = {"owner": "shop/access", "key": ["code"], "columns": ["code"], "types": ["text"]}


def pages_of(digests):
    bodies = plain_bodies(HEADING, (json.dumps([str(each)]) for each in digests), digests, 50)
    return [Page('rows:"items"', number, body) for number, body in enumerate(bodies)]


def digests(*parts):
    return array("Q", [each for part in parts for each in part])


@pytest.mark.parametrize("changes", [0, 1, 5, 200])
@pytest.mark.parametrize("is_shuffled", [False, True])
def test_just_the_rows_that_an_entry_equals_are_settled(chance, changes, is_shuffled):
    entries = [chance.getrandbits(64) for _ in range(1020)]
    rows = list(entries)
    for _ in range(changes):
        at = chance.randrange(len(rows))
        rows[at : at + chance.randint(0, 2)] = [chance.getrandbits(64) for _ in range(chance.randint(0, 2))]
    if is_shuffled:
        chance.shuffle(rows)
    pages, left_out, edited = chance.sample(pages_of(entries), 21), chance.choice(rows), chance.randrange(1020)
    lacking = {edited // 50: {hash((str(entries[edited]),))}}

    matches = match_by_text(digests(rows), pages, lacking, [left_out])

    settled = {*entries} & {*rows} - {left_out, entries[edited]}
    unsettled = [int(code) for page, _ in matches.pages if page.body for [code] in json.loads(page.body)["rows"]]
    assert (matches.count, matches.unmatched) == (len(settled), {*rows} - settled)
    assert sorted(unsettled) == sorted({*entries} - settled)
    assert sorted(each.id for each in matches.pages) == sorted(matches.page_digests)
    assert len(matches.page_digests) == len(pages)


def test_the_pages_of_a_seed_that_is_sorted_anew_are_not_held_back():
    with patch.object(RowRanges, "take", autospec=True, side_effect=RowRanges.take) as take:
        matches = match_by_text(digests(range(5000, 0, -1)), pages_of(range(1, 5001)), {})
    assert (take.call_count, matches.count) == (11, 5000)


def test_a_range_is_taken_once():
    ranges = RowRanges(digests(range(100)))
    assert ranges.take(digests(range(10, 60)))
    assert not ranges.take(digests(range(59, 100)))
    assert ranges.left() == [*range(10), *range(60, 100)]


@pytest.mark.parametrize("wanted", [[], [99, *range(20)], [*range(90, 100), 0], [*range(20), 21], range(40, 0, -1)])
def test_rows_that_do_not_follow_one_another_are_no_range(wanted):
    ranges = RowRanges(digests(range(100)))
    assert not ranges.take(digests(wanted))
    assert ranges.left() == list(range(100))
