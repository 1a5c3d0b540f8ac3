"""The pages and the digests of large first loads. They are made, as far as may be, while the server takes the rows."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from operator import itemgetter

from seedset.api.many_changes import Inserts, parts_of
from seedset.api.report import Change
from seedset.driver_api.contract import Page, Progress
from seedset.driver_api.digests import lines_digest, rows_digest
from seedset.driver_api.writes import Insert, Step
from seedset.engine.load.inputs import MergeInputs
from seedset.engine.load.large.new_rows import BLOCK_ROWS
from seedset.ledger.change_log import change_bodies
from seedset.ledger.headings import Heading
from seedset.ledger.page_text import ascii_lines, plain_bodies
from seedset.ledger.table_pages import ROWS_PER_PAGE
from seedset.merge.model import BoundTable
from seedset.util.ahead import Ahead
from seedset.util.batches import batches

MOST_CHARACTERS_AHEAD = 2**24
"""Of the pages that wait in memory for their turn."""


class FirstLoads:
    """What one commit records of the tables whose rows are all new."""

    def __init__(self, inputs: MergeInputs, steps: Sequence[Step], changes: Sequence[Change]) -> None:
        self._inputs, self._room = inputs, MOST_CHARACTERS_AHEAD
        inserts = [step for step in steps if isinstance(step, Insert)]
        self._inserted = {step.table.name: step.rows for step in inserts}
        self._awaited_ids = sum(len(step.tickets) * len(step.returning) for step in inserts)
        self._entries = {table: Ahead(self._entry_bodies(table)) for table in inputs.new_rows}
        self._logs = {part.table: Ahead(change_bodies(part)) for part in parts_of(changes) if isinstance(part, Inserts)}
        self._terms: dict[BoundTable, Ahead[int]] = {}

    def advance(self, progress: Progress) -> bool:
        """Make one more page, or digest one more block of rows, and tell whether there was any to do."""
        bodies = map(Ahead.advance, chain(self._entries.values(), self._logs.values()))
        if self._room > 0 and (body := next(filter(None, bodies), None)):
            self._room -= len(body)
            return True
        has_ids = len(progress.generated) >= self._awaited_ids  # A reference is digested as its target's id.
        return has_ids and any(self._terms_of(table, progress).advance() is not None for table in self._entries)

    def pages(self, table: BoundTable) -> Iterator[Page]:
        """Yield a table's pages. It can be done once."""
        pages = self._inputs.pages[table.catalog.name]
        return (Page(pages.section, *page) for page in enumerate(self._entries[table], pages.next_number))

    def log_bodies(self, changes: Iterable[Change]) -> Iterator[str]:
        """Yield the `change_bodies` of one part of the commit's changes. It can be done once."""
        return self._logs[changes.table] if isinstance(changes, Inserts) else change_bodies(changes)

    def digest(self, table: BoundTable, progress: Progress) -> int:
        """Return the `rows_digest` of a table's rows. It can be done once."""
        return sum(self._terms_of(table, progress))

    def _entry_bodies(self, table: BoundTable) -> Iterator[str]:
        inputs = self._inputs
        new, pages = inputs.new_rows[table], inputs.pages[table.catalog.name]
        heading = Heading.of(table, inputs.owner.name, pages.released_types, pages.table_hints)
        lines = chain.from_iterable(map(ascii_lines, new.blocks))
        return plain_bodies(heading.content(), lines, new.digests, ROWS_PER_PAGE)

    def _terms_of(self, table: BoundTable, progress: Progress) -> Ahead[int]:
        if table not in self._terms:
            self._terms[table] = Ahead(self._block_digests(table, progress))
        return self._terms[table]

    def _block_digests(self, table: BoundTable, progress: Progress) -> Iterator[int]:
        if not table.references:
            return (lines_digest(block.split(b"\n")) for block in self._inputs.new_rows[table].blocks)
        rows = progress.resolve(self._inserted[table.catalog.name])
        return map(rows_digest, batches(map(itemgetter(slice(len(table.columns))), rows), BLOCK_ROWS))
