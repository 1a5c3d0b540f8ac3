"""The stored form of entries: pages of rows, with notes on the few rows that need any."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from operator import itemgetter
from types import NoneType
from typing import Any, Self

from pydantic import Field, model_validator

from seedset.api.base import Tolerant
from seedset.driver_api.contract import Driver, Page
from seedset.driver_api.schema import Key, Names, TableName, Value, Values
from seedset.ledger.hashing import JointDigests, Salts, salt_of
from seedset.ledger.headings import Heading, section_of
from seedset.ledger.page_text import sources_text
from seedset.ledger.pages import PageId, damaged, dump, load

StoredValue = Value | tuple[str]
"""A hashed value is a list of one text."""


class Note(Tolerant):
    """The parts of an entry other than its values."""

    stored: dict[str, StoredValue] = Field(default_factory=dict)
    released: dict[str, StoredValue] = Field(default_factory=dict)
    retired: tuple[str, Value, Value] | None = None
    refused: Names = ()
    """The columns of `stored` in which a trigger kept the old value."""
    resets: dict[str, int] = Field(default_factory=dict)
    local_key: dict[str, str] = Field(default_factory=dict)
    """The row's key in the table, where that is not the seed's."""
    former_keys: list[dict[str, str]] = Field([])
    """The keys that the seed gave it before, newest first."""
    remembered: bool = False
    """It left the seed when a release went back. The row is nobody's until it returns."""


class _Content(Tolerant):
    rows: list[tuple[Any, ...]]
    notes: dict[int, Note] = Field(default_factory=dict)
    ids: Values = ()
    sealed: Names = ()
    joint: dict[str, Salts] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _holds_only_values(self) -> Self:
        types = set(map(type, chain.from_iterable(self.rows)))
        hashed = [value for row in self.rows for value in row if isinstance(value, list)] if list in types else []
        if not types <= {str, NoneType, bool, list} or any(list(map(type, value)) != [str] for value in hashed):
            raise ValueError("a row holds something that is no value")
        if (hashed and not self.sealed) or len(self.ids) not in (0, len(self.rows)):
            raise ValueError("the rows do not fit the rest of the page")
        return self


@dataclass(frozen=True, eq=False)
class RowsPage:
    """A page of entries as it is stored."""

    id: PageId
    heading: Heading
    rows: list[tuple[Any, ...]]
    notes: dict[int, Note]
    """By a row's index."""
    ids: Values
    """Each row's primary key, if they are recorded."""
    hashed: Names
    """The columns that hold digests."""
    joint: JointDigests

    @classmethod
    def parse(cls, page: Page, heading: Heading) -> Self:
        """Parse the rest of a page whose heading has been read."""
        content, page_id = load(page, _Content), PageId(page.section, page.number or 0)
        if set(map(len, content.rows)) - {len(heading.columns)} or not set(content.sealed).isdisjoint(heading.key):
            raise damaged(f"page {page_id.number} of section {page_id.section} does not fit its heading")
        return cls(page_id, heading, content.rows, content.notes, content.ids, content.sealed, content.joint)

    def row_keys(self) -> list[Key]:
        """Return each entry's key, under the page's own key columns."""
        return list(map(itemgetter(slice(len(self.heading.key))), self.rows))

    @property
    def lacks_joint_digests(self) -> bool:
        """Whether the page would be quicker to check if it were written again, as one of format 1 is."""
        return bool(self.hashed) and not self.joint and len(list(digests_in(self.rows, self.notes))) > 1

    def rewritten(self, *, without: Collection[int] = (), remembered: bool = False) -> Page:
        """Return the write that takes some entries off the page, or marks it as remembered. An empty one is removed."""
        left = [index for index in range(len(self.rows)) if index not in without]
        notes = {new: self.notes[old] for new, old in enumerate(left) if old in self.notes}
        heading = self.heading.model_copy(update={"remembered": True}) if remembered else self.heading
        ids = [self.ids[index] for index in left] if self.ids else []
        rows = [self.rows[index] for index in left]
        # No trace may stay of a value that has left the page.
        salts_left = set(map(salt_of, digests_in(rows, notes))) if self.joint else set()
        joint = {digest: salts for digest, salts in self.joint.items() if salts_left.issuperset(salts)}
        content = page_content(heading.content(), rows, notes, ids, self.hashed, joint)
        return Page(*self.id, dump(content) if left else None)


def page_content(
    heading: dict[str, object],
    rows: object,
    notes: dict[int, Note],
    ids: Collection[Value],
    hashed: Collection[str],
    joint: JointDigests,
    sources: Sequence[int] = (),
) -> object:
    """Return what is stored for a page, less the parts that are empty. `page_text` depends on their order."""
    written = {index: note.model_dump(exclude_defaults=True) for index, note in notes.items()}
    with_content = {index: note for index, note in written.items() if note}
    optional: dict[str, object] = {"notes": with_content, "ids": ids, "sealed": list(hashed), "joint": joint}
    optional["sources"] = any(sources) and sources_text(sources)
    return heading | {"rows": rows} | {name: part for name, part in optional.items() if part}


def digests_in(rows: Iterable[Sequence[object]], notes: Mapping[int, Note]) -> Iterator[str]:
    """Yield the digests of a page's sensitive values, row by row."""
    for index, row in enumerate(rows):
        note = notes.get(index)
        values = (*row, *note.stored.values(), *note.released.values()) if note else row
        yield from (value[0] for value in values if isinstance(value, list | tuple))


def recorded_columns(driver: Driver, tables: Iterable[TableName]) -> list[str]:
    """Return every column that these tables' entries mention."""
    names: set[str] = set()
    for stored in driver.read_ledger([section_of(table) for table in tables]):
        page = RowsPage.parse(stored, load(stored, Heading))
        names.update(page.heading.columns, (name for name, _ in page.heading.scope))
        for note in page.notes.values():
            names.update(note.released, note.retired[:1] if note.retired else ())
    return sorted(names)
