"""Cuts and joins the text of a page of entries, for the runs that have too many pages to parse them.

This rests on the order of a page's fields, and on JSON's escaping: inside a string, a quote never follows a comma or a
bracket unless it is the one that ends the string.
"""

import struct
from array import array
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple, Self

from pydantic import TypeAdapter
from pydantic_core import from_json

from seedset.driver_api.schema import Value, Values
from seedset.ledger.pages import dump, texts_within_limit
from seedset.util.digests import from_big_endian

_IDS = ',"ids":'
_ROWS = ',"rows":[['
_BETWEEN_ROWS = "],["
_SOURCES = ']],"sources":"'
_FOUR_BYTE_STARTS = range(0xF0, 0xF5)
_id_list = TypeAdapter(Values, config={"defer_build": True, "cache_strings": False})


class SplitPage(NamedTuple):
    """A page's text without its ids, which is the same in databases that were seeded alike, and the ids."""

    text: str
    ids: Values


def split_ids(body: str) -> SplitPage:
    """Cut the ids off the end of a page's text. A page that has none there, or is damaged, stays whole."""
    text, _, rest = body.rpartition(_IDS)
    try:
        return SplitPage(text, _id_list.validate_json(rest.removesuffix("}"))) if text else SplitPage(body, ())
    except ValueError:
        return SplitPage(body, ())


def with_ids(text: str, ids: Sequence[Value]) -> str:
    """Return the body of a page that `split_ids` has cut, with these ids."""
    return f"{text}{_IDS}{dump(ids)}}}"


def sources_text(digests: Sequence[int]) -> str:
    """Return a page's `sources`: for each entry, the 64-bit digest of the seed row that it equals, or else 0."""
    return b64encode(struct.pack(f">{len(digests)}Q", *digests)).decode()


def ascii_lines(lines: bytes) -> list[str]:
    r"""Return lines of JSON with every character outside ASCII escaped, as `dump` does.

    Python's own escapes are far quicker than writing each line again. They are JSON's but for `\x`, which is put right
    unless a value has a backslash, and for `\U`, which is for the characters of four bytes.
    """
    if lines.isascii():
        return lines.decode().split("\n")
    if (b"\\" in lines and b"\\\\" in lines) or any(start in lines for start in _FOUR_BYTE_STARTS):
        return [dump(from_json(line)) for line in lines.split(b"\n")]
    return b"\\u00".join(lines.decode().encode("ascii", "backslashreplace").split(b"\\x")).decode().split("\n")


def plain_bodies(heading: object, rows: Iterable[str], sources: Iterable[int], most: int) -> Iterator[str]:
    """Yield the bodies of pages for entries that are JSON already, each with the digest of its seed row."""
    start = dump(heading).removesuffix("}")

    def body(part: Sequence[tuple[str, int]]) -> str:
        lines, digests = zip(*part, strict=True)
        return f'{start},"rows":[{",".join(lines)}],"sources":"{sources_text(digests)}"}}'

    return texts_within_limit(zip(rows, sources, strict=True), most, body)


class PlainPage(NamedTuple):
    """A page that has nothing but values, and perhaps `sources`."""

    body: str
    start: int
    end: int
    """The values lie between the two."""
    sources: "array[int]"

    @classmethod
    def of(cls, body: str) -> Self | None:
        """Return None for a page with notes, ids or digests of sensitive values, or one that is damaged."""
        start, end = body.find(_ROWS) + len(_ROWS), body.rfind(_SOURCES)
        if start < len(_ROWS):
            return None
        if end < 0:
            return cls(body, start, len(body) - len("]]}"), array("Q")) if body.endswith("]]}") else None
        try:
            return cls(body, start, end, from_big_endian(b64decode(body[end + len(_SOURCES) : -len('"}')])))
        except ValueError:
            return None

    def rows(self) -> list[Values] | None:
        """Return each entry's values, or None if any is not a text or NULL."""
        try:
            rows = list(map(tuple, from_json(f"[[{self.body[self.start : self.end]}]]", cache_strings=False)))
        except (ValueError, TypeError):
            return None
        return rows if set(map(type, chain.from_iterable(rows))) <= {str, type(None)} else None

    def lines(self) -> list[str]:
        """Return each entry's JSON, without its brackets. A plain split is right if it gives as many as it should."""
        lines = self.body[self.start : self.end].split(_BETWEEN_ROWS)
        return lines if len(lines) == len(self.sources) else [dump(row)[1:-1] for row in self.rows() or ()]

    def with_lines(self, lines: Iterable[str], sources: Sequence[int]) -> str:
        """Return the body of a page with the same heading, and these entries."""
        end = f'{_SOURCES}{sources_text(sources)}"}}' if sources else "]]}"
        return f"{self.body[: self.start]}{_BETWEEN_ROWS.join(lines)}{end}"
