"""Values with numbers or dates inside them: money, intervals, and PostgreSQL's ranges and records.

The server would read those parts by its own locale and guesses, so each is respelled here, and the rest stays as typed.
Each reader raises ValueError with a cause that does not quote the value.
"""

import re
from collections.abc import Callable, Sequence

from seedset.rows.values import numbers

Convert = Callable[[str], str | None]

_AMOUNT = rf"(?:(?<![^\W\d])[.,]{{1,2}})?[0-9](?:[0-9{numbers.SEPARATORS}]*[0-9])?"
_QUANTITY = r"(?<![0-9])(?:[0-9]{1,3}(?:['’\s][0-9]{3})+(?![0-9:])|[0-9]+)(?:[.,][0-9]+)*"
_FIELD = r'(?s:"(?:[^"\\]|\\.)*+"|\\.|[^,"\\{}])*+'
_BOUND = _FIELD.format(r")\]")
_RANGE = rf"([\[(])({_BOUND}),({_BOUND})([\])])"
_ONE_RANGE = rf"\s*(?:{_RANGE}|(?i:empty))\s*"
_RANGES = rf"{_ONE_RANGE}|\s*\{{(?:{_ONE_RANGE}(?:,{_ONE_RANGE})*|\s*)\}}\s*"
_RECORD_FIELD = rf"({_FIELD.format(')')})[,)]"
_RECORD = rf"\((?:{_FIELD.format(')')},)*+{_FIELD.format(')')}\)"


def read_money(text: str, mark: str | None, server_mark: str) -> str:
    """Return the amount with the server's decimal mark. A currency sign stays, for the server to check."""
    text = text.strip()
    if numbers.is_number(text):
        if mark is None and server_mark == "," and numbers.has_two_readings(text):
            raise ValueError(numbers.AMBIGUOUS)
        return numbers.read_decimal(text, mark).replace(".", server_mark)
    if len(amounts := re.findall(_AMOUNT, text)) != 1:
        raise ValueError("is not an amount of money")
    [amount] = amounts
    if mark not in (None, server_mark) and numbers.has_two_readings(amount):
        raise ValueError("has a currency sign, and a mark that the database reads otherwise: leave the sign out")
    try:
        number = numbers.read_decimal(amount, server_mark)  # As the server prints it, whatever the source's mark.
    except ValueError:
        number = numbers.read_decimal(amount, mark)
    return text.replace(amount, number.replace(".", server_mark))


def read_interval(text: str, mark: str | None) -> str:
    """Respell the quantities. To the server a comma or a space parts two of them, so `1,5 hours` is 29 hours."""

    def quantity(found: re.Match[str]) -> str:
        if text[found.start() - 1 : found.start()] == ":":  # Seconds, which have no thousands.
            return found[0].replace(",", ".")
        if found[0].isdigit():
            return found[0]
        try:
            return numbers.read_decimal(found[0], mark if numbers.has_two_readings(found[0]) else None)
        except ValueError as error:
            raise ValueError(f"has a quantity that {error}") from None

    return re.sub(_QUANTITY, quantity, text)


def read_range(text: str, bound: Convert | None) -> str:
    """Read a range or a multirange. With no `bound`, the bounds stay as typed."""
    if not re.fullmatch(_RANGES, text):
        raise ValueError('is not a range: write [low,high), with double quotes around a bound such as "1,5"')
    return re.sub(
        _RANGE,
        lambda found: f"{found[1]}{_part(found[2], bound, 'bound')},{_part(found[3], bound, 'bound')}{found[4]}",
        text,
    )


def read_record(text: str, fields: Sequence[Convert | None]) -> str:
    """Read a value of a composite type. A field with no reader stays as typed."""
    typed = re.findall(_RECORD_FIELD, text.strip()[1:]) if re.fullmatch(_RECORD, text.strip()) else []
    if len(typed) != max(len(fields), 1):
        raise ValueError(f"is not {len(fields)} fields in parentheses, with double quotes around one that has a comma")
    return "(" + ",".join(_part(each, read, "field") for each, read in zip(typed, fields, strict=False)) + ")"


def read_inner_number(text: str, read: Callable[[str, str | None], str], mark: str | None) -> str:
    """Read a bound or a field. Commas part those, so even a source with decimal commas may have a point there."""
    if mark != "," or "," in text or text.count(".") > 1:
        return read(text, mark)
    if numbers.has_two_readings(text):
        raise ValueError(numbers.POINT_IN_DOUBT)
    return read(text, ".")


def quoted(text: str) -> str:
    """Return a text as one part of an array, a range or a record."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def unquoted(text: str) -> str:
    """Return the text that such a part stands for."""
    return re.sub(r'\\(.)|(?<!^)"(")|"', lambda found: found[1] or found[2] or "", text, flags=re.DOTALL)


def _part(typed: str, read: Convert | None, noun: str) -> str:
    if not typed or not read:
        return typed
    try:
        return quoted(str(read(unquoted(typed))))
    except ValueError as error:
        raise ValueError(f"has a {noun} that {error}") from None
