"""Cuts the body of a CSV text into batches of rows, which can also be had as columns."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import chain, count, islice
from typing import NamedTuple

from seedset.rows.faults import SourceError
from seedset.rows.packed import BLOCK, Block, can_be_packed, packed_texts
from seedset.util.batches import batches

_CHUNK = 2**18

Columns = Sequence[Block]


class ParsedBatch(NamedTuple):
    """Rows that `csv` has read."""

    rows: list[list[str]]
    lines: Sequence[int]
    """The line on which each starts."""

    def columns(self, width: int) -> Columns | None:
        """Return None unless every row has so many cells."""
        is_even = set(map(len, self.rows)) == {width}
        return list(map(packed_texts, zip(*self.rows, strict=True))) if is_even else None


class UnquotedBatch(NamedTuple):
    """Lines with no quote, each of which is a row. Splitting them all at once is quicker than `csv`."""

    texts: Sequence[bytes]
    """In UTF-8, each with its line feed."""
    lines: Sequence[int]
    delimiter: str

    @property
    def rows(self) -> list[list[str]]:
        """The cells of each line."""
        texts = (text[:-1].decode(errors="surrogatepass") for text in self.texts)
        return [text.split(self.delimiter) if text else [] for text in texts]

    def columns(self, width: int) -> Columns | None:
        """Return None unless every row has so many cells."""
        delimiter, rows = self.delimiter.encode(), len(self.texts)
        cells = delimiter.join(self.texts).split(delimiter)
        last = b"".join(cells[width - 1 :: width])
        if len(cells) != rows * width or last.count(b"\n") != rows:  # Every line must end in the last column.
            return None
        return [*(b"\0".join(cells[index::width]) for index in range(width - 1)), last[:-1].replace(b"\n", b"\0")]


Batch = ParsedBatch | UnquotedBatch


def batches_from(text: str, offset: int, line: int, delimiter: str, *, is_spaced: bool) -> Iterator[Batch]:
    """Yield the rows from an offset on, which is the start of this line."""
    chunks = _chunks(text, offset)
    if is_spaced or '"' in text or "\r" in text or not can_be_packed(text):
        return _parsed(chunks, line, delimiter, is_spaced)
    parts = zip(count(line, BLOCK), batches(chain.from_iterable(map(_encoded_lines, chunks)), BLOCK))
    return (UnquotedBatch(part, range(start, start + len(part)), delimiter) for start, part in parts)


def _chunks(text: str, offset: int) -> Iterator[str]:
    """The text in pieces of whole lines, since a StringIO takes four bytes a character."""
    while offset < len(text):
        end = text.find("\n", offset + _CHUNK) + 1 or len(text)
        yield text[offset:end]
        offset = end


def _encoded_lines(chunk: str) -> list[bytes]:
    """Return the lines in UTF-8. The file's last gets the line feed that it may lack."""
    ended = chunk if chunk.endswith("\n") else chunk + "\n"
    return io.BytesIO(ended.encode(errors="surrogatepass")).readlines()


def _parsed(chunks: Iterator[str], first_line: int, delimiter: str, is_spaced: bool) -> Iterator[ParsedBatch]:
    lines = chain.from_iterable(io.StringIO(chunk, newline="\n") for chunk in chunks)
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=is_spaced)
    while True:
        line = first_line + reader.line_num
        rows: list[list[str]] = []
        try:
            rows.extend(islice(reader, BLOCK))
        except csv.Error as error:
            raise SourceError(_starts(rows, line)[-1], _explain(error)) from None
        if not rows:
            return
        one_line_each = first_line + reader.line_num == line + len(rows)
        yield ParsedBatch(rows, range(line, line + len(rows)) if one_line_each else _starts(rows, line)[:-1])


def _starts(rows: list[list[str]], line: int) -> list[int]:
    """The first line of each row, and of the one after them."""
    starts = [line]
    for row in rows:
        starts.append(starts[-1] + 1 + "".join(row).count("\n"))
    return starts


def _explain(error: csv.Error) -> str:
    if "end of data" in str(error):
        return "a quote opens in this row and never closes"
    if "expected after" in str(error):
        return 'text follows a closing quote; inside a quoted cell, write a quote as ""'
    return "a carriage return stands in a cell that is not quoted"
