"""The rows of one source, held by column so that a million of them need no object for each row."""

from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

RENAMED_FROM = "_renamedFrom"
DELETE = "_delete"
"""In an overlay, a column that is true for the rows to take out of the seed."""


class Quoted(str):
    """A YAML or JSON string that, without its quotes, JSON might read as something else: `"7"`, `"true"`.

    It compares and hashes as the plain text does, so a cache of cells must not mix the two.
    """

    __slots__ = ()


class Nested(str):
    """A list or a map, as compact JSON text in which numbers keep their spelling."""

    __slots__ = ()


class Gap(Enum):
    LEFT_OUT = auto()
    """The row does not name the column."""
    BLANK = auto()
    """An empty CSV cell, in a source with no `nullMarker`."""

    # Enum's own hash runs in Python, and gaps are looked up once a cell.
    __hash__ = object.__hash__


Cell = str | None | Gap
"""None is NULL. A plain `str` is an unquoted scalar or a CSV cell."""


@dataclass(frozen=True)
class SourceRows:
    """The parsed rows of one source. They are immutable, so that every attempt and every tenant can share them."""

    source: str
    """Its name in messages."""
    columns: Mapping[str, Sequence[Cell]]
    """Each has one cell for each row. A long one is packed, and so is slow to read out of order."""
    lines: Sequence[int]
    """The line on which each row starts."""
    renamed_from: Mapping[int, Sequence[tuple[Cell, ...]]] = field(default_factory=dict)
    """A row's index to its old keys, newest first."""
    overlay: bool = False
    sensitive: bool = False
    """It came from a Secret."""
    decimal: str | None = None
    loose_names: bool = False
    """The names are a CSV header's, and may match the table's in any letter case."""
    warnings: tuple[tuple[int, str], ...] = ()
    """What may be a mistake, each with its line."""
    row_digests: Callable[[], "array[int]"] = field(default=lambda: array("Q"), compare=False, repr=False)
    """Gives a digest of each row's text, as it was parsed. They are made when first asked for."""


def digests_of(sources: Iterable[SourceRows]) -> "array[int]":
    """Return the digest of each row's text, source after source."""
    return array("Q", b"".join(rows.row_digests() for rows in sources))
