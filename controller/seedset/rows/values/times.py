"""Dates and times, to ISO 8601 in UTC. A spelling is read only if it has one possible reading.

Each reader raises ValueError with a cause that does not quote the value. A fraction of a second stays text, so it
may be finer than Python's microseconds.
"""

import re
from collections.abc import Callable, Sequence
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: n for n, name in enumerate(_MONTH_NAMES.split(), 1) for size in (3, None)} | {"sept": 9}
_INFINITIES = {"infinity": "infinity", "+infinity": "infinity", "-infinity": "-infinity"}
_MAX_LENGTH = 100
_NO_OFFSET = timedelta()
RELATIVE = "now|today|tomorrow|yesterday"
CHANGES_BY_THE_DAY = "would mean something else on every run: write a fixed value, or use generate"

_FLAGS = re.ASCII | re.IGNORECASE
_ZONE = r"(?: ?(?P<zone>Z|UTC|GMT)? ?(?:(?P<sign>[-+])(?P<hours>\d\d?)(?::?(?P<minutes>[0-5]\d))?)?)"
_FRACTION = r"(?:[.,](?P<fraction>\d+))?"
_clock = re.compile(
    rf"(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d){_FRACTION})?)? ?(?:(?P<half>[ap])\.?m\.?)?{_ZONE}",
    _FLAGS,
).fullmatch
_basic_clock = re.compile(
    rf"T(?P<hour>\d\d)(?:(?P<minute>\d\d)(?:(?P<second>\d\d){_FRACTION})?)?(?P<half>){_ZONE}", _FLAGS
).fullmatch
_clock_start = re.compile(r"(?<=\d)(?:T(?=\d\d?:)|(?=T\d)|,? (?:at )?(?=\d\d?(?::| ?[ap]\.?m\b)))", _FLAGS).search
_weekday = re.compile(r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\.?,? ", _FLAGS).match
_iso_day = re.compile(r"\d{8}|\d{4}-?W\d\d-?\d", re.ASCII).fullmatch
_ordinal_day = re.compile(r"(\d{4})-(\d{3})", re.ASCII).fullmatch
_YEAR, _DAY, _MONTH, _NAME = r"(?P<y>\d{4})", r"(?P<d>\d\d?)(?:st|nd|rd|th)?", r"(?P<m>\d\d?)", r"(?P<m>[a-z]{3,9})"
_GAP = r"(?:[-/ ]|[.,] ?)"
_day_spellings = [
    re.compile(pattern, _FLAGS).fullmatch
    for pattern in (
        rf"{_YEAR}(?:[-/]|\. ?){_MONTH}(?:[-/]|\. ?){_DAY}\.?",
        rf"{_YEAR}年{_MONTH}月{_DAY}日",
        rf"{_DAY}(?: of)?{_GAP}?{_NAME}{_GAP}?{_YEAR}",
        rf"{_NAME}{_GAP}{_DAY}{_GAP}{_YEAR}",
        rf"{_YEAR}{_GAP}{_NAME}{_GAP}{_DAY}",
    )
]
_year_last = re.compile(r"(\d\d?)(?:[-/]|\. ?)(\d\d?)(?:[-/]|\. ?)(\d{4})", re.ASCII).fullmatch
_ISO_CLOCK = r"\d\d:\d\d(?::\d\d(?:\.\d+)?)? ?(?:Z|[-+][\d:]+)?"
_iso_text = re.compile(rf"\d{{4}}-\d\d-\d\d(?:[ T]{_ISO_CLOCK})?|{_ISO_CLOCK}", re.ASCII).fullmatch
_serial_day = re.compile(r"\d{5}(?:[.,]\d+)?", re.ASCII).fullmatch
_short_year = re.compile(r"\d\d?[-/. ](?:\d\d?|[a-z]{3,9})[-/. ]\d\d", _FLAGS).fullmatch
_relative = re.compile(rf"\b(?:{RELATIVE}|current_(?:date|time|timestamp))\b", _FLAGS).search


class _Clock(NamedTuple):
    seconds: int = 0
    """Since midnight."""
    fraction: str = ""
    """With its point, or empty."""
    offset: int | None = None
    """In minutes east of UTC."""


def read_date(text: str, column: str, pattern: str | None) -> str:
    if infinity := _INFINITIES.get(text.strip().lower()):
        return infinity
    day, clock = _moment(text, column, pattern)
    if clock.seconds or clock.fraction:
        raise ValueError("has a time of day, and the column holds only dates")
    return day.isoformat()


def read_timestamp(text: str, column: str, pattern: str | None, utc_mark: str = "") -> str:
    if infinity := _INFINITIES.get(text.strip().lower()):
        return infinity
    day, clock = _moment(text, column, pattern)
    try:
        moment = datetime(day.year, day.month, day.day) + timedelta(0, clock.seconds - 60 * (clock.offset or 0))
    except OverflowError:
        raise ValueError("lies outside the years 1 to 9999 in UTC") from None
    return moment.isoformat(" ") + clock.fraction + utc_mark


def read_time(text: str, column: str, pattern: str | None) -> str:
    text = _tidy(text)
    found = _by_pattern(text, column, pattern) if pattern else None
    clock = found[1] if found else _read_clock(text, column)
    minutes, second = divmod(clock.seconds, 60)
    normal = f"{minutes // 60:02}:{minutes % 60:02}:{second:02}{clock.fraction}"
    if clock.offset is None:
        return normal
    return f"{normal}{'-' if clock.offset < 0 else '+'}{abs(clock.offset) // 60:02}:{abs(clock.offset) % 60:02}"


def read_kept(text: str, read: Callable[[str], str]) -> str:
    """Read a value that is stored as text. ISO 8601 keeps its spelling, since any other would be another value."""
    normal = read(text)
    return text if _iso_text(text) else normal


def read_iso_timestamps(texts: Sequence[str], utc_mark: str) -> Sequence[str]:
    """Many at once, all known to be ISO 8601 with seconds, and no finer than microseconds."""
    moments = list(map(datetime.fromisoformat, texts))
    typed = joined = "\n".join(texts) + "\n"
    joined = joined.replace("Z", "").replace("+00:00", "")
    if "+" in joined or joined.count("-") > 2 * len(texts):
        joined = "".join([f"{moment - (moment.utcoffset() or _NO_OFFSET)}\n" for moment in moments])
        joined = re.sub(r"[-+]\d\d:\d\d\n", "\n", joined)
    joined = joined.replace("T", " ")
    if "." in joined:
        joined = re.sub(r"\.0+\n|(\.\d*[1-9])0+\n", lambda found: (found[1] or "") + "\n", joined)
    joined = joined.replace("\n", utc_mark + "\n")
    return texts if joined == typed else joined.splitlines()


def normal_timestamp(text: str) -> str | None:
    """The normal form of a timestamp that a database keeps as text, or None if it is not one."""
    try:
        return read_timestamp(text, "", None)
    except ValueError:
        return None


def _tidy(text: str) -> str:
    if len(text) > _MAX_LENGTH:
        raise ValueError("is too long for a date or a time")
    return " ".join(text.split())


def _moment(text: str, column: str, pattern: str | None) -> tuple[date, _Clock]:
    text = _tidy(text)
    if pattern:
        if not re.search("%[YyGcx]", pattern):
            raise ValueError(f"cannot be read, since columns.{column}.format has no year (%Y)")
        if found := _by_pattern(text, column, pattern):
            return found
    if start := _clock_start(text):
        return _read_day(text[: start.start()], column), _read_clock(text[start.end() :], column)
    return _read_day(text, column), _Clock()


def _by_pattern(text: str, column: str, pattern: str) -> tuple[date, _Clock] | None:
    """None for ISO text that the pattern cannot have meant, which another source of the table may well use."""
    try:
        moment = datetime.strptime(text, pattern.strip())
    except (ValueError, re.error):
        if re.match(r"\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d", text) and not pattern.startswith(("%Y-%d", "%M:")):
            return None
        raise ValueError(f"does not match columns.{column}.format, {pattern}") from None
    offset = moment.utcoffset()
    seconds = moment.hour * 3600 + moment.minute * 60 + moment.second
    fraction = f".{moment.microsecond:06}".rstrip("0").rstrip(".")
    return moment.date(), _Clock(seconds, fraction, None if offset is None else offset // timedelta(minutes=1))


@lru_cache(maxsize=4096)
def _read_day(text: str, column: str) -> date:
    if weekday := _weekday(text):
        text = text[weekday.end() :]
    numbers = _day_numbers(text, column)
    try:
        if numbers:
            return date(*numbers)
        if _iso_day(text):
            return date.fromisoformat(text)
        if _ordinal_day(text) and (day := datetime.strptime(text, "%Y-%j").date()).year == int(text[:4]):
            return day
    except ValueError:
        raise ValueError("is not a day of the calendar") from None
    if _serial_day(text):
        raise ValueError("is not a date, but may be a spreadsheet's serial date: format its cell as YYYY-MM-DD")
    if _short_year(text):
        raise ValueError(f"has no four-digit year: write YYYY-MM-DD, or set columns.{column}.format")
    raise _unreadable(text, "a date: write YYYY-MM-DD", column)


def _day_numbers(text: str, column: str) -> tuple[int, int, int] | None:
    for spelling in _day_spellings:
        if found := spelling(text):
            month = int(found["m"]) if found["m"].isdigit() else _MONTHS.get(found["m"].lower())
            return None if month is None else (int(found["y"]), month, int(found["d"]))
    if not (found := _year_last(text)):
        return None
    first, second, year = map(int, found.groups())
    if first != second and 0 < first <= 12 and 0 < second <= 12:
        mark = text[len(found[1])]
        example = f"%d{mark}%m{mark}%Y or %m{mark}%d{mark}%Y"
        raise ValueError(f"could have the day or the month first: set columns.{column}.format, such as {example}")
    return year, min(first, second), max(first, second)


def _read_clock(text: str, column: str) -> _Clock:
    found = _basic_clock(text) or _clock(text.removeprefix("T"))
    if not found or not (found["minute"] or found["half"] or text[0] == "T"):
        raise _unreadable(text, "a time: write HH:MM:SS, with Z or +HH:MM for a zone", column)
    hour, minute, second = int(found["hour"]), int(found["minute"] or 0), int(found["second"] or 0)
    fraction = f".{found['fraction'] or ''}".rstrip("0").rstrip(".")
    on_the_dial = 1 <= hour <= 12 if found["half"] else hour < 24 or (hour, minute, second, fraction) == (24, 0, 0, "")
    if not on_the_dial or minute > 59 or second > 59 or int(found["hours"] or 0) > 23:
        raise ValueError("is not a time of day")
    if found["half"]:
        hour = hour % 12 + (12 if found["half"] in "pP" else 0)
    offset = 0 if found["zone"] else None
    if found["sign"]:
        offset = int(found["sign"] + "1") * (int(found["hours"]) * 60 + int(found["minutes"] or 0))
    return _Clock(hour * 3600 + minute * 60 + second, fraction, offset)


def _unreadable(text: str, wanted: str, column: str) -> ValueError:
    return ValueError(CHANGES_BY_THE_DAY if _relative(text) else f"is not {wanted}, or set columns.{column}.format")
