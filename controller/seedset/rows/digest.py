"""Digests of what a SeedSet says, apart from where and how its rows are stored: of the whole, and of each row."""

import hashlib
import json
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, repeat
from typing import Any

from xxhash import xxh3_64_intdigest

from seedset.api.tables import TableSpec
from seedset.rows.packed import BLOCK, blocks_of, encoded, marked_types, unpacked, without_marks
from seedset.rows.source_rows import Cell, Gap, Nested, Quoted, SourceRows
from seedset.util.batches import batches
from seedset.util.digests import stretch

_BATCH = 8192
_TAGS: dict[type, int] = {str: 0, Quoted: 1, Nested: 2, type(None): 3, Gap: 4}
_STAND_INS: dict[Any, str] = {None: "", Gap.LEFT_OUT: "-", Gap.BLANK: ""}


def revision(tables: Sequence[TableSpec], sources: Sequence[Sequence[SourceRows]]) -> str:
    digests = []
    for table, own in zip(tables, sources, strict=True):
        digest = hashlib.sha256()
        for piece in _pieces(table, own):
            digest.update(len(piece).to_bytes(8))
            digest.update(piece)
        digests.append(digest.digest())
    data = b"".join(sorted(digests))
    secret_column = any(column.sensitive for table in tables for column in table.columns.values())
    if secret_column or any(rows.sensitive for own in sources for rows in own):
        data = stretch(data, _json(["revision", *sorted(table.name for table in tables)])).encode()
    return "sha256:" + hashlib.sha256(data).hexdigest()


def _pieces(table: TableSpec, sources: Sequence[SourceRows]) -> Iterator[bytes]:
    # Without the defaults, a release that adds a setting changes no revision.
    yield _json(table.model_dump(mode="json", exclude={"rows", "rows_from"}, exclude_defaults=True))
    for rows in sources:
        names = sorted(rows.columns)
        yield _json([names, len(rows.lines), rows.overlay, rows.decimal, dict(rows.renamed_from)])
        for name in names:
            for blocks in batches(blocks_of(rows.columns[name]), _BATCH // BLOCK):
                packed = [block for block in blocks if isinstance(block, bytes)]
                if len(packed) == len(blocks):
                    yield from _packed_pieces(b"\0".join(packed))
                else:
                    yield from _cell_pieces(list(chain.from_iterable(map(unpacked, blocks))))


def _packed_pieces(cells: bytes) -> tuple[bytes, ...]:
    """Return the same as `_cell_pieces`, with no need to unpack."""
    tags = bytearray()
    for index, kind in marked_types(cells):
        tags = tags or bytearray(cells.count(0) + 1)
        tags[index] = _TAGS[kind]
    return bytes(tags), without_marks(cells), b""


def _cell_pieces(cells: Sequence[Cell]) -> Iterator[bytes]:
    texts: Sequence[Any] = cells
    if set(map(type, cells)) == {str}:
        yield b""
    else:
        yield bytes(map(_TAGS.__getitem__, map(type, cells)))
        texts = list(map(_STAND_INS.get, cells, cells))
    joined = "\0".join(texts)
    yield joined.encode(errors="surrogatepass")
    # Only a NUL inside a value leaves it open where the cells end.
    yield b"" if joined.count("\0") < len(texts) else _json(list(map(len, texts)))


def row_digests(rows: SourceRows) -> "array[int]":
    """Return a 64-bit digest of each row as it was typed, with its columns' names. It is quick, and hides nothing."""
    names = sorted(rows.columns)
    seed, digests = xxh3_64_intdigest(_json([names, rows.decimal, rows.loose_names])), array("Q")
    for blocks in zip(*(blocks_of(rows.columns[name]) for name in names), strict=True):
        lines = map(b"\0".join, zip(*map(encoded, blocks), strict=True))
        digests.extend(map(xxh3_64_intdigest, lines, repeat(seed)))
    return digests


def line_digester(reading: object) -> Callable[[Iterable[bytes]], list[int]]:
    """Return what does for lines as `row_digests` does for rows. `reading` is all that decides what a line means."""
    seed = xxh3_64_intdigest(_json(reading))
    return lambda lines: list(map(xxh3_64_intdigest, lines, repeat(seed)))


def _json(value: object) -> bytes:
    return json.dumps(value, sort_keys=True).encode()
