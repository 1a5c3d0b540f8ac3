"""Converts between the ledger's pages and JSON."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from pydantic import BaseModel
from pydantic_core import from_json, to_json

from seedset.api.errors import Reason, SeedSetError
from seedset.driver_api.contract import LEDGER, Page
from seedset.util.batches import batches

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

MOST_BYTES = 1_000_000
"""Well under what any engine takes in one value or packet."""


class PageId(NamedTuple):
    """Where a page is in the ledger."""

    section: str
    number: int

    def removal(self) -> Page:
        """Return the write that removes this page."""
        return Page(*self, None)


def dump(content: object) -> str:
    """Return a page's body. It is ASCII, which a database of any encoding keeps as it is."""
    return to_json(content, ensure_ascii=True).decode()


def load(page: Page, model: type[M]) -> M:
    """Parse a page, or fail with a message that says that the ledger is damaged."""
    try:
        return model.model_validate(from_json(page.body or "", cache_strings="keys"))
    except ValueError:
        raise damaged(f"page {page.number} of section {page.section} cannot be read") from None


def damaged(cause: str) -> SeedSetError:
    """Return the error for a ledger with a page missing or of the wrong shape."""
    return SeedSetError(
        Reason.TARGET_UNSUPPORTED,
        f"The ledger is damaged: {cause}. Restore {LEDGER} from a backup. Without one, drop it: every row is then"
        " adopted afresh, so edits come up as conflicts and deleted rows return",
    )


def bodies(items: Iterable[T], most: int, content: Callable[[Sequence[T]], object]) -> Iterator[str]:
    """Yield the items as page bodies of at most `most` each, or fewer where that would be too many bytes."""
    return texts_within_limit(items, most, lambda part: dump(content(part)))


def texts_within_limit(items: Iterable[T], most: int, text: Callable[[Sequence[T]], str]) -> Iterator[str]:
    """As `bodies`, for a caller that writes the JSON itself."""
    for part in batches(items, most):
        body = text(part)
        if len(body) > MOST_BYTES and len(part) > 1:
            yield from texts_within_limit(part, (len(part) + 1) // 2, text)
        else:
            yield body
