"""The driver of the in-memory store. A change to the engine that assumes SQL fails here first."""

from collections import Counter
from contextlib import suppress

from seedset.api.errors import Reason, SeedSetError
from seedset.api.kinds import Kind
from seedset.drivers.contract import HEAD, LEDGER, Capability, Driver, Page, PartialError, Progress, Server, StaleError
from seedset.merge.catalog import MISSING, Column, Table, Unique
from seedset.merge.steps import Insert, Match, Update
from seedset.rows.untyped import decode_untyped, encode_untyped
from tests.conformance.memory.store import ABSENT, Client

PAGE_SIZE = 1000
OTHERS = "(other fields)"


class Memory(Driver):
    title = "Memory"
    capabilities = frozenset({Capability.REFERENCES})

    def __init__(self, connection):
        if connection.schema:
            raise SeedSetError(Reason.TARGET_UNSUPPORTED, "Memory has no schemas: remove target.schema")
        try:
            self._client = Client(connection.database)
        except OSError as error:
            raise SeedSetError(Reason.TARGET_UNAVAILABLE, f"Cannot reach the store: {error}") from None
        self._keys = {}

    def close(self):
        self._client.close()

    def server(self):
        self._call("names")
        return Server(self.title, "1")

    def begin(self, *, write):
        if write:
            self._call("lock")

    def end(self):
        with suppress(SeedSetError):
            self._call("unlock")

    def list_tables(self, schema):
        return [name for name in self._call("names") if name != LEDGER]

    def describe(self, wanted):
        tables = {}
        for name, key, named in wanted:
            self._keys[name] = key
            fields = (*key, *(named or self._call("fields", name.name)))
            columns = {field: Column(field, Kind.UNTYPED, "any", default=MISSING) for field in fields}
            columns["_id"] = Column("_id", Kind.UNTYPED, "any", nullable=False, computed=True)
            columns[OTHERS] = Column(OTHERS, Kind.UNTYPED, "any", hidden=True)
            tables[name] = Table(name, columns, ("_id",), ("_id",), (Unique("_id", ("_id",)),))
        return tables

    def convert(self, table, column, values):
        return {text: self.text_of(self.value_of(text)) for text in values}

    def read(self, table, columns, match=None):
        keys = match and set(match.keys)
        for document in self._documents(table.name.name):
            if not match or self._texts(document, match.by) in keys:
                others = {f: v for f, v in sorted(document.items()) if f not in table.columns and v is not None}
                yield self._texts(document | {OTHERS: others or None}, columns)

    def count_pointers(self, link, parent, keys):
        wanted = set(self.read(parent, link.parent_columns, Match(link.parent_columns, keys)))
        pointers = (self._texts(document, link.columns) for document in self._documents(link.child.name))
        return dict(Counter(pointer for pointer in pointers if pointer in wanted))

    def read_ledger(self, sections):
        return (Page(*page["page"]) for page in self._documents(LEDGER) if page["page"][0] in sections)

    def commit(self, commit):
        self.check(commit)
        progress = Progress()
        writes = [(step, place) for step in commit.steps for place in range(len(step.tickets))]
        for made, (step, place) in enumerate(writes):
            if not self.write(step, place, progress):
                stale = StaleError(f"a document of {step.table.name} changed during the run")
                if not made:
                    raise stale
                progress.unmade = {later.tickets[at] for later, at in writes[made:]}
                self._record(commit.record(progress))
                raise PartialError(progress.unmade, stale)
            commit.progress(1)
        self._record(commit.record(progress))

    def check(self, commit):
        if [page.body for page in self.read_ledger([HEAD])] != ([commit.head] if commit.head else []):
            raise StaleError("another apply wrote first")
        for check in commit.rows_checks:
            if Counter(self.read(check.table, check.columns, check.match)) != Counter(check.rows):
                raise StaleError(f"documents of {check.table.name} changed during the run")
        for pointers in commit.pointers_checks:
            if self.count_pointers(pointers.link, pointers.parent, pointers.keys) != pointers.counts:
                raise StaleError(f"documents of {pointers.link.child} changed during the run")

    def write(self, step, place, progress):
        """One document, if it is still as it was read."""

        def fields(names, rows):
            return dict(zip(names, map(self.value_of, progress.resolve([rows[place]])[0]), strict=True))

        name = step.table.name.name
        if isinstance(step, Insert):
            document = {field: value for field, value in fields(step.columns, step.rows).items() if value is not ABSENT}
            new_id = self._call("insert", name, document, self._keys[step.table.name])
            progress.inserted(step, [step.tickets[place]], [self._texts(document | {"_id": new_id}, step.returning)])
            return bool(new_id)
        if not step.by:
            raise ValueError("a write must name its document")
        where = self.condition(fields(step.by, step.identities), fields(step.columns, step.before))
        if isinstance(step, Update):
            return self._call("update", name, where, fields(step.columns, step.rows))
        others = where.pop(OTHERS, None) or {}
        return self._call("delete", name, where | others, [*step.table.columns, *others])

    def condition(self, identity, before):
        return identity | before

    def value_of(self, text):
        return ABSENT if text == MISSING else None if text is None else decode_untyped(text)

    def text_of(self, value):
        return MISSING if value is ABSENT else None if value is None else encode_untyped(value)

    def _record(self, pages):
        for page in pages:
            where = {"_id": f"{page.section}/{page.number}"}
            if page.body is not None:
                self._call("insert", LEDGER, where | {"section": page.section, "page": tuple(page)})
            elif page.number is not None:
                self._call("delete", LEDGER, where)
            else:
                while self._call("delete", LEDGER, {"section": page.section}):
                    pass

    def _documents(self, name):
        ids = self._call("ids", name)
        for start in range(0, len(ids), PAGE_SIZE):
            yield from self._call("get", name, ids[start : start + PAGE_SIZE])

    def _texts(self, document, fields):
        return tuple(self.text_of(document.get(field, ABSENT)) for field in fields)

    def _call(self, method, *arguments):
        try:
            return self._client.call(method, *arguments)
        except (OSError, EOFError) as error:
            raise SeedSetError(Reason.TARGET_UNAVAILABLE, f"The store hung up: {error!r}") from None
