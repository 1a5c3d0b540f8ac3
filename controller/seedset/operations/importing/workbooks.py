"""Excel workbooks: a sheet for each table. A sheet is turned into CSV, whose reader knows what people do to sheets."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import datetime, time, timedelta
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from seedset.api.sources import Source
from seedset.api.tables import TableSpec
from seedset.driver_api.schema import Table
from seedset.operations.export.conventions import plurals, squashed
from seedset.operations.export.links import pointer
from seedset.operations.importing.contents import Record
from seedset.operations.importing.natural_keys import NaturalKey
from seedset.operations.importing.records import Records
from seedset.rows import Cell, Reading, limits, read_values
from seedset.rows.faults import SourceError
from seedset.rows.formats.builder import SourceRowsBuilder
from seedset.rows.formats.csv_rows import read_csv
from seedset.rows.values.untyped import json_cell, parse_json

_LINE_END = "\x01"
"""Stands for a line end within a cell, so that the CSV's lines are the sheet's rows. XML cannot hold this character."""
_HEAD_ROWS = 200
_DIGITS = 15
"""Excel keeps no more of a number. Further ones are an accident of binary fractions."""


def read_workbook(file: Path, records: Records) -> None:
    """Add the rows of each sheet that is neither empty nor skipped."""
    for title, rows in _sheets(file, records):
        if any(map(any, rows)) and (table := records.table(title, title, *plurals(title))):
            source = f"{file}, sheet {title}"
            try:
                _add_sheet(records, table, title, source, rows)
            except SourceError as error:
                records.contents.faults.add(source, error.line, error.cause)


def _sheets(file: Path, records: Records) -> list[tuple[str, list[list[str]]]]:
    """Return each sheet's title, and its cells as text. Only a second reading shows which cells are formulas."""
    load = partial(openpyxl.load_workbook, file, read_only=True, keep_links=False)
    sheets = []
    with _unpacking(file), closing(load(data_only=True)) as results, closing(load()) as formulas:
        for sheet, typed in zip(results.worksheets, formulas.worksheets, strict=True):
            if records.renamed(sheet.title) != "":
                pairs = zip(_rows(sheet), _rows(typed), strict=True)
                sheets.append((sheet.title, [list(map(partial(_text, sheet.title), *pair)) for pair in pairs]))
    return sheets


@contextmanager
def _unpacking(file: Path) -> Iterator[None]:
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > limits.MAX_BYTES:
                raise limits.too_large("once unpacked, the workbook is")
        with warnings.catch_warnings(action="ignore"):  # They are about styles and the like, which saving would lose.
            yield
    except SourceError:
        raise
    except Exception as error:  # The library has no error of its own for a damaged file.
        cause = getattr(error, "strerror", None) or "it is no .xlsx workbook, or is damaged, or has a password"
        raise SourceError(None, f"cannot be read: {cause}") from None


def _rows(sheet: Any) -> Iterator[Sequence[Any]]:
    sheet.reset_dimensions()  # Some programs state too small a size.
    cells = 0
    for row in sheet.iter_rows():
        if (cells := cells + 1 + len(row)) > limits.MAX_BYTES // 8:
            raise limits.too_large(f"with its empty cells, sheet {sheet.title} is")
        yield row


def _text(title: str, cell: Any, typed: Any) -> str:
    value = cell.value
    if cell.data_type == "e":
        raise SourceError(None, f"cell {title}!{cell.coordinate} holds the error {value}")
    if value is None and typed.data_type == "f" and cell.data_type == "n":
        cause = "is a formula with no saved result: open the workbook in a spreadsheet program, and save it"
        raise SourceError(None, f"cell {title}!{typed.coordinate} {cause}")
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        digits = str(int(value)) if abs(value) < 10**_DIGITS and value == int(value) else f"{value:.{_DIGITS}G}"
        # The format 00000 shows a postal code with its leading zeros.
        return digits.zfill(len(cell.number_format)) if re.fullmatch("0+", cell.number_format or "") else digits
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value).total_seconds()), 60)
        return f"{'-' * (value < timedelta())}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return re.sub(r"\r?\n|\r", _LINE_END, unescape(str(value))) if value is not None else ""


def _add_sheet(records: Records, table: Table, title: str, source: str, rows: list[list[str]]) -> None:
    known = (
        [cell.strip() for cell in row if cell.strip() and records.column(table, title, cell.strip())]
        for row in islice(rows, _HEAD_ROWS)
    )
    if not (header := max(known, key=len)):
        raise SourceError(None, f"no row at the top names a column of {table.name}")
    text, width = io.StringIO(), max(map(len, rows))
    csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(r + [""] * (width - len(r)) for r in rows)
    builder, spec = SourceRowsBuilder(limits.MAX_ROWS), TableSpec.model_construct(name=title, key=header)
    fault = partial(records.contents.faults.add, source)
    read_csv(text.getvalue(), Source.model_construct(delimiter=","), spec, builder, fault)
    added = [Record(source, line, {}) for line in builder.lines]
    for field, read in builder.columns.items():
        if records.renamed(title, field) == "":
            continue
        if not (column := records.column(table, title, field)):
            raise records.no_column(table, title, field)
        if added and column in added[0].cells:
            raise SourceError(None, f"the header names the column {column} twice")
        cells = [cell.replace(_LINE_END, "\n") if isinstance(cell, str) else cell for cell in read]
        has_keys = _has_natural_keys(records, table, column, records.renamed(title, field) or field, cells)
        if has_keys:
            records.link(table, column)
        for record, cell in zip(added, cells, strict=True):
            record.cells[column] = _natural_key(cell) if has_keys and isinstance(cell, str) else cell
    records.add(table, added)


def _has_natural_keys(records: Records, table: Table, column: str, field: str, cells: Sequence[Cell]) -> bool:
    """Tell whether a column names rows: under `role` it does, and under `role_id` if its values cannot be ids."""
    if not (pointer(table, column) or records.parent(table, column)):
        return False
    return squashed(field) != squashed(column) or bool(
        read_values(cells, Reading(table.columns[column].kind, column)).causes
    )


def _natural_key(text: str) -> NaturalKey:
    with suppress(ValueError):
        if text.startswith("[") and (parts := parse_json(text)):
            return NaturalKey(tuple(map(json_cell, parts)))
    return NaturalKey((text,))
