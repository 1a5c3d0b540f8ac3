"""Works out `rows_digest` on the server, for many scopes in one query."""

import struct

from seedset.driver_api import Match, Names, Table, qualified
from seedset.drivers.postgres.fragments import texts, unnested
from seedset.drivers.postgres.session import json_columns

# `json_send` gives the text in the client's encoding, which is UTF-8.
_ROW_DIGEST = "substr(sha256(json_send(array_to_json(line))), 1, 8)"


def added_up(digests: bytes | None) -> int:
    """Return the `rows_digest` from what the query gives for one key. The server would take longer to add them."""
    return sum(struct.unpack(f">{len(digests) // 8}q", digests)) if digests else 0


def digests_query(table: Table, name: str, columns: Names, scopes: Match, limit: int) -> tuple[str, list[str]]:
    """Return a query that gives for each key the digests of at most `limit` rows, and its parameters."""
    source, typed = unnested(table, scopes.by)
    conditions = [f"{column} = {value}" for column, value in zip(qualified("t", scopes.by), typed, strict=True)]
    conditions += [f"{column} IS NULL" for column in qualified("t", scopes.nulls)]
    rows = f"SELECT ARRAY[{texts(table, columns)}] FROM {name} t WHERE {' AND '.join(conditions) or 'true'}"
    digest = f"SELECT string_agg({_ROW_DIGEST}, '') FROM ({rows} LIMIT {limit:d}) found (line)"
    if not scopes.by:
        return digest, []
    return f"SELECT ({digest}) FROM {source} ORDER BY place", json_columns(scopes.keys, len(scopes.by))
