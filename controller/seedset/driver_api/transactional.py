"""A commit for engines that have transactions: lock and check, write batch by batch, record, and commit."""

import time
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import ClassVar

from seedset.api.errors import Reason, SeedSetError
from seedset.driver_api import chains
from seedset.driver_api.adoption import Adopter, UnexpectedRowsError
from seedset.driver_api.contract import HEAD, Commit, Page, Progress, RejectedError, StaleError, Wanted
from seedset.driver_api.digests import rows_digest
from seedset.driver_api.scans import ScanVettingDriver
from seedset.driver_api.schema import Names, Table, TableName, Values
from seedset.driver_api.writes import Delete, Insert, Match, Purpose, RowsCheck, Step, Update

FIRST_WAIT_SECONDS = 0.5
"""Shorter than PostgreSQL's usual deadlock_timeout, so that in a deadlock the apply gives way, not the application."""
LATER_WAITS_SECONDS = (0.01, 0.01, 0.01, 0.15)
"""Taken in turn. The short ones find out whether a lock is free, and the long one outlasts short transactions."""


class LockTimeoutError(StaleError):
    """A commit gave up waiting for a lock. Other writers may have waited behind it for `held` seconds."""

    def __init__(self, cause: str, held: float) -> None:
        super().__init__(cause)
        self.held = held


class TransactionalDriver(ScanVettingDriver):
    """A driver whose `commit` is one transaction. A subclass supplies the statements, in the underscore methods."""

    batch_rows: ClassVar[int] = 20_000
    _filled_by_triggers: frozenset[TableName] = frozenset()
    """Tables in which an earlier commit met rows that a trigger may have inserted."""
    _joins_chains: ClassVar[bool] = False
    """Whether to try the shortcuts of `chains`, which save round trips."""
    _lock_timeouts = 0
    """How many commits in a row have given up waiting for a lock."""

    def digest_rows(self, table: Table, columns: Names, scopes: Match, most_rows: int) -> list[int | None]:
        """Digest the rows as they are read, after counting that they are not too many."""
        if not (scopes.by or scopes.nulls):
            return [None if self._is_larger(table.name, most_rows) else rows_digest(self.read(table, columns))]
        return [
            None if self._matches_more(table, scope, most_rows) else rows_digest(self.read(table, columns, scope))
            for scope in (replace(scopes, keys=[key]) for key in scopes.keys)
        ]

    def commit(self, commit: Commit) -> None:
        """Check the preconditions, write the steps in batches, write the ledger, and commit the transaction."""
        self._start_writing(commit)
        started, timeouts = time.monotonic(), 0
        try:
            self._check_and_write(commit)
        except StaleError as error:
            if not self._is_lock_timeout(error):
                raise
            timeouts = self._lock_timeouts + 1
            raise LockTimeoutError(str(error), time.monotonic() - started) from error
        finally:
            self._lock_timeouts = timeouts

    def _lock_wait(self) -> float:
        """Return how many seconds this commit may wait for a lock. Less after a timeout: its cause may last."""
        later = LATER_WAITS_SECONDS[(self._lock_timeouts - 1) % len(LATER_WAITS_SECONDS)]
        return later if self._lock_timeouts else FIRST_WAIT_SECONDS

    def _is_lock_timeout(self, error: StaleError) -> bool:
        """Return whether a statement gave up waiting for a lock."""
        return False

    def _while_waiting(self, work: Callable[[], object]) -> AbstractContextManager[object]:
        """Return a context in which the driver may call `work` whenever it waits for the server."""
        return nullcontext()

    def _check_and_write(self, commit: Commit) -> None:
        self._check(commit)
        try:
            progress = self._write_steps(commit)
        except UnexpectedRowsError as error:
            self._filled_by_triggers |= {error.table}
            raise
        self._write_ledger(commit.record(progress))
        self._commit_transaction()

    def _write_steps(self, commit: Commit) -> Progress:
        progress, adopter = Progress(), Adopter(self, commit.steps, self._write)
        adopter.lock_keys(self._filled_by_triggers, self._lock_and_read)
        with self._while_waiting(partial(commit.meanwhile, progress)) if commit.meanwhile else nullcontext():
            self._write_in_order(commit, adopter, progress)
        self._finish_steps()
        adopter.remove_duplicates(progress)
        return progress

    def _write_in_order(self, commit: Commit, adopter: Adopter, progress: Progress) -> None:
        has_triggers = any(step.table.rewrites for step in commit.steps)
        for run in chains.runs(commit.steps):
            shortcuts = chains.shortcuts(run, has_triggers=has_triggers) if self._joins_chains else ()
            if any(self._write_whole(steps, adopter, progress) for steps in shortcuts):
                commit.progress(sum(len(step.tickets) for step in run))
                continue
            for step, batch in self._batches(run):
                _write_or_blame(partial(adopter.write, step, progress), step, batch, self._savepoint)
                commit.progress(len(batch))

    def _write_whole(self, steps: Sequence[Step], adopter: Adopter, progress: Progress) -> bool:
        """Write all the steps and return True, or none if the database refuses any."""
        with suppress(RejectedError), self._savepoint(), _denial_as_rejection():
            for step, batch in self._batches(steps):
                adopter.write(step, progress, batch)
            return True
        return False

    def _batches(self, steps: Sequence[Step]) -> Iterator[tuple[Step, range]]:
        for step in steps:
            for start in range(0, len(step.tickets), self.batch_rows):
                yield step, range(start, min(start + self.batch_rows, len(step.tickets)))

    def _check(self, commit: Commit) -> None:
        require_head(commit.head, [page.body for page in self.read_ledger([HEAD])])
        for check in commit.rows_checks:
            if check.purpose is Purpose.INSERT and check.match.is_unique_in(check.table):
                continue  # The insert itself will be refused, and the engine then plans again.
            self._check_rows(check)
        losing_rows = [check.table for check in commit.rows_checks if check.purpose is Purpose.REMOVE]
        cascading = [step.table for step in commit.steps if self._may_cascade(step)]
        self._check_catalog(list(dict.fromkeys(losing_rows + cascading)))
        for pointers in commit.pointers_checks:
            if self.count_pointers(pointers.link, pointers.parent, pointers.keys) != pointers.counts:
                raise StaleError(f"rows of {pointers.link.child} changed during the run")

    def _check_rows(self, check: RowsCheck) -> None:
        """Lock the rows, and raise `StaleError` unless they are as they were read. A driver may put that off."""
        require_rows(check, self._lock_and_read(check))

    def _reserves_keys(self, steps: Sequence[Step], rows_checks: Sequence[RowsCheck]) -> bool:
        """Return whether locks must keep others from inserting a key: no index would, or a trigger's row is adopted."""
        named = {name for step in steps for name in step.table.trigger_inserts}
        filled = (step.table.name for step in steps if isinstance(step, Insert))
        return any(table in self._filled_by_triggers or table.name.lower() in named for table in filled) or any(
            check.purpose is Purpose.INSERT and not check.match.is_unique_in(check.table) for check in rows_checks
        )

    @staticmethod
    def _may_cascade(step: Step) -> bool:
        """Return whether a foreign key, even one that the plan does not know of, could carry a step to other rows."""
        if isinstance(step, Update):
            return any(name in unique.columns for unique in step.table.uniques for name in step.columns)
        return isinstance(step, Delete)

    def _check_catalog(self, losing_rows: Sequence[Table]) -> None:
        """Raise `StaleError` if a table gained a column or a referring foreign key, whose data a write could lose."""
        now = self.describe([Wanted(table.name) for table in losing_rows]) if losing_rows else {}
        for planned in losing_rows:
            table = now.get(planned.name)
            if not table or table.columns.keys() - planned.columns or {*table.referrers} - {*planned.referrers}:
                raise StaleError(f"the definition of {planned.name} changed during the run")

    def _write(self, step: Step, progress: Progress, batch: range) -> None:
        part = slice(batch.start, batch.stop)
        if isinstance(step, Insert):
            count, returned = self._insert(step, progress.resolve(step.rows[part]))
            if count == len(batch):
                progress.inserted(step, step.tickets[part], returned)
        elif isinstance(step, Update):
            count = self._update(step, progress.resolve(step.identities[part]), progress.resolve(step.rows[part]))
        else:
            identities = progress.resolve(step.identities[part])
            count = self._delete(step, identities)
            if count < len(batch) and not self._any_left(step, identities):
                count = len(batch)  # Rows that point at each other went together, by a cascade.
        if count != len(batch):
            cause = f"{count} rows were written, not {len(batch)}; a trigger, rule or policy may be in the way"
            raise RejectedError(step.table.name, None, cause)

    @abstractmethod
    def _start_writing(self, commit: Commit) -> None:
        """Enter the writing transaction, with a ledger to write to and a bound on every wait."""

    @abstractmethod
    def _lock_and_read(self, check: RowsCheck) -> Iterable[Values]:
        """Return the newest committed rows of the check, locked as its purpose asks."""

    @abstractmethod
    def _savepoint(self) -> AbstractContextManager[object]:
        """Return a context that undoes what was written inside it if an exception leaves it."""

    @abstractmethod
    def _insert(self, step: Insert, rows: Sequence[Values]) -> tuple[int, Sequence[Values]]:
        """Insert the rows. Return how many went in, and each row's `returning` columns, in order, if any."""

    @abstractmethod
    def _update(self, step: Update, identities: Sequence[Values], rows: Sequence[Values]) -> int:
        """Update the rows, and return how many were found."""

    @abstractmethod
    def _delete(self, step: Delete, identities: Sequence[Values]) -> int:
        """Delete the rows, and return how many were deleted."""

    def _any_left(self, step: Delete, identities: Sequence[Values]) -> bool:
        """Return whether any of these rows still exists."""
        keys = [tuple(part for part in identity if part is not None) for identity in identities]
        return bool(list(self.read(step.table, step.by, Match(step.by, keys))))

    def _finish_steps(self) -> None:
        """Run whatever the engine put off until the end, so that the ledger sees its effects."""

    @abstractmethod
    def _write_ledger(self, pages: Iterable[Page]) -> None:
        """Write or remove the ledger's pages, in the order given."""

    @abstractmethod
    def _commit_transaction(self) -> None:
        """Commit. If the connection is lost meanwhile, raise `commit_in_doubt`."""


def require_head(head: str | None, found: Sequence[str | None]) -> None:
    """Raise `StaleError` unless the bodies of the head section are just this one, or none if there was no head."""
    if list(found) != ([head] if head else []):
        raise StaleError("another apply wrote first")


def require_rows(check: RowsCheck, found: Iterable[Values]) -> None:
    """Raise `StaleError` unless these are the rows of the check."""
    rows = list(found)
    if rows != check.rows and Counter(rows) != Counter(check.rows):
        raise StaleError(f"rows of {check.table.name} changed during the run")


@contextmanager
def _denial_as_rejection() -> Iterator[None]:
    """Have a missing grant undo only a savepoint. A shortcut may need one that the plan's own steps do not."""
    try:
        yield
    except SeedSetError as error:
        if error.reason is not Reason.WRITE_REJECTED:
            raise
        raise RejectedError(None, None, error.message) from None


def _write_or_blame(
    write: Callable[[range], None], step: Step, batch: range, savepoint: Callable[[], AbstractContextManager[object]]
) -> None:
    """Write a batch. If it is refused, write its halves, and so on down to the row that is to blame."""
    if len(batch) == 1:
        try:
            return write(batch)
        except RejectedError as error:
            error.table, error.ticket = step.table.name, step.tickets[batch.start]
            raise
    try:
        with savepoint():
            write(batch)
    except RejectedError:
        for half in (batch[: len(batch) // 2], batch[len(batch) // 2 :]):
            _write_or_blame(write, step, half, savepoint)
    return None


def commit_in_doubt(cause: str) -> SeedSetError:
    """Return the error for a connection that was lost while committing, when the outcome is unknown."""
    return SeedSetError(
        Reason.TARGET_UNAVAILABLE,
        f"The connection was lost while committing ({cause}). The apply was made whole or not at all, "
        "and the next run will find out which",
    )
