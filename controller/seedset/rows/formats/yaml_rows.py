"""YAML rows, with a short cut for the way that long files are written.

libyaml's events cost about two microseconds a scalar. So while the text is a block list of flat rows, each value on
one line, one pattern cuts a chunk of it straight into columns. The pattern takes only what it is sure of: from the
first chunk that it does not cover whole, the general reader takes over, and so it alone reports errors.
"""

import re
from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter
from itertools import accumulate, pairwise, repeat
from typing import Any

from seedset.rows import limits
from seedset.rows.formats.builder import SourceRowsBuilder
from seedset.rows.source_rows import Cell, Gap
from seedset.rows.values.untyped import string_cell

_CHUNK = 2**16
_MAX_NAMES = 100
_MEANINGS: dict[Any, Cell] = {None: Gap.LEFT_OUT, "": None, "~": None, "null": None}

# Repeated groups are bounded, since each repetition takes memory.
_BLANK_LINES = r"(?: *(?:#.*)?\n){0,500}"
_LINE_END = rf"(?: +(?:#.*)?)?\n{_BLANK_LINES}"
_QUOTED = r""""[^"\\\n]*"|'[^'\n]*(?:''[^'\n]*){0,500}'"""
_opening = re.compile(rf"{_BLANK_LINES}(?:---\n{_BLANK_LINES})?(?=( *)- (\{{)?)").match
_find_names = re.compile(r"""(?:^ *(?:- )?|[{,] *)"?([A-Za-z_]\w{0,99})"?:(?: |$)""", re.MULTILINE).findall
_strings_and_comments = re.compile(rf"(?<=: )(?:{_QUOTED})|(?<![^ \n])#.*")
# Tabs, controls, and what YAML takes for a line break or a byte order mark.
_unusual = re.compile(r"[^\n -~\xa0-\u2027\u202a-\ud7ff\ue000-\ufefe\uff00-\ufffd\U00010000-\U0010ffff]").search


def read_yaml(text: str, builder: SourceRowsBuilder) -> None:
    offset, line = 0, 1
    if (opening := _opening(text)) and not _unusual(opening[0]):
        indent = opening[1]
        if 1 + text.count(f"\n{indent}- ", opening.end()) > builder.room:
            raise limits.RowLimitError
        cutter = _Cutter(indent, flow=bool(opening[2]), builder=builder)
        offset, line = opening.end(), opening[0].count("\n") + 1
        while offset < len(text):
            end = text.find(f"\n{indent}- ", offset + _CHUNK) + 1 or len(text)
            if not cutter.cut(text[offset:end].removesuffix("\n") + "\n", line):
                break
            offset, line = end, line + text.count("\n", offset, end)
    if offset < len(text):
        from seedset.rows.formats.yaml_events import read_events

        read_events(text[offset:], builder, line)


class _Cutter:
    def __init__(self, indent: str, flow: bool, builder: SourceRowsBuilder) -> None:
        self._indent = indent
        self._flow = flow
        self._builder = builder
        self._names: list[str] = []
        self._pattern = self._row_pattern()

    def cut(self, chunk: str, line: int) -> bool:
        """Add the chunk's rows to the builder, or add nothing and answer False."""
        if _unusual(chunk):
            return False
        if self._names and self._add(chunk, line):
            return True
        self._names = self._names_in(chunk)
        self._pattern = self._row_pattern()
        return bool(self._names) and self._add(chunk, line)

    def _names_in(self, chunk: str) -> list[str]:
        """A guess at the columns, in an order that every row keeps. A wrong guess costs only time."""
        order: TopologicalSorter[str] = TopologicalSorter()
        for names in dict.fromkeys(tuple(_find_names(row)) for row in self._rows(chunk)):
            for before, name in pairwise(("", *names)):
                order.add(name, before)
        try:
            found = list(order.static_order())[1:]
        except CycleError:
            return []
        return found if len(found) <= _MAX_NAMES else []

    def _rows(self, chunk: str) -> list[str]:
        return _strings_and_comments.sub("", chunk).split(f"\n{self._indent}- ")

    def _row_pattern(self) -> re.Pattern[str]:
        """One row, with a group for all of it and one for each name's value. Any name may be absent."""
        stops = r",\[\]{}?" if self._flow else ""
        run = rf"[^:#\n{stops}]*"
        plain = rf"""(?:[^-?:,\[\]{{}}#&*!|>'"%@` \n]|-\d){run}(?:(?::(?![ \n{stops}])|(?<! )#){run}){{0,500}}(?<! )"""
        keys = [f'(?:{name}|"{name}")' for name in self._names]
        if self._flow:
            entries = "".join(rf"(?:{key}: +({plain}|{_QUOTED})(?:, *| *(?=\}})))?" for key in keys)
            row = rf" \{{ *{entries}\}}{_LINE_END}"
        else:
            lead = rf"(?:(?<!\n)|^{self._indent} ) "
            row = "".join(rf"(?:{lead}{key}: *((?<= )(?:{plain}|{_QUOTED})|(?<=:)){_LINE_END})?" for key in keys) + "^"
        return re.compile(rf"^({self._indent}-{row})", re.MULTILINE)

    def _add(self, chunk: str, line: int) -> bool:
        # For each match: the text before it, the row, then the values.
        pieces = self._pattern.split(chunk)
        step = len(self._names) + 2
        if any(pieces[::step]):
            return False
        lines = list(accumulate(map(str.count, pieces[1::step], repeat("\n")), initial=line))[:-1]
        has_quotes = '"' in chunk or "'" in chunk
        batch, given = {}, 0
        for position, name in enumerate(self._names, 2):
            texts = pieces[position::step]
            if present := len(texts) - texts.count(None):
                given += present
                batch[name] = _cells(texts, has_quotes)
        self._builder.add_columns(batch, lines, given)
        return True


def _cells(texts: list[Any], has_quotes: bool) -> Iterable[Cell]:
    cells = map(_MEANINGS.get, texts, texts)
    if has_quotes and (quoted := {text: _unquote(text) for text in set(texts) if text and text[0] in "\"'"}):
        return map(quoted.get, texts, cells)
    return cells


def _unquote(text: str) -> str:
    return string_cell(text[1:-1] if text[0] == '"' else text[1:-1].replace("''", "'"))
