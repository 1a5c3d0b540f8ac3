"""A packed column gives back the cells that it was given, each of its own kind."""

import random

import pytest

from seedset.rows import digest, revision
from seedset.rows.packed import (
    BLOCK,
    PackedCells,
    all_match,
    blocks_of,
    cells_at,
    encoded,
    has_cell,
    is_unicode,
    packed_texts,
)
from seedset.rows.source_rows import Gap, Nested, Quoted, SourceRows
from seedset.util.batches import batches
from tests.rows.support import SEED, table

PLAIN = ["", "a", "0", "b", "-", "Köln", "\ud800"]
MARKED = [None, Gap.BLANK, Gap.LEFT_OUT, Quoted("a"), Quoted(""), Nested("[]"), "[]"]
LIKE_MARKS = ["\x010", "\x01b", "\x01qa", "a\0b", "\0", Quoted("\x01"), Nested("\0")]
CHOICES = [PLAIN, PLAIN + MARKED[:3], PLAIN + MARKED, *([*PLAIN, *MARKED, cell] for cell in LIKE_MARKS)]


def typed(cells):
    return [(type(cell), cell) for cell in cells]


@pytest.mark.parametrize("count", [1, BLOCK, 2 * BLOCK + 7])
@pytest.mark.parametrize("choices", CHOICES)
def test_every_way_of_reading_gives_the_cells(choices, count):
    chance = random.Random(SEED)
    cells = chance.choices(choices, k=count)
    packed = PackedCells(cells[:5])
    packed.extend(cells[5:])
    assert typed(packed) == typed(cells)
    assert (*cells, "a") != packed == tuple(cells) != PackedCells([*cells[:-1], "other"])
    for part in (slice(3, None), slice(BLOCK - 1, BLOCK + 1), slice(-9, -2), slice(None, None, -3)):
        assert typed(packed[part]) == typed(cells[part])
    indexes = sorted(chance.sample(range(count), min(count, 20)))
    assert typed(cells_at(packed, indexes)) == typed(packed[n] for n in indexes) == typed(cells[n] for n in indexes)


@pytest.mark.parametrize("count", [0, 1, BLOCK, BLOCK + 1, 2 * BLOCK, 2 * BLOCK + 1, 4 * BLOCK, 5 * BLOCK + 7])
def test_chunks_are_the_slices_of_a_column(count):
    cells = random.Random(SEED).choices(PLAIN + MARKED, k=count)
    assert list(map(typed, PackedCells(cells).chunks(2))) == list(map(typed, batches(cells, 2 * BLOCK)))


@pytest.mark.parametrize(("text", "expected"), [("Köln", True), ("한", True), ("\ud800", False), ("a\udfff", False)])
def test_half_a_surrogate_pair_is_told_from_a_letter_that_starts_alike(text, expected):
    assert is_unicode(packed_texts(["a", text])) is expected


@pytest.mark.parametrize("more", [[], ["a\0b"]])
def test_only_a_whole_cell_is_found(more):
    block = packed_texts(["first", "Köln", *more, "last"])
    found = [text for text in ("first", "Köln", "last", "", "fir", "öl", "st", "a") if has_cell(block, text)]
    assert found == ["first", "Köln", "last"]


@pytest.mark.parametrize("odd", ["", "1\n", "\n1", "1a", "1\x001", "\ud800", None, Gap.BLANK, Quoted("1")])
@pytest.mark.parametrize("at", [0, 1, 2])
def test_one_odd_cell_keeps_a_block_from_matching(odd, at):
    cells = ["1", "none", "23"]
    assert all_match(blocks_of(cells)[0], "[0-9]+|none")
    cells[at] = odd
    assert not all_match(blocks_of(cells)[0], "[0-9]+|none")


@pytest.mark.parametrize("odd", ["a", "\x01b", "a\0b"])
@pytest.mark.parametrize(
    ("marker", "meaning"), [("", Gap.BLANK), ("NULL", None), ("NULL\0NULLs", None), ("\x01b", None)]
)
def test_a_marker_among_texts_stands_for_its_meaning(odd, marker, meaning):
    texts, packed = [marker, marker, marker, "NULL", "NULLs", "é", odd, ""] * (BLOCK // 8), PackedCells()
    for part in (texts, texts[:3], texts):
        packed.extend_texts(packed_texts(part), len(part), marker, meaning)
    assert list(packed) == [meaning if text == marker else text for text in (*texts, *texts[:3], *texts)]


def test_no_two_cells_are_encoded_alike():
    cells = PLAIN + MARKED + LIKE_MARKS
    alone = [encoded(blocks_of([cell])[0])[0] for cell in cells]
    together = encoded(blocks_of(cells)[0])
    assert not any(b"\0" in text for text in alone + together)
    assert len(set(zip(alone + together, typed(cells) * 2, strict=True))) == len({*alone, *together})


@pytest.mark.parametrize("choices", CHOICES)
def test_a_revision_is_the_same_from_packed_blocks_as_from_their_cells(choices, monkeypatch):
    cells = random.Random(SEED).choices(choices, k=20 * BLOCK)
    arguments = [table(rows="[]")], [[SourceRows("a", {"a": cells}, range(len(cells)))]]
    from_blocks = revision(*arguments)
    monkeypatch.setattr(digest, "blocks_of", lambda cells: [tuple(part) for part in batches(cells, BLOCK)])
    assert revision(*arguments) == from_blocks
