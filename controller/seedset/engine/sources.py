"""Fetches and parses a request's sources once, for every attempt and every tenant to use."""

import hashlib
import json
from collections import deque
from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property
from itertools import chain, compress
from typing import Any, Self

from xxhash import xxh3_128_digest

from seedset.api.run import Request
from seedset.api.sources import Source
from seedset.api.spec import SeedSetSpec
from seedset.api.tables import TableSpec
from seedset.api.tenants import matcher
from seedset.rows import Fetched, SourceRows, fetch_sources, named_sources, parse_sources, revision
from seedset.rows.limits import MAX_BYTES
from seedset.util.batches import drained
from seedset.util.digests import stretch
from seedset.util.release import RELEASE

MOST_ROWS_KEPT = 50_000
"""A larger seed is parsed again for a retry, which is rare. Keeping it would add to the memory of every run."""
PARSED_LATER_FROM = 250_000
"""A seed of so many bytes is parsed only once the digest filter has let it through. A smaller one is parsed
before connecting, so that a typing mistake never waits for the database."""

NOT_OF_THE_SEED = {
    *("target", "interval", "retry_interval", "timeout", "suspend", "depends_on", "report", "ledger", "job"),
    *("approval", "approved_plan", "approved_plans", "resolutions", "resets"),
}
"""The fields of the spec that cannot take a SeedSet out of sync. Any other that changes gets through the filter."""


class Sources:
    """The parsed sources of each table. They are immutable, so attempts share them."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._unparsed: Iterator[Fetched] | None = None
        self._parsed: Sequence[Sequence[SourceRows]] | None = None
        self.key = b""
        """Stands for the settings and the content that was last fetched. It is never stored or shown."""
        self.revision = ""
        """The digest of what was last parsed."""
        self.conversions: dict[object, Any] | None = None
        """In a rollout, the columns that earlier tenants on this connection have converted."""
        self._for_tenants: dict[int, Self] = {}
        """The latest that each connection has used, since the next tenant mostly reads the same."""
        request.progress("Reading rows", 0, 0)
        later, fetched, size = self._fetch(), deque[Fetched](), 0
        for content in later:
            fetched.append(content)
            size += len(content) if isinstance(content, bytes) else MAX_BYTES
            if size >= MAX_BYTES:
                break
        self._unparsed = chain(drained(fetched), later)
        if request.spec.tenants or not PARSED_LATER_FROM <= size < MAX_BYTES:
            self.parse()

    @property
    def are_unparsed(self) -> bool:
        """Whether parsing has yet to be tried."""
        return self._unparsed is not None

    @property
    def row_count(self) -> int:
        """How many rows the sources have in all."""
        return sum(len(rows.lines) for own in self.parse() for rows in own)

    def parse(self) -> Sequence[Sequence[SourceRows]]:
        """Return the sources, parsing them unless they are kept. Call it before `take`, while no lock is held."""
        if self._parsed is None:
            self._request.progress("Reading rows", 0, 0)
            tables, fetched, self._unparsed = self._request.spec.tables, self._unparsed or self._fetch(), None
            self._parsed = parse_sources(tables, fetched)
            next(fetched, None)  # Its end sets `key`.
            self.revision = _with_tenant_patterns(revision(tables, self._parsed), tables)
        return self._parsed

    def take(self) -> Sequence[Sequence[SourceRows]]:
        """Return the sources, and let go of them if they are large, so that they are freed once they are converted."""
        parsed = self.parse()
        if not self._request.spec.tenants and self.row_count > MOST_ROWS_KEPT:
            self._parsed = None
        return parsed

    def for_tenant(self, name: str, conversions: dict[object, Any] | None = None) -> Self:
        """Return the sources that this tenant reads. They keep the revision of the whole."""
        read = [[is_read_for(source, name) for source in listed] for listed in self._listed]
        key = self.key + bytes(chain.from_iterable(read))
        own = self._for_tenants.get(id(conversions))
        if own is None or own.key != key:
            own = self._for_tenants[id(conversions)] = copy(self)
            own.conversions, own.key = conversions, key
            own._parsed = [list(compress(*each)) for each in zip(self.parse(), read, strict=True)]
        return own

    @cached_property
    def _listed(self) -> list[list[Source]]:
        return [[source for _, source in named_sources(table)] for table in self._request.spec.tables]

    def _fetch(self) -> Iterator[Fetched]:
        """Yield each source's content, and after the last set `key`."""
        spec = self._request.spec
        digest = hashlib.sha256(_settings(spec).encode())

        def digested(content: Fetched) -> Fetched:
            if isinstance(content, bytes):
                digest.update(xxh3_128_digest(content))
            return content

        # A loop's variable would keep the bytes in memory beside their text.
        yield from map(digested, fetch_sources(spec.tables, self._request.resources))
        self.key = stretch(digest.digest(), b"seedset seed").encode() if _has_secrets(spec) else digest.digest()


def _settings(spec: SeedSetSpec) -> str:
    """Return the settings that decide what a seed means. Another release may read the same text differently."""
    return json.dumps([RELEASE, spec.model_dump(mode="json", exclude=NOT_OF_THE_SEED, exclude_defaults=True)])


def _has_secrets(spec: SeedSetSpec) -> bool:
    columns = (column.sensitive for table in spec.tables for column in table.columns.values())
    return any(columns) or any(source.secret_key_ref for table in spec.tables for source in table.rows_from)


def is_read_for(source: Source, tenant: str) -> bool:
    """Tell whether a source is read for the tenant of this name."""
    return source.tenants is None or bool(matcher(*source.tenants)(tenant))


def _with_tenant_patterns(digest: str, tables: Sequence[TableSpec]) -> str:
    """Return a revision that also covers whom each source is for. It is unchanged if every source is for all."""
    narrowed = sorted(
        (table.name, table.schema_name or "", position, source.tenants)
        for table in tables
        for position, (_, source) in enumerate(named_sources(table))
        if source.tenants is not None
    )
    return "sha256:" + hashlib.sha256(json.dumps([digest, narrowed]).encode()).hexdigest() if narrowed else digest
