"""Matches a large table's entries with the seed's rows, without making an object for either.

An entry equals a seed row if its page has the digest of that row's text, or failing that if their values hash alike.
"""

from array import array
from collections import Counter, deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, compress, repeat
from operator import not_
from typing import Any

from seedset.driver_api.contract import Page
from seedset.engine.load.large.large_seed import LargeSeed
from seedset.engine.load.large.row_ranges import RowRanges
from seedset.engine.load.ledger_pages import UnparsedPage
from seedset.ledger.headings import HeadingReader
from seedset.ledger.in_sync import page_digest
from seedset.ledger.page_text import PlainPage
from seedset.ledger.pages import PageId
from seedset.util.batches import drained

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

    def add(self, page: Page, rest: Page) -> None:
        """Note a page, and what is left of it without its settled entries."""
        self.page_digests[PageId(page.section, page.number or 0)] = page_digest(page)
        self.pages.append(UnparsedPage(rest, self.headings.read(page)))


def match_by_text(
    digests: "array[int]", pages: Iterable[Page], lacking: Lacking, left_out: Collection[int] = ()
) -> EntryMatches:
    """Match entries with the rows that have these digests, but for those that are `left_out`.

    Most pages equal a range of the seed. Only the others are matched entry by entry, which takes far more memory.
    """
    matches, ranges, unread, withheld = EntryMatches(by_text=True), RowRanges(digests), iter(pages), set(left_out)
    others, held = deque[Page](), 0
    for page in unread:
        sources = plain.sources if (plain := PlainPage.of(page.body or "")) else array("Q")
        may_be_settled = not lacking.get(page.number) and (not withheld or withheld.isdisjoint(sources))
        if may_be_settled and ranges.take(sources):
            matches.count += len(sources)
            matches.add(page, Page(page.section, page.number, None))
        else:
            others.append(page)
            held += len(sources)
            if held > matches.count + len(digests) / 10:  # If the seed is sorted anew, every page would pile up here.
                break
    left = ranges.left()
    return _match(matches, left, dict(zip(left, left, strict=True)), chain(drained(others), unread), lacking, withheld)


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
        plain = PlainPage.of(page.body or "")
        keys = _keys(plain, lacking.get(page.number, ()), by_text=matches.by_text) if plain else ()
        found = list(map(pending.pop, keys, repeat(None)))
        matches.add(page, _set_aside(matches, page, plain, found) if plain and any(found) else page)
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
