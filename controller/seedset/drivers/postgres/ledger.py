"""The ledger's table: where it is, the lock that keeps applies apart, and its pages."""

import hashlib
import zlib
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby, islice
from operator import attrgetter
from typing import Any

from seedset.driver_api import (
    HEAD,
    LEDGER,
    PARTITION_NAMES,
    Page,
    Partition,
    Reason,
    SeedSetError,
    partition_names,
    quote,
)
from seedset.drivers.postgres.locks import AdvisoryLock
from seedset.drivers.postgres.session import LONGEST_NAME, Session

PAGES_READ_AT_ONCE = 50
CHARACTERS_WRITTEN_AT_ONCE = 2**23
"""The server takes one long COPY in two thirds of the time of many short ones."""
COPY_FROM_CHARACTERS = 50_000
COPY_FROM_PAGES = 256
"""Less than both of these is written by plain statements, which go out with the COMMIT."""
_INLINE = "WITH (toast_tuple_target = 8160)"
"""A page that fits in a block stays in the table, which is a third quicker to write than TOAST."""

# The first half of an advisory lock's key. Releases must agree on these, since two can apply at the same time.
_LEDGER_LOCK, _PARTITION_LOCK, _CREATION_LOCK = 0x5EED5E7, 0x5EED5E8, 0x5EED5E9
_COLUMNS = '(section text COLLATE "C", page integer, body text NOT NULL, PRIMARY KEY (section, page))'
_SCHEMA_PUBLICATIONS_FROM = 150000
_STORAGE_AT_CREATION_FROM = 160000
_HAS_SCHEMA = "EXISTS (SELECT FROM pg_namespace WHERE nspname = $1)"
_PUBLISHED_BY_SCHEMA = """
p.oid IN (SELECT pnpubid FROM pg_publication_namespace
    WHERE pnnspid = (SELECT oid FROM pg_namespace WHERE nspname = $2))
"""
_KEPT_APART = """
SELECT nspname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
WHERE relname = $1::name AND relkind = 'r' AND NOT EXISTS (
    SELECT FROM pg_class WHERE relnamespace = n.oid AND relkind IN ('r', 'p') AND NOT starts_with(relname, '_seedset_'))
ORDER BY 1 LIMIT 1
"""


def _has_table(schema: int, name: int) -> str:
    """Return the condition that a table exists, whose schema and name are the parameters with these numbers."""
    return (
        f"EXISTS (SELECT FROM pg_class WHERE relname = ${name} AND relkind IN ('r', 'p')"
        f" AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = ${schema}))"
    )


_AT_HOME = f"SELECT {_HAS_SCHEMA}, {_has_table(1, 2)}"
_ELSEWHERE = f"{_AT_HOME}, {_has_table(3, 4)}"


class Ledger:
    """The ledger of one target schema."""

    def __init__(self, session: Session, home: str, schema: str | None, partition: Partition) -> None:
        """`home` is the target's schema, and `schema` the ledger's, if the spec names one."""
        self.home = home
        self._session, self._partition, self._schema = session, partition, schema or home
        self._name = LEDGER if self._schema == home else _name_elsewhere(home)
        self._table = f"{quote(self._schema)}.{quote(self._name)}"
        self._select = f"SELECT section, page, body FROM {self._table} WHERE section = ANY ($1)"
        self._exists = self._was_found = self._head_stays = False
        self._is_empty = False
        """This attempt has created the table, and written nothing to it yet."""
        self._surroundings: Callable[[], list[Any]] | None = None
        self._head: list[Page] | None = None
        """The head as this attempt read it, if the lock or a snapshot keeps it so."""

    def use(self, partition: Partition) -> None:
        """Turn to another partition."""
        self._partition, self._head = partition, None

    def begin(self, *, write: bool) -> None:
        """Open the attempt's transaction, with the lock if it may write.

        For the next tenant of a column the table is taken to be still there, so that all this goes out with the first
        read. If it is gone, that read fails, and the attempt after it looks again.
        """
        session, prefix = self._session, self._partition.prefix
        self._exists = self._was_found and bool(prefix) and not session.has_failed
        lock = _lock(_PARTITION_LOCK if prefix else _LEDGER_LOCK, self.home + prefix)
        session.begin(write=write, lock=lock if write else None)
        self._head, self._head_stays = None, write or session.has_snapshot
        self._is_empty = False

    def look_for_table(self) -> None:
        """Find out whether the table exists, unless `begin` has taken that for granted."""
        if self._exists:
            return
        query, names = (_AT_HOME, ()) if self._schema == self.home else (_ELSEWHERE, (self._schema, self._name))
        [(has_home, at_home, *elsewhere)] = self._session.rows(query, self.home, LEDGER, *names)
        self._exists = self._was_found = elsewhere[0] if elsewhere else at_home
        if not has_home:
            raise SeedSetError(Reason.SCHEMA_MISMATCH, f"The database has no schema {self.home!r}")
        if at_home and not self._exists:
            raise self._not_moved()
        self._surroundings = None if self._exists else self._ask_for_surroundings()

    def read(self, sections: Sequence[str]) -> Iterable[Page]:
        """Return the pages of these sections. With the head, they are few enough to come all at once."""
        if not self._exists or self._is_empty:
            return ()
        if self._head is not None and list(sections) == [HEAD]:
            return self._head
        stored = self._partition.sections(sections)
        if HEAD not in sections:
            rows = self._session.stream(self._select, stored, on=[self._table], size=PAGES_READ_AT_ONCE)
            return self._partition.from_store(rows)
        places = ", ".join(f"${n}" for n in range(1, len(stored) + 1))
        query = f"SELECT section, page, body FROM {self._table} WHERE section IN ({places})"
        pages = list(self._partition.from_store(self._session.rows(query, *stored, on=[self._table])))
        if self._head_stays:
            self._head = [page for page in pages if page.section == HEAD]
        return pages

    def read_partitions(self, names: Sequence[str], sections: Sequence[str]) -> Iterator[tuple[str, Page]]:
        """Yield the pages of these sections in many partitions, from one query."""
        places = {
            stored: (name, section)
            for name in names
            for section, stored in zip(sections, Partition(name).sections(sections), strict=True)
        }
        for stored, *page in self._session.stream(self._select, list(places), on=[self._table]) if self._exists else ():
            name, section = places[stored]
            yield name, Page(section, *page)

    def partitions(self) -> list[str]:
        """Return the names of the partitions."""
        query = f"SELECT body FROM {self._table} WHERE section > $1 AND section < $1 || '~'"
        found = self._session.rows(query, PARTITION_NAMES, on=[self._table]) if self._exists else []
        return partition_names(body for (body,) in found)

    def warnings(self) -> list[str]:
        """Return what the user should know before the table is created."""
        if self._exists or not self._surroundings:
            return []
        [(publications, schema)] = self._surroundings()
        warnings = [
            f"Publication {name} will take in the new table {self._table}, and a subscriber that lacks it stops"
            f" replicating. Run this on each subscriber first: CREATE TABLE {self._table} {_COLUMNS}"
            for name in sorted(publications)
        ]
        if schema is not None:
            warnings.append(
                f"This run starts a new ledger, though schema {schema!r} has one that may be this target's."
                " If it is, name that schema in ledger.schema"
            )
        return warnings

    def create(self) -> None:
        """Create the table, and its schema, unless they exist. Applies to other partitions may be doing the same."""
        if self._exists:
            return
        session = self._session
        is_there = self._schema == self.home or session.rows(f"SELECT {_HAS_SCHEMA}", self._schema)[0][0]
        if not is_there and self._is_missing(self._schema, _HAS_SCHEMA, self._schema):
            session.run(f"CREATE SCHEMA {quote(self._schema)}")
        self._is_empty = self._is_missing(self._table, _has_table(1, 2), self._schema, self._name)
        if self._is_empty:
            if session.server_version >= _STORAGE_AT_CREATION_FROM:
                columns = _COLUMNS.replace("body text", "body text STORAGE EXTERNAL")
                session.run(f"CREATE TABLE {self._table} {columns} {_INLINE}")
            else:
                session.queue(f"CREATE TABLE {self._table} {_COLUMNS} {_INLINE}")
                session.run(f"ALTER TABLE {self._table} ALTER body SET STORAGE EXTERNAL")
        self._exists = True

    def write(self, pages: Iterable[Page]) -> None:
        """Write or remove the pages, in their order."""
        remaining, self._head = self._partition.to_store(pages, is_listed=bool(self._head)), None
        waiting = deque[Page]()

        def making_more(batch: Iterable[Page]) -> Iterator[Page]:
            """The next batch is made while the server stores this one."""
            for page in batch:
                yield page
                waiting.extend(islice(remaining, 1))

        while batch := _next_batch(waiting, remaining):
            is_small = len(batch) < COPY_FROM_PAGES and sum(map(_size, batch)) < COPY_FROM_CHARACTERS
            if not self._is_empty:
                (self._remove_few if is_small else self._remove_many)(batch)
            self._is_empty = False
            if is_small:
                self._insert_few(_left_standing(batch))
            else:
                standing = making_more(_left_standing(batch))
                self._session.copy(self._table, "section, page, body", standing, ("text", "int4", "text"))

    def _ask_for_surroundings(self) -> Callable[[], list[Any]]:
        """Queue the query for the publications that would take a new table in, and for a ledger in another schema."""
        by_schema = _PUBLISHED_BY_SCHEMA if self._session.server_version >= _SCHEMA_PUBLICATIONS_FROM else "$2 = ''"
        taking_it_in = f"SELECT pubname::text FROM pg_publication p WHERE puballtables OR {by_schema}"
        query = f"SELECT ARRAY({taking_it_in}), ({_KEPT_APART})"
        return self._session.rows_later(query, _name_elsewhere(self.home), self._schema)

    def _remove_few(self, pages: Sequence[Page]) -> None:
        places = list(dict.fromkeys((page.section, page.number) for page in pages))
        bound = [part for section, number in places for part in (section, None if number is None else str(number))]
        self._session.queue(_deleting(self._table, len(places)), *bound, on=[self._table])

    def _insert_few(self, standing: Sequence[Page]) -> None:
        if standing:
            bound = [part for section, number, body in standing for part in (section, str(number), body)]
            self._session.queue(_inserting(self._table, len(standing)), *bound, on=[self._table])

    def _remove_many(self, pages: Sequence[Page]) -> None:
        if sections := [page.section for page in pages if page.number is None]:
            self._session.queue(f"DELETE FROM {self._table} WHERE section = ANY ($1)", sections, on=[self._table])
        for section, own in groupby(pages, attrgetter("section")):
            numbers = ",".join(str(page.number) for page in own if page.number is not None)
            statement = f"DELETE FROM {self._table} WHERE section = $1 AND page = ANY ($2::text::integer[])"
            self._session.queue(statement, section, f"{{{numbers}}}", on=[self._table])

    def _is_missing(self, name: str, exists: str, *parameters: str) -> bool:
        """Return whether an object is ours to create. If so, others who find it missing wait for this transaction."""
        self._session.lock(_lock(_CREATION_LOCK, name))
        return not self._session.rows(f"SELECT {exists}", *parameters)[0][0]

    def _not_moved(self) -> SeedSetError:
        old = f"{quote(self.home)}.{quote(LEDGER)}"
        steps = [f"CREATE SCHEMA IF NOT EXISTS {quote(self._schema)}"]
        if self._name != LEDGER:
            steps.append(f"ALTER TABLE {old} RENAME TO {quote(self._name)}")
            steps.append(f"ALTER INDEX {quote(self.home)}.{LEDGER}_pkey RENAME TO {quote(self._name + '_pkey')}")
        steps.append(f"ALTER TABLE {quote(self.home)}.{quote(self._name)} SET SCHEMA {quote(self._schema)}")
        message = f"ledger.schema is {self._schema!r}, but the ledger is still {old}. Move it: {'; '.join(steps)}"
        return SeedSetError(Reason.SCHEMA_MISMATCH, message)


def _lock(kind: int, name: str) -> AdvisoryLock:
    return kind, zlib.crc32(name.encode()) >> 1


@lru_cache(maxsize=16)
def _deleting(table: str, count: int) -> str:
    """Return the statement that removes so many pages, each a section and a number. NULL stands for every number."""
    sections = [f"${2 * n + 1}" for n in range(count)]
    places = (f"section = {section} AND page = coalesce(${2 * n + 2}, page)" for n, section in enumerate(sections))
    # IS TRUE keeps the planner from weighing each alternative: the list of sections is all that the index needs.
    return f"DELETE FROM {table} WHERE section IN ({', '.join(sections)}) AND ({' OR '.join(places)}) IS TRUE"


@lru_cache(maxsize=16)
def _inserting(table: str, count: int) -> str:
    rows = (f"(${3 * n + 1}, ${3 * n + 2}, ${3 * n + 3})" for n in range(count))
    return f"INSERT INTO {table} (section, page, body) VALUES {', '.join(rows)}"


def _next_batch(waiting: deque[Page], remaining: Iterator[Page]) -> list[Page]:
    """Take as many pages as are written at once, those that are waiting first."""
    batch, room = list[Page](), CHARACTERS_WRITTEN_AT_ONCE
    while room > 0 and (page := waiting.popleft() if waiting else next(remaining, None)):
        batch.append(page)
        room -= _size(page)
    return batch


def _size(page: Page) -> int:
    return len(page.body or "")


def _left_standing(pages: Iterable[Page]) -> list[Page]:
    """Return the pages that no later one replaces or removes."""
    sections: dict[str, dict[int, Page]] = defaultdict(dict)
    for page in pages:
        if page.number is None:
            sections[page.section].clear()
        else:
            sections[page.section][page.number] = page
    return [page for section in sections.values() for page in section.values() if page.body is not None]


def _name_elsewhere(home: str) -> str:
    """Return the name of a schema's ledger in another schema, where several may stand side by side."""
    if home == "public":
        return LEDGER
    name = f"{LEDGER}_{home}"
    # The name of the table's index must fit too, and be no other ledger's.
    is_usable = len(f"{name}_pkey".encode()) <= LONGEST_NAME and not name.endswith("_pkey")
    return name if is_usable else f"{LEDGER}_{hashlib.sha256(home.encode()).hexdigest()[:32]}"
