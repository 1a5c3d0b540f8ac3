"""Cutting and joining a page's text gives what parsing and dumping it would."""

import json

from hypothesis import strategies as st
from pydantic_core import to_json

from seedset.ledger.page_text import PlainPage, ascii_lines, plain_bodies
from seedset.ledger.pages import dump
from tests.rows.support import random_test

PIECES = ["a", "ö", "€", "😀", "\\", "\\x41", "x", "\n", "\x7f", '"', "],[", ',"rows":[[', ']],"sources":"']
VALUES = st.none() | st.lists(st.sampled_from(PIECES), max_size=3).map("".join)
ROWS = st.lists(st.tuples(VALUES, VALUES), min_size=1, max_size=4)


@random_test(500, rows=ROWS)
def test_lines_are_escaped_as_a_page_is(rows):
    assert ascii_lines(b"\n".join(map(to_json, rows))) == list(map(dump, rows))


@random_test(500, rows=ROWS, name=VALUES)
def test_a_page_that_is_cut_keeps_its_other_entries(rows, name):
    digests = range(1, len(rows) + 1)
    [body] = plain_bodies({"name": name}, map(dump, rows), digests, 50)
    page = PlainPage.of(body)
    assert (page.rows(), tuple(page.sources)) == (rows, tuple(digests))
    shorter = page.with_lines(page.lines()[::2], digests[::2])
    assert json.loads(shorter)["name"] == name
    assert (PlainPage.of(shorter).rows(), tuple(PlainPage.of(shorter).sources)) == (rows[::2], tuple(digests[::2]))
    assert PlainPage.of(page.with_lines(page.lines(), ())).rows() == rows
