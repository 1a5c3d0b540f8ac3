"""Matches a large table's entries with the seed's rows, without making an object for either.

An entry equals a seed row if its page has the digest of that row's text, or failing that if their values hash alike.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress, repeat
from operator import not_
from typing import Any

from seedset.driver_api.contract import Page
from seedset.engine.load.large.large_seed import LargeSeed
from seedset.engine.load.ledger_pages import UnparsedPage
from seedset.ledger.headings import HeadingReader
from seedset.ledger.in_sync import page_digest
from seedset.ledger.page_text import PlainPage
from seedset.ledger.pages import PageId

Lacking = Mapping[int | None, Collection[int]]
"""By page, the hashes of the entries that no row of the table equals."""


@dataclass
class EntryMatches:
    """What one pass over a table's pages has found. An entry that is matched, and that the table has, is *settled*."""

    by_text: bool
    count: int = 0
    """Of the settled entries."""
    pages: list[UnparsedPage] = field(default_factory=list)
    """Every page, with only the entries that are not settled. One that has none of those has no body."""
    page_digests: dict[PageId, str] = field(default_factory=dict)
    bodies: dict[int, str] = field(default_factory=dict)
    """For each page that may have to be written again, the body that holds its settled entries."""
    headings: HeadingReader = field(default_factory=HeadingReader)
    unmatched: set[int] = field(default_factory=set)
    """The digests of the seed's rows that are not settled."""


def match_by_text(
    digests: Sequence[int], pages: Iterable[Page], lacking: Lacking, left_out: Collection[int] = ()
) -> EntryMatches:
    """Match entries with the rows that have these digests, but for those that are `left_out`."""
    shared = list(digests)  # So that a key and its value are one object.
    pending = dict(zip(shared, shared, strict=True))
    del shared
    return _match(EntryMatches(by_text=True), digests, pending, pages, lacking, left_out)


def match_by_value(
    seed: LargeSeed, pages: Iterable[Page], lacking: Lacking, left_out: Collection[int] = ()
) -> EntryMatches:
    """As `match_by_text`, for pages whose digests are old. It takes converting every row."""
    pending: dict[int, int] = {}
    for positions, columns in seed.converted():
        if columns:
            hashes = map(hash, zip(*columns, strict=True))
            pending.update(zip(hashes, seed.digests[positions.start : positions.stop], strict=True))
    return _match(EntryMatches(by_text=False), seed.digests, pending, pages, lacking, left_out)


def _match(
    matches: EntryMatches,
    digests: Sequence[int],
    pending: dict[int, int],
    pages: Iterable[Page],
    lacking: Lacking,
    left_out: Collection[int],
) -> EntryMatches:
    """`pending` has the digest of each row's text, under what its entry is looked up by."""
    withheld = set(left_out)
    if len(pending) < len(digests):  # Some rows are alike or do not convert. The ordinary way reports on those.
        withheld |= set(digests).difference(pending.values())
        withheld |= {digest for digest, times in Counter(digests).items() if times > 1}
    for key in [key for key, digest in pending.items() if digest in withheld] if withheld else ():
        del pending[key]
    for page in pages:
        matches.page_digests[PageId(page.section, page.number or 0)] = page_digest(page)
        heading, plain = matches.headings.read(page), PlainPage.of(page.body or "")
        keys = _keys(plain, lacking.get(page.number, ()), by_text=matches.by_text) if plain else ()
        found = list(map(pending.pop, keys, repeat(None)))
        rest = _set_aside(matches, page, plain, found) if plain and any(found) else page
        matches.pages.append(UnparsedPage(rest, heading))
    matches.unmatched = withheld.union(pending.values())
    return matches


def _keys(page: PlainPage, lacking: Collection[int], *, by_text: bool) -> Sequence[Any]:
    """Return what each entry is looked up by, or None for one that the table lacks."""
    if by_text and not lacking:
        return page.sources
    hashes = list(map(hash, page.rows() or ()))
    keys = page.sources if by_text else hashes
    if len(keys) != len(hashes):
        return ()
    return [None if each in lacking else key for key, each in zip(keys, hashes, strict=True)] if lacking else keys


def _set_aside(matches: EntryMatches, page: Page, plain: PlainPage, found: list[Any]) -> Page:
    """Note a page's settled entries, whose rows' digests are in `found`, and return the page without them."""
    settled = list(filter(None, found))
    matches.count += len(settled)
    if matches.by_text and len(settled) == len(found):
        return Page(page.section, page.number, None)
    lines = plain.lines()
    matches.bodies[page.number or 0] = plain.with_lines(compress(lines, found), settled)
    rest = list(compress(lines, map(not_, found)))
    return Page(page.section, page.number, plain.with_lines(rest, ()) if rest else None)
