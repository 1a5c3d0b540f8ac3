"""Many ledgers in one ledger table, for drivers with `Capability.LEDGER_PARTITIONS`.

A partition's sections are stored under a prefix that holds a digest of its name, since the name may be any text, of any
length. One more page holds the name itself, for `list_partitions`. It is written and removed with the head.

| Stored section | Holds |
|---|---|
| `SECTION` | A section of the ordinary ledger |
| `in/DIGEST/SECTION` | A section of one partition |
| `partition/DIGEST` | That partition's name, as JSON, on page 0 |
"""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Final

from seedset.api.errors import Reason, SeedSetError
from seedset.driver_api.contract import HEAD, Page

PARTITION_NAMES: Final = "partition/"
"""The start of each stored section that holds a partition's name."""


@dataclass(frozen=True)
class Partition:
    """Translates between the sections that the engine names and those that a driver stores."""

    name: str | None = None
    """None for the ordinary ledger, whose sections are stored as they are named."""

    @cached_property
    def digest(self) -> str:
        """32 hexadecimal digits that stand for the name, also in a lock's name. Empty for the ordinary ledger."""
        return "" if self.name is None else hashlib.sha256(json.dumps(self.name).encode()).hexdigest()[:32]

    @cached_property
    def prefix(self) -> str:
        """What each stored section of this partition starts with: 36 ASCII characters, or none."""
        return f"in/{self.digest}/" if self.digest else ""

    def sections(self, sections: Iterable[str]) -> list[str]:
        """Return the stored names of these sections."""
        return [self.prefix + section for section in sections]

    def to_store(self, pages: Iterable[Page], *, is_listed: bool = False) -> Iterator[Page]:
        """Yield a commit's pages as they are stored. The page with the partition's name follows the head.

        A driver that knows of an earlier head says `is_listed`, which spares writing that page again.
        """
        for page in pages:
            yield Page(self.prefix + page.section, page.number, page.body)
            if self.prefix and page.section == HEAD and not page.number and not (is_listed and page.body):
                yield Page(PARTITION_NAMES + self.digest, 0, None if page.body is None else json.dumps(self.name))

    def from_store(self, pages: Iterable[tuple[str, int | None, str | None]]) -> Iterator[Page]:
        """Yield stored pages of this partition, under the sections that the engine named."""
        return (Page(section.removeprefix(self.prefix), number, body) for section, number, body in pages)


def partition_names(bodies: Iterable[str]) -> list[str]:
    """Return the sorted names that the pages of the `PARTITION_NAMES` sections hold."""
    try:
        names = [json.loads(body) for body in bodies]
    except ValueError:
        names = [None]
    if not all(isinstance(name, str) for name in names):
        message = (
            f"The ledger is damaged: a page in a section that starts with {PARTITION_NAMES!r} holds no name. "
            "Restore the ledger from a backup, or delete that page"
        )
        raise SeedSetError(Reason.TARGET_UNSUPPORTED, message)
    return sorted(names)
