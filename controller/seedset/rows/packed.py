"""Long columns, kept as UTF-8 in blocks of cells. A cell that is an object of its own takes five times the memory.

Cells are joined by NUL. One that is not a plain text starts with U+0001, and a letter for its kind. A block in which a
value has one of those two characters stays unpacked.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import accumulate, chain, groupby, repeat
from operator import eq, itemgetter
from typing import Any, overload

from pydantic_core import SchemaValidator, core_schema

from seedset.rows.source_rows import Cell, Gap, Nested, Quoted

BLOCK = 512
"""Few enough rows for all their cells to stay in the processor's cache."""

Block = bytes | tuple[Cell, ...]

_MARK = "\x01"
_MARKS: dict[Any, str] = {None: f"{_MARK}0", Gap.LEFT_OUT: f"{_MARK}-", Gap.BLANK: f"{_MARK}b"}
_MARKED: dict[Any, Cell] = {mark: cell for cell, mark in _MARKS.items()}
_PREFIXES: dict[type, str] = {Quoted: f"{_MARK}q", Nested: f"{_MARK}n"}
_KINDS = {prefix: kind for kind, prefix in _PREFIXES.items()}
_TYPES = {ord(mark[1]): type(cell) for cell, mark in _MARKS.items()} | {ord(p[1]): kind for p, kind in _KINDS.items()}
_MARKS_BUT_DASH = re.compile(f"{_MARK}[^-]?".encode())
_SURROGATE_START = 0xED
_has_prefix = re.compile("|".join(_KINDS)).search


class PackedCells(Sequence[Cell]):
    """A column that can grow. Reading it block by block is quick, and jumping about in it is not."""

    def __init__(self, cells: Iterable[Cell] = ()) -> None:
        self._full: list[Block] = []
        self._rest: list[Cell] = []
        self._last_read: tuple[int, Sequence[Cell]] = (-1, ())
        self.extend(cells)

    def extend(self, cells: Iterable[Cell]) -> None:
        """Add cells at the end."""
        rest = self._rest
        rest += cells
        whole = len(rest) - len(rest) % BLOCK
        self._full += (_packed(rest[start : start + BLOCK]) for start in range(0, whole, BLOCK))
        del rest[:whole]

    def extend_texts(self, block: Block, count: int, marker: str, meaning: Gap | None) -> None:
        """Add a block of so many plain texts. Those that equal `marker` stand for `meaning`. Quicker than `extend`."""
        if self._rest or count != BLOCK or isinstance(block, tuple) or "\0" in marker:
            self.extend(meaning if text == marker else text for text in unpacked(block))
            return
        old, new, cells = _utf8(f"\0{marker}\0"), _utf8(f"\0{_MARKS[meaning]}\0"), b"\0%b\0" % block
        # Twice, since neighbours share the NUL between them.
        self._full.append(cells.replace(old, new).replace(old, new)[1:-1] if old in cells else block)

    def chunks(self, blocks: int) -> Iterator["PackedCells"]:
        """Yield the column in pieces of so many blocks, which stay packed."""
        for first in range(0, len(self._full) + bool(self._rest), blocks):
            chunk = PackedCells(self._rest if first + blocks > len(self._full) else ())
            chunk._full = self._full[first : first + blocks]
            yield chunk

    def blocks(self) -> list[Block]:
        """Return the blocks. Each but the last has `BLOCK` cells."""
        return [*self._full, _packed(self._rest)] if self._rest else self._full

    def __eq__(self, other: object) -> bool:
        """It stands in for a tuple, so it equals one."""
        return isinstance(other, tuple | PackedCells) and len(self) == len(other) and all(map(eq, self, other))

    __hash__ = None  # type: ignore[assignment]

    def __len__(self) -> int:
        return len(self._full) * BLOCK + len(self._rest)

    def __iter__(self) -> Iterator[Cell]:
        return chain(chain.from_iterable(map(unpacked, self._full)), self._rest)

    @overload
    def __getitem__(self, index: int) -> Cell: ...
    @overload
    def __getitem__(self, index: slice) -> list[Cell]: ...
    def __getitem__(self, index: int | slice) -> Cell | list[Cell]:
        places = range(len(self))[index]
        if isinstance(places, int):
            return self._block(places // BLOCK)[places % BLOCK]
        if places.step != 1:
            return list(self)[index]
        cells: list[Cell] = []
        for start in range(places.start - places.start % BLOCK, places.stop, BLOCK):
            cells += self._block(start // BLOCK)[max(places.start - start, 0) : places.stop - start]
        return cells

    def _block(self, number: int) -> Sequence[Cell]:
        if number == len(self._full):
            return self._rest
        last, cells = self._last_read
        if last != number:
            cells = unpacked(self._full[number])
            self._last_read = number, cells
        return cells


def as_packed(cells: Sequence[Cell]) -> PackedCells:
    """Return a column packed, which it may be already."""
    return cells if isinstance(cells, PackedCells) else PackedCells(cells)


def blocks_of(cells: Sequence[Cell]) -> list[Block]:
    """Return the blocks of a column, packed or not."""
    return as_packed(cells).blocks()


def cells_at(cells: Sequence[Cell], indexes: Sequence[int]) -> tuple[Cell, ...]:
    """Return a few of a column's cells, whose indexes are in order."""
    if not isinstance(cells, PackedCells):
        return tuple(map(cells.__getitem__, indexes))
    blocks, found = cells.blocks(), list[Cell]()
    for number, wanted in groupby(indexes, lambda index: index // BLOCK):
        block, places = blocks[number], [index % BLOCK for index in wanted]
        if isinstance(block, bytes):
            found += unpacked(b"\0".join(_cut_out(block, places)))
        else:
            found += map(block.__getitem__, places)
    return tuple(found)


def _cut_out(block: bytes, places: Iterable[int]) -> Iterator[bytes]:
    """Yield the cells at these places. `replace` counts off the NULs between, where `split` would make objects."""
    at = 0
    for place in places:
        if place > at:
            block = block[block.replace(b"\0", b" ", place - at - 1).find(0) + 1 :]
        at = place
        yield block.partition(b"\0")[0]


def can_be_packed(text: str) -> bool:
    """Tell whether any pieces of a text, in UTF-8 and joined by NUL, make a block."""
    return "\0" not in text and _MARK not in text


def packed_texts(texts: Sequence[str]) -> Block:
    """Return a block of plain texts."""
    return _utf8("\0".join(texts)) if can_be_packed("".join(texts)) else tuple(texts)


def has_only_texts(block: Block) -> bool:
    """Tell whether a block is packed, and all its cells are plain texts."""
    return isinstance(block, bytes) and ord(_MARK) not in block


def is_unicode(block: Block) -> bool:
    """Tell whether a block is packed, and has no half of a surrogate pair."""
    return isinstance(block, bytes) and (_SURROGATE_START not in block or all_match(block, "(?s:.*)"))


def all_match(block: Block, pattern: str) -> bool:
    """Tell whether each cell of a block matches a pattern in Rust's syntax. One that is not packed never does."""
    return isinstance(block, bytes) and _validator(pattern).isinstance_python(block)


@cache
def _validator(pattern: str) -> SchemaValidator:
    """Pydantic's regular expressions take a third of the time of `re`."""
    return SchemaValidator(core_schema.str_schema(pattern=rf"^(?:{pattern})(?:\x00(?:{pattern}))*$"))


def has_cell(block: Block, text: str) -> bool:
    """Tell whether a block has a cell with this plain text."""
    return _utf8(f"\0{text}\0") in b"\0%b\0" % block if isinstance(block, bytes) else text in block


def marked_types(block: bytes) -> Iterator[tuple[int, type]]:
    """Yield the index and the type of each cell that is not a plain text."""
    pieces = block.split(_MARK.encode())
    indexes = accumulate(map(bytes.count, pieces, repeat(b"\0")))
    return zip(indexes, map(_TYPES.__getitem__, map(itemgetter(0), pieces[1:])), strict=False)


def without_marks(block: bytes) -> bytes:
    """Return the cells' texts, joined by NUL. A cell that is left out has `-`, and NULL and a blank have none."""
    return _MARKS_BUT_DASH.sub(b"", block) if ord(_MARK) in block else block


def unpacked(block: Block) -> Sequence[Cell]:
    """Return a block's cells."""
    if not isinstance(block, bytes):
        return block
    joined = block.decode(errors="surrogatepass")
    texts = joined.split("\0")
    if _MARK not in joined:
        return texts
    if not _has_prefix(joined):
        return list(map(_MARKED.get, texts, texts))
    return [kind(text[2:]) if (kind := _KINDS.get(text[:2])) else _MARKED.get(text, text) for text in texts]


def encoded(block: Block) -> list[bytes]:
    """Return bytes for each cell of a block. They hold no NUL, and are equal only for cells of one kind and text."""
    if isinstance(block, bytes):
        return block.split(b"\0")
    return [f"{_MARK}r{type(cell).__name__}{cell!a}".encode() for cell in block]


def _packed(cells: Sequence[Any]) -> Block:
    types = list(map(type, cells))
    texts, marked = cells, len(cells) - types.count(str)
    if marked and _PREFIXES.keys().isdisjoint(types):
        texts = list(map(_MARKS.get, cells, cells))
    elif marked:
        texts = [_MARKS.get(cell) or _PREFIXES.get(type(cell), "") + cell for cell in cells]
    text = "\0".join(texts)
    has_own_marks = text.count(_MARK) > marked if marked else _MARK in text
    return tuple(cells) if has_own_marks or text.count("\0") >= len(cells) else _utf8(text)


def _utf8(text: str) -> bytes:
    """Half a surrogate pair passes, to be refused when its column is read."""
    return text.encode(errors="surrogatepass")
