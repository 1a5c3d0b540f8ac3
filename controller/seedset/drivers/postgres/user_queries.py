"""Runs SQL that a user wrote: the query that lists tenants, and export's condition.

Each goes through a cursor in a read-only transaction that is rolled back. So a second statement, a write in a CTE and
a function that writes are all refused by the server.
"""

import math
from collections.abc import Iterator

from seedset.driver_api import Reason, SeedSetError, Values
from seedset.drivers.postgres.session import QueryError, Session, set_local

_FETCHED_AT_ONCE = 5000


def query(session: Session, statement: str, seconds: float, most_rows: int) -> list[Values]:
    """Run a query in a transaction of its own, and return at most `most_rows + 1` rows."""
    limits = set_local({"statement_timeout": f"{math.ceil(seconds * 1000)}ms", "lock_timeout": "0"})
    try:
        session.begin(write=False)
        session.queue(limits)
        _declare(session, statement)
        return session.fetch(most_rows + 1)
    except QueryError as error:
        if error.is_timeout:
            raise SeedSetError(Reason.SOURCE_UNAVAILABLE, f"The query did not finish in {seconds:g} s") from None
        rule = ". It must be one SELECT that only reads" * (error.reason is Reason.INVALID_SPEC)
        raise SeedSetError(error.reason, f"PostgreSQL refused the query: {error}{rule}") from None
    finally:
        session.roll_back()


def rows_where(session: Session, select: str, condition: str, subject: str) -> Iterator[Values]:
    """Stream the rows of a SELECT that meet a condition, in the current transaction, which must be read-only."""
    try:
        _declare(session, f"{select} WHERE (\n{condition}\n)")  # On its own lines, since it may end in a comment.
        while rows := session.fetch(_FETCHED_AT_ONCE):
            yield from rows
    except QueryError as error:
        raise SeedSetError(error.reason, f"PostgreSQL refused the condition on {subject}: {error}") from None
    session.run("CLOSE seedset")


def narrowed(session: Session, statement: str, name: str) -> str:
    """Return a query for the rows whose first value is the name, so that an index can find them."""
    inner = statement.rstrip().removesuffix(";")
    if ";" in inner or "\0" in name:  # A semicolon before a comment cannot be told from one in a text.
        return statement
    return f"SELECT * FROM (\n{inner}\n) q (seedset_name) WHERE seedset_name::text = {session.literal(name)}"


def _declare(session: Session, statement: str) -> None:
    if "\0" in statement:  # The client library would drop all that follows it.
        raise SeedSetError(Reason.INVALID_SPEC, "The SQL holds a NUL character")
    session.declare(statement)
