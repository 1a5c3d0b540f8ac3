"""The heading of a page of entries: whose they are, and under which key, columns, types and hints they were written."""

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Self

from pydantic import ConfigDict, model_validator

from seedset.api.base import Tolerant
from seedset.driver_api.contract import Page
from seedset.driver_api.schema import Names, TableName, Value
from seedset.ledger.pages import load
from seedset.merge.model import BoundTable

REFERENCE_TYPE = "ref "
"""The start of a reference's recorded type. What follows is its `by`."""
_ROWS = ',"rows":'


class Heading(Tolerant):
    """What all the entries of a page share. It has lists and no maps, so that `"rows":` cannot occur in it."""

    model_config = ConfigDict(frozen=True)

    owner: str
    key: Names
    columns: Names
    types: Names
    scope: tuple[tuple[str, Value], ...] = ()
    parents: tuple[tuple[str, str, str | None], ...] = ()
    """Each `ref` that has no foreign key: its column, and the name and schema of the table that it points at."""
    released_types: tuple[tuple[str, str], ...] = ()
    """The types of columns that the seed no longer names."""
    column_hints: tuple[tuple[str, str], ...] | None = None
    """The spec's `renamedFrom` of columns, as old and new name. These have been followed. None in format 1."""
    table_hints: tuple[tuple[str, str], ...] = ()
    """The same for tables, as old and new section, where this table is one of the two."""
    remembered: bool = False
    """The table left the manifest when a release went back. Its rows are nobody's until it returns."""

    @model_validator(mode="after")
    def _starts_with_the_key(self) -> Self:
        if not self.key or self.columns[: len(self.key)] != self.key or len(self.types) != len(self.columns):
            raise ValueError("the key, the columns and the types do not fit together")
        return self

    @classmethod
    def of(
        cls, table: BoundTable, owner: str, released_types: Mapping[str, str], table_hints: Iterable[tuple[str, str]]
    ) -> Self:
        """Return the heading of a table's pages as they are written now."""
        section, references = section_of(table.catalog.name), table.references.items()
        return cls(
            owner=owner,
            key=table.key,
            columns=table.columns,
            types=tuple(recorded_type(table, name) for name in table.columns),
            scope=tuple(table.own_scope.items()),
            parents=tuple((name, *each.link.parent) for name, each in references if not each.link.enforced),
            released_types=tuple(released_types.items()),
            column_hints=tuple((old, new) for new, each in table.spec.columns.items() for old in each.renamed_from),
            table_hints=tuple(hint for hint in table_hints if section in hint),
        )

    def content(self) -> dict[str, object]:
        """Return the heading as the start of a page's JSON."""
        return self.model_dump(exclude_defaults=True)


class HeadingReader:
    """Reads the headings of pages without parsing their rows. Pages that are alike share one `Heading`."""

    def __init__(self) -> None:
        self._known: dict[str, Heading] = {}

    def __iter__(self) -> Iterator[Heading]:
        """Yield each heading that has been read, once."""
        return iter(self._known.values())

    def read(self, page: Page) -> Heading:
        """Return a page's heading."""
        body = page.body or ""
        text = body[:end] + "}" if (end := body.find(_ROWS)) > 0 else body
        if text not in self._known:
            self._known[text] = load(page._replace(body=text), Heading)
        return self._known[text]


@lru_cache(maxsize=256)
def section_of(table: TableName) -> str:
    """Return the name of the section that holds a table's entries."""
    return "rows:" + ".".join(json.dumps(part) for part in (table.schema, table.name) if part is not None)


def recorded_type(table: BoundTable, column: str) -> str:
    """Return what the ledger's text for a column means: its type or, for a reference, how its target is named."""
    reference = table.references.get(column)
    if reference is None or reference.implied:
        return table.catalog.columns[column].type
    return REFERENCE_TYPE + ", ".join(path.dotted for path in reference.paths)
