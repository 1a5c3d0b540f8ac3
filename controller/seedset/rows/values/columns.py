"""One column's cells, each in the normal spelling of the column's kind. The database does the conversion proper.

Most columns are already normal, so texts are tried a block at a time, by one pattern over all of them. Only a block
that fails is read text by text, and a text that repeats is read once and shared.
"""

import re
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import Any, NamedTuple, cast

from seedset.api.kinds import Kind, Part
from seedset.rows.limits import MAX_DEPTH
from seedset.rows.packed import Block, all_match, blocks_of, has_only_texts, is_unicode, packed_texts, unpacked
from seedset.rows.source_rows import Cell, Gap, Nested, Quoted
from seedset.rows.values import literals, numbers, times
from seedset.rows.values.arrays import NOT_A_LIST, read_array
from seedset.rows.values.literals import Convert
from seedset.rows.values.shell import read_document_value
from seedset.rows.values.untyped import RefusedJsonError, json_text, parse_json, read_untyped

_SAMPLE = 32
_REMEMBERED = 50_000
_NO_TEXT = {None, *Gap}


@dataclass(frozen=True)
class Reading:
    """How to read one column."""

    kind: Kind
    column: str
    element: Kind | None = None
    """Of an array."""
    decimal: str | None = None
    pattern: str | None = None
    """For `strptime`."""
    utc_mark: str = ""
    """To put after a timestamp."""
    structure: Part | None = None


class Normal(NamedTuple):
    """What `read_values` made of a column."""

    cells: list[Cell]
    """A new list, which the caller may change."""
    causes: dict[int, str]
    """Of each bad cell, by row index."""
    types: set[type]
    """Of the cells. Each look at a long column is a trip through memory, so this is found on the way."""


def read_values(cells: Sequence[Cell], reading: Reading) -> Normal:
    """Return each cell in the normal spelling of its kind, and the cause for each cell that has none."""
    column = _Column(reading)
    for block in blocks_of(cells):
        column.add(block)
    if column.has_decimal_comma:
        # Beside 1,5 the text 1.234 is more likely a thousand than one and a bit.
        for index, cell in enumerate(cells):
            if isinstance(cell, str) and numbers.has_two_readings(cell):
                column.causes[index] = numbers.AMBIGUOUS
    return Normal(column.cells, dict(sorted(column.causes.items())), column.types)


class _Column:
    """A column's normal cells as they grow. A bad cell stays as it was typed."""

    def __init__(self, reading: Reading) -> None:
        self.cells: list[Cell] = []
        self.causes: dict[int, str] = {}
        self.types: set[type] = set()
        self.has_decimal_comma = False
        self._reading = reading
        self._convert = _converter(reading)
        self._guesses_mark = reading.kind in (Kind.DECIMAL, Kind.FLOAT, Kind.MONEY) and reading.decimal is None
        self._normal: dict[Any, Cell] = {}
        self._bad: dict[Any, str] = {}

    def add(self, block: Block) -> None:
        cells: Sequence[Any] = unpacked(block)
        types: set[type] = {str} if has_only_texts(block) else set(map(type, cells))
        if Quoted in types or Nested in types:
            self._add_by_text(self._plain(cells))
        elif normal := self._read_whole(block, cells):
            self.cells += normal
            self.types |= types
        else:
            self._add_by_text(cells)

    def _read_whole(self, block: Block, cells: Sequence[Any]) -> Sequence[Cell] | None:
        """Return a block's normal cells, or None if it has an unusual text, or repeats that had better be shared."""
        if self._reading.kind is Kind.TEXT:
            return cells if is_unicode(block) else None
        return _read_block(block, cells, self._reading) if len(set(cells[:_SAMPLE])) == _SAMPLE else None

    def _add_by_text(self, cells: Sequence[Any]) -> None:
        if len(self._normal) > _REMEMBERED:
            self._normal, self._bad = {}, {}
        distinct = set(cells)
        if unknown := list(distinct.difference(self._normal, _NO_TEXT)):
            normal = _read_block(packed_texts(unknown), unknown, self._reading)
            self._normal.update(zip(unknown, normal or map(self._read, unknown), strict=True))
        if self._bad:
            self.causes |= {n: self._bad[cell] for n, cell in enumerate(cells, len(self.cells)) if cell in self._bad}
        self.cells += map(self._normal.get, cells, cells)
        self.types.update(map(type, map(self._normal.get, distinct, distinct)))

    def _plain(self, cells: Sequence[Any]) -> list[Any]:
        """Cells that are equal only if they mean the same."""
        if self._reading.kind is Kind.ARRAY:
            # As plain text, a map would pass for an array literal.
            maps = [n for n, cell in enumerate(cells, len(self.cells)) if type(cell) is Nested and cell[0] == "{"]
            self.causes |= dict.fromkeys(maps, NOT_A_LIST)
        unquote = json_text if self._reading.kind is Kind.UNTYPED else str
        return [unquote(c) if type(c) is Quoted else str(c) if type(c) is Nested else c for c in cells]

    def _read(self, text: str) -> Cell:
        try:
            value = self._convert(text)
            if value and not value.isascii() and not _is_unicode(value):
                raise ValueError(_HALF_A_PAIR)
        except ValueError as error:
            self._bad[text] = str(error) if text.strip() else f"is empty, and {error}"
            return text
        if self._guesses_mark and not self.has_decimal_comma:
            self.has_decimal_comma = numbers.has_decimal_comma(text)
        return text if value == text else value


_DAY = r"\d\d\d\d-\d\d-\d\d"
_CLOCK = r"(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d"
_NUMBER = r"-?[1-9]\d{0,99}(?:\.\d+|)|0(?:\.\d+|)|-0\.0*[1-9]\d*"
_REGULAR = {
    Kind.INTEGER: r"-?[1-9]\d*|0",
    Kind.DECIMAL: _NUMBER,
    Kind.FLOAT: _NUMBER,
    Kind.DATE: _DAY,
    Kind.TIME: _CLOCK,
    Kind.TIMESTAMP: rf"{_DAY}[ T]{_CLOCK}(?:\.\d{{1,6}}|)(?:Z|[-+](?:[01]\d|2[0-3])(?::[0-5]\d|)|)",
    Kind.UUID: r"[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}",
}


def _read_block(block: Block, texts: Sequence[str], reading: Reading) -> Sequence[str] | None:
    """The normal forms of a block's texts, if all have the commonest spelling of their kind."""
    regular = _REGULAR.get(reading.kind)
    if not regular or reading.pattern or (reading.decimal == "," and regular == _NUMBER):
        return None
    if not all_match(block, f"(?-u:{regular})"):
        return None
    try:
        if reading.kind is Kind.DATE:
            deque(map(date.fromisoformat, texts), maxlen=0)
        return times.read_iso_timestamps(texts, reading.utc_mark) if reading.kind is Kind.TIMESTAMP else texts
    except (ValueError, OverflowError):
        return None


def _converter(reading: Reading) -> Convert:
    kind, structure = reading.kind, reading.structure or Part(reading.kind)
    inner = [replace(reading, kind=part.kind, element=None, structure=part) for part in structure.parts]
    if kind is Kind.ARRAY:
        [element] = inner or [replace(reading, kind=reading.element or Kind.TEXT, element=None, structure=None)]
        return partial(read_array, element=element.kind, convert=_converter(element))
    if kind is Kind.RANGE:
        return partial(literals.read_range, bound=_part_converter(inner[0]) if inner else None)
    if kind is Kind.RECORD:
        return partial(literals.read_record, fields=list(map(_part_converter, inner))) if inner else str
    if kind is Kind.OTHER and inner:
        return partial(times.read_kept, read=cast("Callable[[str], str]", _converter(inner[0])))
    if kind is Kind.MONEY:
        return partial(literals.read_money, mark=reading.decimal, server_mark=structure.mark)
    if kind is Kind.UNTYPED:
        return partial(read_document_value if structure.extended_json else read_untyped, mark=reading.decimal)
    return _scalar_converter(reading)


def _part_converter(reading: Reading) -> Convert | None:
    """Return the reader of a range's bound or a record's field, or None if the server reads it in only one way."""
    if reading.kind in (Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT):
        return partial(literals.read_inner_number, read=_NUMBER_READERS[reading.kind], mark=reading.decimal)
    return None if reading.kind in _PLAIN_READERS else _converter(reading)


def _scalar_converter(reading: Reading) -> Convert:
    kind = reading.kind
    if kind in _NUMBER_READERS:
        return partial(_NUMBER_READERS[kind], mark=reading.decimal)
    if kind is Kind.TIMESTAMP:
        return partial(times.read_timestamp, column=reading.column, pattern=reading.pattern, utc_mark=reading.utc_mark)
    if kind in _TIME_READERS:
        return partial(_TIME_READERS[kind], column=reading.column, pattern=reading.pattern)
    return _PLAIN_READERS[kind]


_HALF_A_PAIR = "holds half of a UTF-16 surrogate pair, which is no character"
_uuid = re.compile(r"(?:urn:uuid:)?\{?([0-9a-f]{8})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{12})\}?")
_relative_range = re.compile(rf'\[[" ]*(?:{times.RELATIVE})[" ]*,|\[[^,]*,[" ]*(?:{times.RELATIVE})[" ]*[\])]', re.I)


def _is_unicode(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def _read_uuid(text: str) -> str:
    if found := _uuid.fullmatch(text.strip().lower()):
        return "-".join(found.groups())
    raise ValueError("is not a UUID")


def _read_binary(text: str) -> str:
    if not _is_unicode(text):
        raise ValueError(_HALF_A_PAIR)
    try:
        return "\\x" + (bytes.fromhex(text[2:]) if text.startswith("\\x") else text.encode()).hex()
    except ValueError:
        raise ValueError("starts with \\x, but pairs of hex digits do not follow") from None


def _read_json(text: str) -> str:
    try:
        value = parse_json(text)
        suspect = text.count("[") + text.count("{") > MAX_DEPTH or "\\u" in text
        whole = not suspect or _is_unicode(json_text(value))
    except RefusedJsonError as error:
        raise ValueError(f"is JSON in which {error}") from None
    except ValueError:
        raise ValueError("is not JSON text; a JSON string keeps its double quotes, as in '\"text\"'") from None
    if not whole:
        raise ValueError(_HALF_A_PAIR)
    return text


def _read_other(text: str) -> str:
    """As typed: `today` may be an enum's label, but not the bound of a range."""
    if _relative_range.match(text):
        raise ValueError(times.CHANGES_BY_THE_DAY)
    return text


_NUMBER_READERS = {
    Kind.INTEGER: numbers.read_integer,
    Kind.DECIMAL: numbers.read_decimal,
    Kind.FLOAT: numbers.read_float,
    Kind.INTERVAL: literals.read_interval,
}
_TIME_READERS = {Kind.DATE: times.read_date, Kind.TIME: times.read_time}
_PLAIN_READERS: dict[Kind, Convert] = {
    Kind.TEXT: str,
    Kind.OTHER: _read_other,
    Kind.BOOLEAN: numbers.read_boolean,
    Kind.UUID: _read_uuid,
    Kind.BINARY: _read_binary,
    Kind.JSON: _read_json,
}
