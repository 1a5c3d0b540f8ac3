"""Every source of every table, read in the order in which it counts."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from types import MappingProxyType

from seedset.api.errors import Reason
from seedset.api.run import Resources
from seedset.api.sources import Source
from seedset.api.tables import TableSpec
from seedset.rows import limits
from seedset.rows.digest import row_digests
from seedset.rows.faults import Faults, SourceError
from seedset.rows.fetch import text as fetch
from seedset.rows.formats.builder import SourceRowsBuilder
from seedset.rows.formats.csv_rows import read_csv
from seedset.rows.formats.json_rows import read_json, read_json_lines
from seedset.rows.keys import key_shape, old_keys
from seedset.rows.mistakes import refuse_code_fence, refuse_django_fixture
from seedset.rows.source_rows import RENAMED_FROM, SourceRows

_FORMATS = {".csv": "CSV", ".tsv": "CSV", ".json": "JSON", ".jsonl": "JSONL", ".ndjson": "JSONL"}

PACKED_FROM_ROWS = 2000

Fetched = bytes | SourceError
"""A source's content, or why it cannot be had."""


def read_tables(tables: Sequence[TableSpec], resources: Resources) -> list[list[SourceRows]]:
    """Fetch and parse every source. Return for each table its `rowsFrom`, then its `rows`, then its overlays."""
    return parse_sources(tables, fetch_sources(tables, resources))


def fetch_sources(tables: Sequence[TableSpec], resources: Resources) -> Iterator[Fetched]:
    """Yield the content of each source, in the order of `read_tables`."""
    for table in tables:
        for _, source in named_sources(table):
            secret = source.secret_key_ref is not None or any(column.sensitive for column in table.columns.values())
            try:
                yield fetch.read_bytes(source, resources, secret)
            except SourceError as error:
                yield error


def parse_sources(tables: Sequence[TableSpec], fetched: Iterator[Fetched]) -> list[list[SourceRows]]:
    """Parse what `fetch_sources` gives, and fail with the faults of all the sources together."""
    faults = Faults()
    reasons = set()
    room = limits.MAX_ROWS
    parsed: list[list[SourceRows]] = []
    for table in tables:
        parsed.append([])
        for name, source in named_sources(table):
            builder = SourceRowsBuilder(room)
            try:
                rows = _parse_source(name, source, table, _text(source, next(fetched)), builder, faults)
            except SourceError as error:
                faults.add(name, error.line, error.cause)
                reasons.add(error.reason)
                if isinstance(error, limits.RowLimitError):
                    faults.raise_if_any()
                continue
            rows = _with_old_keys(rows, table, tables, faults)
            rows = _with_digests(rows, builder.line_digests)
            room -= len(rows.lines)
            parsed[-1].append(rows)
    # A source that is missing may yet appear, so that reason, which is retried soonest, goes before bad rows.
    first = [reason for reason in (Reason.INVALID_SPEC, Reason.SOURCE_UNAVAILABLE) if reason in reasons]
    faults.raise_if_any(first[0] if first else Reason.INVALID_ROWS)
    return parsed


def source_format(source: Source) -> str:
    """`format`, or else what the ending of the source's name says."""
    name = fetch.file_name(source).removesuffix(".gz")
    return source.format or next((syntax for ending, syntax in _FORMATS.items() if name.endswith(ending)), "YAML")


def named_sources(table: TableSpec) -> Iterator[tuple[str, Source]]:
    """The table's sources in the order in which they count, each with its name in messages."""
    listed = [(fetch.label(source, f"{table.name}.rowsFrom[{n}]"), source) for n, source in enumerate(table.rows_from)]
    yield from (entry for entry in listed if not entry[1].overlay)
    if table.rows is not None:
        yield f"{table.name}.rows", Source.model_construct(text=table.rows)
    yield from (entry for entry in listed if entry[1].overlay)


def _text(source: Source, content: Fetched) -> str:
    if isinstance(content, SourceError):
        raise content
    return fetch.as_text(source, content)


def _parse_source(
    name: str, source: Source, table: TableSpec, text: str, builder: SourceRowsBuilder, faults: Faults
) -> SourceRows:
    sensitive, syntax = source.secret_key_ref is not None, source_format(source)
    if not text or text.isspace():
        empty = {"CSV": "keep the header", "JSONL": "write rows: '[]' in its place"}.get(syntax, "write []")
        raise SourceError(None, f"the source has no content; for an empty table, {empty}")
    refuse_code_fence(text)
    if syntax == "CSV":
        read_csv(text, source, table, builder, partial(faults.add, name))
    elif syntax == "JSON":
        read_json(text, builder)
    elif syntax == "JSONL":
        read_json_lines(text, builder)
    else:
        from seedset.rows.formats.yaml_rows import read_yaml

        read_yaml(text, builder)
    builder.flush()
    refuse_django_fixture(builder.columns, table)
    is_csv = syntax == "CSV"
    names = {each: each for each in builder.columns} if is_csv else _column_names(builder.columns, source)
    packed, is_long = builder.columns, len(builder.lines) >= PACKED_FROM_ROWS
    columns = MappingProxyType({new: packed[old] if is_long else tuple(packed[old]) for new, old in names.items()})
    lines = memoryview(builder.lines).toreadonly()
    rows = SourceRows(name, columns, lines, {}, source.overlay, sensitive, source.decimal, is_csv)
    return (
        replace(rows, warnings=_like_comments(rows, table)) if is_csv and not source.comment and "#" in text else rows
    )


def _with_digests(rows: SourceRows, of_lines: "array[int]") -> SourceRows:
    are_whole = len(of_lines) == len(rows.lines)
    return replace(rows, row_digests=(lambda: of_lines) if are_whole else cache(partial(row_digests, rows)))


def _column_names(given: Iterable[str], source: Source) -> dict[str, str]:
    """Return, for each column of the table that a source fills, the name that the source has for it."""
    names: dict[str, str] = {}
    for old in given:
        new = source.rename_columns.get(old, old)
        if old not in source.ignore_columns and names.setdefault(new, old) != old:
            raise SourceError(None, f"renameColumns gives two columns the name {new}")
    return names


def _like_comments(rows: SourceRows, table: TableSpec) -> tuple[tuple[int, str], ...]:
    """Return a warning for the first CSV row whose key begins with `#`: somebody may have meant to comment it out."""
    for name in table.key:
        for cell, line in zip(rows.columns.get(name, ()), rows.lines, strict=False):
            if isinstance(cell, str) and cell.startswith("#"):
                advice = 'set comment: "#" to skip such lines, and put quotes around a key that really begins so'
                return ((line, f"the key begins with #, and is read as a row: {advice}"),)
    return ()


def _with_old_keys(rows: SourceRows, table: TableSpec, tables: Sequence[TableSpec], faults: Faults) -> SourceRows:
    """Return the rows with their `_renamedFrom` column parsed into `renamed_from`."""
    if RENAMED_FROM not in rows.columns:
        return rows
    shape, columns, renamed_from = key_shape(table, tables), dict(rows.columns), {}
    for index, cell in enumerate(columns.pop(RENAMED_FROM)):
        if not isinstance(cell, str) or not cell:
            continue
        try:
            if keys := old_keys(cell, shape, nulls=table.null_keys):
                renamed_from[index] = keys
        except ValueError as error:
            faults.add(rows.source, rows.lines[index], str(error), column=RENAMED_FROM)
    return replace(rows, columns=MappingProxyType(columns), renamed_from=MappingProxyType(renamed_from))
