"""A plan as a driver gets it: what must still be true, then batches of writes in an order that breaks no constraint.

Each row that a plan writes has a ticket, a number by which later steps name an id that its insert will generate, and
by which a driver names the row that was refused or the rows that were written.
"""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Final, NamedTuple

from seedset.driver_api.schema import Key, Link, Names, Table, Value, Values


class Generated(NamedTuple):
    """A placeholder for the value that the database will give a column of a row that an earlier step inserts."""

    ticket: int
    column: str


Operand = Value | Generated
Operands = tuple[Operand, ...]


class LazyRows(Sequence[Operands]):
    """An insert's rows, of which there are too many to keep: each is made as it is read."""

    @abstractmethod
    def resolved(self, generated: Mapping[object, Value]) -> Sequence[Values]:
        """Return the rows with each `Generated` replaced by its value."""

    def json_blocks(self) -> Iterable[bytes] | None:
        """Return the rows as blocks of lines, each line a compact JSON list, if they are at hand in that form."""
        return None


@dataclass
class Insert:
    """A batch of rows to insert into one table, all with the same columns."""

    table: Table
    columns: Names
    tickets: Sequence[int]
    rows: Sequence[Operands]
    returning: Names = ()
    """Columns whose stored values are needed afterwards."""
    key: Names = ()
    """The natural key, with the scope's columns. A row that a trigger inserts under one of these keys is adopted."""


@dataclass
class Update:
    """A batch of rows of one table in which to set the same columns. Each is found by its values of `by`."""

    table: Table
    columns: Names
    tickets: Sequence[int]
    rows: Sequence[Operands]
    by: Names
    identities: Sequence[Operands]
    before: Sequence[Operands]
    """What `columns` hold when the step starts, for an engine that makes each write conditional."""


@dataclass
class Delete:
    """A batch of rows to delete from one table. Each is found by its values of `by`."""

    table: Table
    columns: Names
    tickets: Sequence[int]
    by: Names
    identities: Sequence[Operands]
    before: Sequence[Operands]
    """What `columns` hold when the step starts, for an engine that makes each write conditional."""


Step = Insert | Update | Delete


@dataclass(frozen=True)
class Match:
    """The rows whose `by` columns equal one of `keys`, as the engine compares them. No key has a NULL part."""

    by: Names
    keys: Sequence[Key]
    or_others: bool = False
    """The reader passes over rows that it did not ask for, so a driver that scans need not sift."""
    nulls: Names = ()
    """Columns that must also be NULL, or missing. Given only to a driver with `Capability.NULL_MATCH`.

    With these, `by` may be empty, and `keys` is then `[()]`.
    """

    @cached_property
    def by_column(self) -> Mapping[str, Key]:
        """Each column of `by`, with its part of every key."""
        return dict(zip(self.by, zip(*self.keys, strict=True), strict=True)) if self.keys else {}

    def is_unique_in(self, table: Table) -> bool:
        """Tell whether a table would refuse a second row with one of the keys. An index lets in any number of NULLs."""
        return not self.nulls and table.refuses_duplicates(self.by)

    def with_columns(self, by_column: Mapping[str, Key]) -> "Match":
        """Return the match with other keys, given as `by_column` has them."""
        other = Match(self.by, list(zip(*by_column.values(), strict=True)), self.or_others, self.nulls)
        vars(other)["by_column"] = by_column  # Fills the cache.
        return other


ALL_ROWS: Final = Match((), [()])
"""With no column to compare, every row matches."""


class Purpose(Enum):
    """Why rows are checked, which tells an engine with locks how to keep them so until the commit."""

    INSERT = auto()
    """No such row may appear."""
    UPDATE = auto()
    """Nobody else may change them."""
    REMOVE = auto()
    """Nobody else may change them, or start to point at them."""
    POINT_AT = auto()
    """They are only read: the account may have no right to lock them."""


@dataclass(frozen=True)
class RowsCheck:
    """A precondition of a commit: reading `columns` of the matched rows must still give `rows`, in any order."""

    purpose: Purpose
    table: Table
    columns: Names
    match: Match
    rows: Sequence[Values]


@dataclass(frozen=True)
class PointersCheck:
    """A precondition of a commit: as many rows as before must point at each of these keys of the parent.

    It is checked after every `RowsCheck`.
    """

    link: Link
    parent: Table
    keys: Sequence[Key]
    counts: dict[Key, int]
