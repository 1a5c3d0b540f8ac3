"""Works out `rows_digest` on the server, for many scopes in one query."""

from seedset.driver_api import Match, Names, Table, added_up, qualified
from seedset.drivers.postgres.fragments import texts, unnested
from seedset.drivers.postgres.session import Session, json_columns, set_local

PARALLEL_FROM_ROWS = 50_000


def of_scopes(session: Session, table: Table, name: str, columns: Names, scopes: Match, limit: int) -> list[int | None]:
    """Return for each key the digest of at most `limit` rows."""
    source, typed = unnested(table, scopes.by)
    conditions = [f"{column} = {value}" for column, value in zip(qualified("t", scopes.by), typed, strict=True)]
    conditions += [f"{column} IS NULL" for column in qualified("t", scopes.nulls)]
    rows = f"SELECT ARRAY[{texts(table, columns)}] FROM {name} t WHERE {' AND '.join(conditions) or 'true'}"
    query, bound = f"SELECT {_joined_digests('line')} FROM ({rows} LIMIT {limit:d}) found (line)", []
    if scopes.by:
        query, bound = f"SELECT ({query}) FROM {source} ORDER BY place", json_columns(scopes.keys, len(scopes.by))
    return [added_up(digests or b"") for (digests,) in session.rows(query, *bound, on=[name])]


def in_parallel(session: Session, table: Table, name: str, columns: Names, limit: int) -> int | None:
    """Return the digest of a whole table, or None if it has `limit` rows or more.

    A LIMIT would keep the server to one process, so the rows are counted first.
    """
    is_small = f"(SELECT count(*) FROM (SELECT FROM {name} LIMIT {limit:d}) found) < {limit:d}"
    digests = f"SELECT {_joined_digests(f'ARRAY[{texts(table, columns)}]')} FROM {name} t"
    session.queue(set_local({"parallel_setup_cost": "0"}))  # The planner takes a SHA-256 to cost as much as a sum.
    [(found,)] = session.rows(f"SELECT CASE WHEN {is_small} THEN coalesce(({digests}), '') END", on=[name])
    session.queue("SET LOCAL parallel_setup_cost TO DEFAULT")
    return None if found is None else added_up(found)


def _joined_digests(line: str) -> str:
    """`json_send` gives the text in the client's encoding, which is UTF-8. The server is slower at adding up."""
    return f"string_agg(substr(sha256(json_send(array_to_json({line}))), 1, 8), '')"
