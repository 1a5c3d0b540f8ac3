"""A conflict or a change as one line of bounded length, safe to print anywhere.

Status holds lines, not objects, because `kubectl describe` runs a list of objects together and rewrites their keys.
"""

import re
from collections.abc import Sequence
from itertools import compress, count, pairwise
from operator import ne
from typing import NamedTuple

from seedset.api.report import Action, Change, Conflict, ConflictKind

VALUE_WIDTH = 60
_NAME_WIDTH = 120
_NOTE_WIDTH = 160
_ESCAPES = {"\n": r"\n", "\r": r"\r", "\t": r"\t"}
_VALUE = r'NULL|"(?:[^"\\]|\\.)*"'
_SIDES = rf"(.*): (?:last applied ({_VALUE})|never applied), database ({_VALUE}), seed ({_VALUE})"


class ConflictParts(NamedTuple):
    """A conflict's line taken apart. Sides are as the line shows them, and empty where it has none."""

    id: str
    place: str
    last_applied: str = ""
    database: str = ""
    seed: str = ""


def printable(text: str) -> str:
    """Escape what would break a line, steer a terminal or not be seen."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else _ESCAPES.get(c) or c.encode("unicode_escape").decode() for c in text)


def cut(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def shared_start(sequences: Sequence[Sequence[str]]) -> int:
    """How many characters, or lines, they all begin with."""
    forks = (next(compress(count(), map(ne, *pair)), min(map(len, pair))) for pair in pairwise(sequences))
    return min(forks, default=sum(map(len, sequences)))


def quoted(*sides: str | None, width: int = VALUE_WIDTH) -> list[str]:
    """Each side in quotes, or NULL. Long ones are cut down to the places where they begin to differ."""
    texts = [side for side in sides if side is not None]
    forks = sorted({shared_start([a, b]) for a in texts for b in texts if a < b}) or [0]
    return ["NULL" if side is None else _quote(_excerpt(side, forks, width)) for side in sides]


def place(table: str, key: Sequence[str], column: str | None = None) -> str:
    row = f"{table}[{cut(', '.join(key), _NAME_WIDTH)}]"
    return printable(row if column is None else f"{row}.{column}")


def conflict_line(conflict: Conflict, width: int = VALUE_WIDTH) -> str:
    head = f"{conflict.id} {place(conflict.table, conflict.key, conflict.column)}"
    if conflict.kind == ConflictKind.REMOVED_BUT_EDITED:
        return f"{head}: removed from the seed, but edited in the database{_note(conflict.note)}"
    last, database, seed = quoted(conflict.last_applied, conflict.database, conflict.seed, width=width)
    before = "never applied" if conflict.kind == ConflictKind.ADOPTION else f"last applied {last}"
    return f"{head}: {before}, database {database}, seed {seed}"


def conflict_parts(line: str) -> ConflictParts:
    conflict_id, _, rest = line.partition(" ")
    sides = re.fullmatch(_SIDES, rest)
    return ConflictParts(conflict_id, *sides.groups("")) if sides else ConflictParts(conflict_id, rest)


def change_line(change: Change, width: int = VALUE_WIDTH) -> str:
    line = f"{change.action} {place(change.table, change.key, change.column)}"
    if change.column is not None and change.action in (Action.UPDATE, Action.KEEP_EDIT):
        database, seed = quoted(change.database, change.seed, width=width)
        line += f": {database} -> {seed}" if change.action == Action.UPDATE else f": database {database}, seed {seed}"
    return line + _note(change.note)


def _note(note: str | None) -> str:
    return f" ({printable(cut(note, _NOTE_WIDTH))})" if note else ""


def _quote(text: str) -> str:
    return '"' + printable(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def _excerpt(text: str, forks: list[int], width: int) -> str:
    if len(text) <= width:
        return text
    span = width // len(forks)
    excerpt, shown = "", 0
    for fork in forks:
        start = max(shown, min(fork - span // 3, len(text) - span))
        excerpt += ("…" if start > shown else "") + text[start : start + span]
        shown = start + span
    return excerpt + ("…" if shown < len(text) else "")
