"""CSV as spreadsheets save it. The header is found by the key's columns, and tells the delimiter.

Whatever could be a damaged file is refused, because a row that is not read is a row that the merge removes.
"""

import csv
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from decimal import Decimal
from itertools import islice
from typing import NamedTuple

from seedset.api.errors import Reason
from seedset.api.sources import Source
from seedset.api.tables import TableSpec
from seedset.rows import limits
from seedset.rows.digest import line_digester
from seedset.rows.faults import SourceError
from seedset.rows.formats.builder import SourceRowsBuilder
from seedset.rows.formats.csv_batches import Batch, Columns, ParsedBatch, UnquotedBatch, batches_from
from seedset.rows.packed import PackedCells, all_match, has_cell, unpacked
from seedset.rows.source_rows import DELETE, RENAMED_FROM, Cell, Gap
from seedset.rows.values.numbers import read_decimal

_DELIMITERS = ",;\t|"
_COMMENT_PREFIXES = ("#", "//", "--")
_NOT_BLANK = r" *[^\s\x00-\x1f][^\x00]*"
_LINE = re.compile(r".*\n|.+")
_HEAD_LINES = 200
_HEAD_SIZE = 2**19
_is_total = re.compile(r" *(?:grand )?(?:totals?|sum|summe|gesamt|totaal|totale):? *", re.IGNORECASE).fullmatch


class _Header(NamedTuple):
    cells: list[str]
    delimiter: str
    line: int
    body_line: int
    body_offset: int

    @property
    def unnamed(self) -> list[int]:
        """The positions of the cells that have no name."""
        return [index for index, cell in enumerate(self.cells) if not cell.strip()]


def read_csv(
    text: str, source: Source, table: TableSpec, builder: SourceRowsBuilder, fault: Callable[[int, str], None]
) -> None:
    if source.delimiter in ('"', "\r", "\n"):
        raise SourceError(None, "delimiter cannot be a quote or a line end", Reason.INVALID_SPEC)
    text = without_comments(text, source)
    with _cells_of_any_size():
        header = _find_header(text, table.key, source)
        if text.count("\n") > builder.room:
            _count_rows(text, header, builder.room)
        _read_body(text, header, _names(header, table, source), source, builder, fault)
        if _ends_in_totals(builder.columns, source.decimal):
            fault(builder.lines[-1], "this row only sums up the rows above it: remove it")


@contextmanager
def _cells_of_any_size() -> Iterator[None]:
    previous = csv.field_size_limit(limits.MAX_BYTES)
    try:
        yield
    finally:
        csv.field_size_limit(previous)


class CsvLayout(NamedTuple):
    """How a CSV text is laid out."""

    names: list[str]
    """The name of each cell in a row, as `SourceRows` has it. One that is unnamed or ignored has the empty name."""
    delimiter: str
    spaced: bool
    """A space follows every delimiter, and is no part of a value."""
    header_line: int


def csv_layout(text: str, source: Source, table: TableSpec) -> CsvLayout:
    """Return the layout of a text that `read_csv` accepts."""
    text = without_comments(text, source)
    with _cells_of_any_size():
        header = _find_header(text, table.key, source)
    return CsvLayout(_names(header, table, source), header.delimiter, _is_spaced(text, header), header.line)


def without_comments(text: str, source: Source) -> str:
    """Return the text with each comment line turned into spaces, so that lines and offsets stay as they are."""
    if source.comment is None:
        return text
    delimiters = re.escape(source.delimiter or _DELIMITERS)
    spaces = "" if source.delimiter == " " else " *"  # Or a run of spaces would be tried from each of them.
    quoted_cell = rf'(?:^|(?<=[{delimiters}])){spaces}"[^"]*(?:""[^"]*)*"'
    pattern = re.compile(rf"^({re.escape(source.comment)}.*)|{quoted_cell}", re.MULTILINE)
    return pattern.sub(lambda found: " " * len(found[0]) if found[1] else found[0], text)


def _renames(source: Source) -> dict[str, str]:
    """Return what `renameColumns` and `ignoreColumns` make of folded names. An ignored column has the empty name."""
    return {_fold(old): new for old, new in (source.rename_columns | dict.fromkeys(source.ignore_columns, "")).items()}


def _fold(name: str) -> str:
    return name.strip().casefold()


def _find_header(text: str, key: list[str], source: Source) -> _Header:
    wanted, delimiters, renames = set(map(_fold, key)), source.delimiter or _DELIMITERS, _renames(source)
    head = [line[0] for line in islice(_LINE.finditer(text, 0, _HEAD_SIZE), _HEAD_LINES)]
    for index in range(len(head)):
        found = []
        for delimiter in delimiters:
            reader = csv.reader(head[index:], delimiter=delimiter, skipinitialspace=delimiter != " ")
            try:
                cells = next(reader)
            except csv.Error:
                continue
            if wanted <= {_fold(renames.get(_fold(cell), cell)) for cell in cells}:
                end = index + reader.line_num
                found.append(_Header(cells, delimiter, index + 1, end + 1, sum(map(len, head[:end]))))
        if found:
            header = max(found, key=lambda header: len(header.cells))
            if header.body_offset == _HEAD_SIZE < len(text):
                raise SourceError(header.line, f"the header does not end within the first {_HEAD_SIZE // 1024} KiB")
            _refuse_rows_above(head[:index], header)
            return header
    advice = "check its spelling and delimiter, or set renameColumns"
    if "\0" in head[0]:
        advice = "set encoding, as the file looks like UTF-16"
    raise SourceError(None, f"no header found: no line at the top names every key column ({', '.join(key)}); {advice}")


def _refuse_rows_above(lines: list[str], header: _Header) -> None:
    """Sorting a sheet with its header leaves rows above it, which must not pass for a title."""
    above = list(csv.reader([line.replace("\r", " ") for line in lines], delimiter=header.delimiter))
    full = [len(row) == len(header.cells) and sum(map(bool, row)) > 1 for row in above]
    if len(full) > 1 and all(full):
        raise SourceError(header.line, "the lines above this header look like rows: move the header to the top")


def _names(header: _Header, table: TableSpec, source: Source) -> list[str]:
    """The header's names, in the manifest's spelling where it has one. An unnamed or ignored column has none."""
    limits.check_width(sum(map(bool, header.cells)), header.line)
    renames = _renames(source)
    typed = [renames.get(_fold(cell), cell.strip()) for cell in header.cells]
    known = [RENAMED_FROM, DELETE, *table.columns, *table.key]
    spelling = {_fold(name): name for name in known if name not in typed}
    names = [name if name in known else spelling.get(_fold(name), name) for name in typed]
    first: dict[str, int] = {}
    for position, name in enumerate(names, 1):
        if name and first.setdefault(name, position) != position:
            raise SourceError(header.line, f"the header gives cells {first[name]} and {position} the same name")
    return names


def _is_spaced(text: str, header: _Header) -> bool:
    """Whether a space follows every delimiter of the file, and so belongs to it and not to the values."""
    delimiter = re.escape(header.delimiter)
    start = text.rfind("\n", 0, header.body_offset - 1) + 1
    if text.find(header.delimiter + " ", start, header.body_offset) < 0:
        return False
    marks = re.compile(rf'"[^"]*"|({delimiter}[^ "\n{delimiter}])').finditer(text, start)
    return not any(mark[1] for mark in marks)


def _batches(text: str, header: _Header) -> Iterator[Batch]:
    is_spaced = _is_spaced(text, header)
    return batches_from(text, header.body_offset, header.body_line, header.delimiter, is_spaced=is_spaced)


def _count_rows(text: str, header: _Header, room: int) -> None:
    """Refuse too many rows before any is kept."""
    for batch in _batches(text, header):
        room -= sum(map(bool, map(str.strip, map("".join, batch.rows))))
        if room < 0:
            raise limits.RowLimitError


def _read_body(
    text: str,
    header: _Header,
    names: list[str],
    source: Source,
    builder: SourceRowsBuilder,
    fault: Callable[[int, str], None],
) -> None:
    marker, meaning = ("", Gap.BLANK) if source.null_marker is None else (source.null_marker, None)
    builder.columns = {name: PackedCells() for name in names if name}
    digests_of_lines, filled, given = line_digester([names, header.delimiter, source.null_marker, source.decimal]), 0, 0
    for batch in _batches(text, header):
        if source.allow_short_rows:
            rows = batch.rows
            filled, given = filled + len(names) * sum(map(bool, rows)), given + sum(map(len, rows))
            limits.check_density(filled, given, batch.lines[0])
            batch = ParsedBatch([row and row + [""] * (len(names) - len(row)) for row in rows], batch.lines)
        columns = batch.columns(len(names))
        if not (columns and _all_regular(columns, header, names)):
            batch = _sift(batch, header, names, fault)
            columns = batch.columns(len(names))
        if columns:
            named = {name: cells for name, cells in zip(names, columns, strict=True) if name}
            builder.add_texts(named, batch.lines, marker, meaning)
        if isinstance(batch, UnquotedBatch) and all(names):  # An ignored column may hold a secret.
            builder.line_digests.fromlist(digests_of_lines(batch.texts))


def _ends_in_totals(columns: Mapping[str, Sequence[Cell]], mark: str | None) -> bool:
    """A last row that is called a total may be data. One that also holds a column's sum is not."""
    if not any(len(cells) > 2 and _is_total(str(cells[-1])) for cells in columns.values()):
        return False
    for cells in columns.values():
        with suppress(ValueError, ArithmeticError):
            *above, last = [Decimal(read_decimal(cell, mark) if isinstance(cell, str) else 0) for cell in cells]
            if last and sum(above) == last and sum(map(bool, above)) > 1:
                return True
    return False


def _all_regular(columns: Columns, header: _Header, names: list[str]) -> bool:
    """A quick proof that `_sift` would keep every row."""
    if any(any(unpacked(columns[index])) for index in header.unnamed):
        return False
    first = next((index for index, name in enumerate(names) if name), 0)
    return all_match(columns[first], _NOT_BLANK) and not has_cell(columns[first], header.cells[first])


def _sift(batch: Batch, header: _Header, names: list[str], fault: Callable[[int, str], None]) -> ParsedBatch:
    unnamed = header.unnamed
    kept, kept_lines = [], []
    for row, line in zip(batch.rows, batch.lines, strict=True):
        if not "".join(row).strip():
            continue
        if len(row) != len(names):
            advice = _advice_on_width(row, header)
            cells = "1 cell" if len(row) == 1 else f"{len(row)} cells"
            fault(line, f"the row has {cells}, and the header on line {header.line} has {len(names)}; {advice}")
        elif stray := [index for index in unnamed if row[index].strip()]:
            fault(line, f"cell {stray[0] + 1} has a value, but no name in the header on line {header.line}")
        elif row == header.cells and len(names) - len(unnamed) > 1:
            fault(line, "the header is repeated here: remove it, or give each file as a source of its own")
        else:
            kept.append(row)
            kept_lines.append(line)
    return ParsedBatch(kept, kept_lines)


def _advice_on_width(row: list[str], header: _Header) -> str:
    if prefix := next((each for each in _COMMENT_PREFIXES if row[0].startswith(each)), None):
        return f'if it is a comment, set comment: "{prefix}"'
    if len(row) > len(header.cells):
        return f"a value that holds {header.delimiter!r} needs double quotes"
    return "if the missing ones are meant to be empty, set allowShortRows"
