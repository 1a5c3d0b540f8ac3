"""Canonical text on PostgreSQL: what `value::text` gives under the driver's fixed settings.

The server converts. Only a value whose normal form is known to be that text already is spared the trip.
"""

import json
import re
from collections.abc import Collection, Sequence
from datetime import UTC, date, datetime, time
from itertools import repeat

from seedset.driver_api import Kind, Refused, batches
from seedset.drivers.postgres.catalog import PostgresColumn
from seedset.drivers.postgres.session import DataError, Session
from seedset.drivers.postgres.types import UNSIGNED

MOST_REFUSALS = 50
"""Each costs several round trips to find. Values after these are left unconverted."""

_SAFE_INTEGER_WIDTH = {"int2": 4, "int4": 9, "int8": 18}
_FREE_TEXT = (Kind.TEXT, Kind.JSON, Kind.ARRAY, Kind.OTHER, Kind.MONEY, Kind.INTERVAL, Kind.RANGE, Kind.RECORD)
_OFFSET_TIME = re.compile(r"(\d\d:\d\d:\d\d)(\.\d+)?([-+]\d\d:\d\d)")
_one_byte = re.compile(r"[\0-\x7f]?|\\[0-3][0-7][0-7]").fullmatch
_MOVING_DAY = re.compile(r"\b(now|today|tomorrow|yesterday)\b", re.IGNORECASE)


def convert(session: Session, column: PostgresColumn, values: Collection[str]) -> dict[str, str | Refused]:
    converted: dict[str, str | Refused] = {}
    if column.kind in _FREE_TEXT and any("\0" in "".join(batch) for batch in batches(values, 500)):
        converted = {text: Refused("PostgreSQL cannot store a NUL character") for text in values if "\0" in text}
    if column.is_range:
        converted |= {text: Refused("it changes by the day") for text in filter(_MOVING_DAY.search, values)}
    if column.base.removeprefix("_") in UNSIGNED:  # The server would wrap it around.
        converted |= {text: Refused("it is negative") for text in values if "-" in text}
    if column.base == "char":  # The server would keep the first byte.
        converted |= {text: Refused("it is longer than one byte") for text in values if not _one_byte(text)}
    asked = {text: None for text in _in_doubt(column, values) if not isinstance(converted.get(text), Refused)}
    refusals = 0
    pending = list(batches(asked, 20_000))[::-1]
    while pending and refusals < MOST_REFUSALS:
        batch = pending.pop()
        try:
            converted.update(zip(batch, _ask(session, column, batch), strict=True))
        except DataError as error:
            if len(batch) == 1:
                converted[batch[0]] = Refused(str(error))
                refusals += 1
            else:
                pending += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
    return converted


def _in_doubt(column: PostgresColumn, values: Collection[str]) -> Collection[str]:
    """The values that are not sure to fit the column as they are."""
    if column.domain:
        return values
    if column.base in ("bool", "date", "uuid", "bytea"):
        return ()
    if column.base in ("text", "varchar", *_SAFE_INTEGER_WIDTH):
        width = _SAFE_INTEGER_WIDTH.get(column.base, column.length)
        if width is None or max(map(len, values), default=0) <= width:
            return ()
        return [text for text in values if len(text) > width]
    if column.kind is Kind.TIMESTAMP and column.modifier in (-1, 6):
        mark = column.utc_mark
        shortest, longest = len("2000-01-01 00:00:00" + mark), len("2000-01-01 00:00:00.000001" + mark)
        lengths = set(map(len, values))
        if lengths <= {*range(shortest, longest + 1)} and all(map(str.endswith, values, repeat(mark))):
            return ()
        return [text for text in values if not (shortest <= len(text) <= longest and text.endswith(mark))]
    if column.scale and column.scale[0] > 0:
        before, after = column.scale
        fraction = rf"\.\d{{{after}}}" if after else ""
        fitting = rf"(?:0|-?[1-9]\d{{0,{before - 1}}}){fraction}"
        return re.findall(rf"\n(?!{fitting}$)(.+)", "\n" + "\n".join(values), re.MULTILINE)
    return values


def _ask(session: Session, column: PostgresColumn, texts: Sequence[str]) -> list[str]:
    inputs = [_as_input(column, text) for text in texts]
    if column.kind is Kind.JSON:
        source = "json_array_elements_text($1) WITH ORDINALITY r (v, place)"
        query, bound = f"SELECT v::{column.type}::text FROM {source} ORDER BY place", inputs
        return [text for (text,) in session.probe(query, json.dumps(bound, ensure_ascii=False))]
    # Unlike a cast, this reads a value as an INSERT would: one that is too long is an error.
    source = f"ROWS FROM (json_to_recordset($1) AS (v {column.type})) WITH ORDINALITY r (v, place)"
    records = json.dumps([{"v": text} for text in inputs], ensure_ascii=False)
    return [text for (text,) in session.probe(f"SELECT v::text FROM {source} ORDER BY place", records)]


def _as_input(column: PostgresColumn, text: str) -> str:
    if column.kind is Kind.ARRAY and text.startswith("[") and text.endswith("]"):
        return _array_literal(json.loads(text))
    if column.base == "time" and (found := _OFFSET_TIME.fullmatch(text)):  # The server would drop the offset.
        moment = datetime.combine(date(2000, 1, 2), time.fromisoformat(found[1] + found[3]))
        return f"{moment.astimezone(UTC):%H:%M:%S}{found[2] or ''}"
    return text


def _array_literal(item: object) -> str:
    if isinstance(item, list):
        return "{" + ",".join(map(_array_literal, item)) + "}"
    return "NULL" if item is None else '"' + str(item).replace("\\", "\\\\").replace('"', '\\"') + '"'
