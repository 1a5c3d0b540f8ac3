"""The ledger's head and its owners: the format version, run numbers, and the fence against replaced pods."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pydantic import Field

from seedset.api.base import Tolerant
from seedset.api.errors import Reason, SeedSetError
from seedset.api.run import Fence
from seedset.driver_api.contract import HEAD, LEDGER, Driver, Page, StaleError
from seedset.driver_api.schema import TableName
from seedset.ledger.in_sync import InSyncRecord, TableDigests
from seedset.ledger.pages import damaged, dump, load

FORMAT = 2
MOST_REVISIONS = 100
OWNERS = "owners"
_IN_SYNC = ',"inSync":'


class AppliedRevision(NamedTuple):
    """A revision, by the end of its digest, and the run that brought it."""

    digest: str
    run: int

    def is_of(self, revision: str) -> bool:
        """Tell whether this stands for a revision."""
        return revision.endswith(self.digest)


def with_revision(applied: tuple[AppliedRevision, ...], revision: str, run: int) -> tuple[AppliedRevision, ...]:
    """Return the latest revisions, with this one last."""
    if applied and applied[-1].is_of(revision):
        return applied
    return (*applied, AppliedRevision(revision[-12:], run))[-MOST_REVISIONS:]


class _VersionedPage(Tolerant):
    format: int


class _HeadPage(_VersionedPage):
    serial: int
    last_run: int


class _OwnerPage(Tolerant):
    name: str
    tables: tuple[tuple[str, str | None], ...]
    runs: tuple[int, ...]
    fence: tuple[str, int, float] | None
    sensitive: list[tuple[str, str]] = Field([])
    page_counts: dict[str, int] = Field(default_factory=dict)
    revisions: tuple[AppliedRevision, ...] = ()
    went_back: bool = False
    version: str | None = None
    table_digests: dict[str, TableDigests] = Field(default_factory=dict)
    in_sync: InSyncRecord | None = None


@dataclass(frozen=True)
class OwnerRecord:
    """What the ledger keeps for one ledger name, beside the entries of its rows."""

    name: str
    page: int
    tables: tuple[TableName, ...] = ()
    runs: tuple[int, ...] = ()
    """Those that the change log still has, oldest first."""
    fence: Fence | None = None
    sensitive: frozenset[tuple[str, str]] = frozenset()
    """The tables and columns of which its change log is known to hold no value."""
    page_counts: Mapping[str, int] = field(default_factory=dict)
    """How many pages of entries it has in each section, at least. With fewer, the ledger is damaged."""
    revisions: tuple[AppliedRevision, ...] = ()
    went_back: bool = False
    """The last of `revisions` came after a later one."""
    version: str | None = None
    table_digests: Mapping[str, TableDigests] = field(default_factory=dict)
    """By section."""
    in_sync: InSyncRecord | None = None

    def as_page(self) -> Page:
        """Return the write that stores this record."""
        fence = self.fence and [self.fence.uid, self.fence.counter, self.fence.issued]
        content = {"name": self.name, "tables": self.tables, "runs": self.runs, "fence": fence}
        release = {"revisions": self.revisions, "wentBack": self.went_back, "version": self.version}
        rest = {"sensitive": sorted(self.sensitive), "pageCounts": self.page_counts}
        digests = {"tableDigests": self.table_digests, "inSync": self.in_sync}
        return Page(
            OWNERS, self.page, dump(content | rest | release | {n: part for n, part in digests.items() if part})
        )

    def has_replaced(self, fence: Fence | None, now: float) -> bool:
        """Tell whether a later run of the same SeedSet has been here, since this run's pod was then replaced."""
        later = self.fence
        if fence is None or later is None or later.issued <= fence.issued:
            return False
        # Between UIDs only the clock can tell, and one that ran ahead must not lock the SeedSet out.
        return later.counter > fence.counter if later.uid == fence.uid else later.issued <= now

    def refuse_if_replaced(self, fence: Fence | None, now: float) -> None:
        """Fail if this run's pod was replaced."""
        if self.has_replaced(fence, now):
            raise SeedSetError(Reason.JOB_FAILED, "A later run has replaced this one, which therefore wrote nothing")


@dataclass(frozen=True)
class LedgerHeader:
    """The head and the owners, as one attempt read them. A database with no ledger has an empty one."""

    head: str | None = None
    """The head page's text, which a commit must find unchanged."""
    serial: int = 0
    last_run: int = 0
    owners: Mapping[str, OwnerRecord] = field(default_factory=dict)

    def owner(self, name: str) -> OwnerRecord:
        """Return the record of a ledger name, or a new one."""
        next_page = max((owner.page for owner in self.owners.values()), default=-1) + 1
        return self.owners.get(name) or OwnerRecord(name, next_page)

    def is_stale(self, driver: Driver) -> bool:
        """Tell whether another apply has committed since this was read."""
        return next((page.body for page in list(driver.read_ledger([HEAD]))), None) != self.head

    def missing(self, driver: Driver, cause: str) -> Exception:
        """Return the error for a missing page. Without a snapshot, another apply can make one seem to be missing."""
        return damaged(cause) if _read(driver) == self else StaleError("another apply wrote")

    def opening_pages(self, owner: OwnerRecord, run: int | None) -> Iterator[Page]:
        """Yield the pages that every commit starts with: the next head, and the owner's record."""
        yield Page(HEAD, 0, dump({"format": FORMAT, "serial": self.serial + 1, "lastRun": run or self.last_run}))
        yield owner.as_page()


def read_header(driver: Driver) -> LedgerHeader:
    """Read the head and the owners. A ledger of a newer format is refused before anything else is parsed."""
    header = _read(driver)
    if header.head is None and header.owners:
        raise header.missing(driver, "its head page is missing")
    return header


def _read(driver: Driver) -> LedgerHeader:
    return parse_header(list(driver.read_ledger([HEAD, OWNERS])))


def parse_header(pages: Sequence[Page]) -> LedgerHeader:
    """Parse the pages of the head and of the owners."""
    head_page = next((page for page in pages if page.section == HEAD), None)
    head = head_page and _parse_head(head_page)
    owners = {owner.name: owner for owner in (_parse_owner(page) for page in pages if page.section == OWNERS)}
    if head_page is None or head is None:
        return LedgerHeader(owners=owners)
    return LedgerHeader(head_page.body, head.serial, head.last_run, owners)


def without_digests(owner_page: str) -> str:
    """Return the text of an owner's page up to its `inSync`, which comes last and which no merge depends on."""
    return owner_page.partition(_IN_SYNC)[0]


def with_digests(text: str, record: InSyncRecord) -> str:
    """Return the body of an owner's page from which `without_digests` has cut a record, with this one."""
    return f"{text}{_IN_SYNC}{dump(record)}}}"


def _parse_head(page: Page) -> _HeadPage:
    version = load(page, _VersionedPage).format
    if version > FORMAT:
        message = f"{LEDGER} has format {version}, from a newer SeedSet. This one reads up to {FORMAT}: upgrade it"
        raise SeedSetError(Reason.TARGET_UNSUPPORTED, message)
    return load(page, _HeadPage)


def _parse_owner(page: Page) -> OwnerRecord:
    owner = load(page, _OwnerPage)
    tables, fence = tuple(TableName(*table) for table in owner.tables), owner.fence and Fence(*owner.fence)
    return OwnerRecord(
        owner.name,
        page.number or 0,
        tables,
        owner.runs,
        fence,
        frozenset(owner.sensitive),
        owner.page_counts,
        owner.revisions,
        owner.went_back,
        owner.version,
        owner.table_digests,
        owner.in_sync,
    )
