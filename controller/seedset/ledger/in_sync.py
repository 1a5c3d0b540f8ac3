"""What a commit records so that a later run can tell, from digests alone, that nothing has changed since."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from hashlib import sha256
from typing import Self

from pydantic import ConfigDict
from xxhash import xxh3_128_hexdigest

from seedset.api.base import Tolerant
from seedset.driver_api.contract import Page
from seedset.driver_api.schema import Names, Table, Value
from seedset.ledger.pages import PageId


class DigestedTable(Tolerant):
    """Which columns and rows of a table the digest covers: all the rows in the scope, of which there are so many."""

    columns: Names
    scope: dict[str, Value]
    rows: int


class InSyncRecord(Tolerant):
    """The digests of a state in which the seed, the tables and the entries all agree."""

    seed: str
    """Of the settings, the sources' content and `tables`."""
    catalog: str
    state: str
    """Of the rows and the pages of entries."""
    revision: str
    tables: tuple[DigestedTable, ...]
    """In the order of the spec."""

    @classmethod
    def of(
        cls,
        seed_key: bytes,
        revision: str,
        catalog: str,
        tables: tuple[DigestedTable, ...],
        rows: Iterable[int | None],
        pages: Mapping[PageId, str],
    ) -> Self:
        """Return the record of a state, from the digests of its catalog, of each table's rows and of each page."""
        seed, state = seed_digest(seed_key, tables), state_digest(seed_key, rows, pages)
        return cls(seed=seed, catalog=catalog, state=state, revision=revision, tables=tables)


class TableDigests(Tolerant):
    """What lets a run load only some rows of a large table. See `engine/load/large`."""

    model_config = ConfigDict(frozen=True)

    settings: str
    """Of what the pages' `sources` depend on."""
    pages: str
    """Of the table's pages. If they have changed, the rest is void."""
    columns: Names
    count: int
    rows: int | None
    """The `rows_digest` of these columns in a table that holds just its entries, if those all equal the seed."""


def pages_digest(pages: Mapping[PageId, str]) -> str:
    """Return one digest of many `page_digest`."""
    return _digest("".join(f"{page.number}:{pages[page]}" for page in sorted(pages)).encode())


def seed_digest(seed_key: bytes, tables: Iterable[DigestedTable]) -> str:
    """Return the digest of a seed, from its `Sources.key`. A record whose `tables` are damaged thus fits no seed."""
    return _digest(
        seed_key + ascii([(each.columns, sorted(each.scope.items()), each.rows) for each in tables]).encode()
    )


def catalog_digest(tables: Iterable[Table]) -> str:
    """Return the digest of all that a driver says of these tables, less what matters only to writes."""
    return _digest(f"[{', '.join(map(_description, tables))}]".encode())


@lru_cache(maxsize=64)  # A driver gives the tenants of a rollout the same objects.
def _description(table: Table) -> str:
    return ascii(replace(table, referrers=(), trigger_inserts=frozenset()))


def state_digest(seed_key: bytes, rows: Iterable[int | None], pages: Mapping[PageId, str]) -> str:
    """Return one digest of each table's `rows_digest` and each page's `page_digest`.

    The seed's key goes in too. It is not stored, and is stretched if a value is sensitive, so this helps no guess.
    """
    return _digest(seed_key + ascii([list(rows), [(*page, pages[page]) for page in sorted(pages)]]).encode())


def page_digest(page: Page) -> str:
    """Return the digest of a page's body."""
    return xxh3_128_hexdigest((page.body or "").encode(errors="surrogatepass"))


def _digest(data: bytes) -> str:
    return sha256(data).hexdigest()[:32]
