"""Says who stands in the way when a wait for a lock runs out. A query's text is never read: it may hold anything."""

from collections.abc import Sequence

from seedset.driver_api import StaleError

AdvisoryLock = tuple[int, int]
Holder = tuple[str, int | None, str | None, str | None, int | None]
"""A table, and the process id, user, application and age in seconds of a transaction with a lock on it."""

# A row's lock is not listed, but its holder also has a lock on the table, which is. The oldest is the likely one.
HOLDERS = """
WITH RECURSIVE family (name, member) AS (
    SELECT name, to_regclass(name)::oid FROM unnest($1::text[]) name
  UNION
    SELECT name, inhrelid FROM family JOIN pg_inherits ON inhparent = member
)
SELECT DISTINCT name, pid, usename::text, application_name, extract(epoch FROM clock_timestamp() - xact_start)::integer
FROM family JOIN pg_locks ON relation = member LEFT JOIN pg_stat_activity USING (pid)
WHERE granted AND mode <> 'AccessShareLock' AND pid IS DISTINCT FROM pg_backend_pid()
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
ORDER BY 5 DESC NULLS LAST, 2 LIMIT 3
"""
# Of any table, since a foreign key or a trigger can make a statement wait for one that it does not name.
OPEN_WRITERS = """
SELECT DISTINCT virtualtransaction FROM pg_locks
WHERE granted AND locktype = 'relation' AND mode <> 'AccessShareLock' AND pid IS DISTINCT FROM pg_backend_pid()
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""


class LockedError(StaleError):
    """A statement gave up waiting for a lock."""


def describe(tables: Sequence[str], holders: Sequence[Holder]) -> str:
    """Return the cause of a `StaleError`, for a statement on these tables that waited too long."""
    if not holders:
        return f"a statement on {' or '.join(sorted(tables)) or 'the seeded tables'} waited too long for a lock"
    locked = holders[0][0]
    sessions = "; ".join(_session(*holder[1:]) for holder in holders if holder[0] == locked)
    return f"{locked} stayed locked. Transactions that hold locks on it, oldest first: {sessions}"


def _session(pid: int | None, user: str | None, application: str | None, age: int | None) -> str:
    """The server shows the age only to the same user, and to members of pg_read_all_stats."""
    known = [
        user and f"user {user}",
        application and f"application {application}",
        None if age is None else f"open {age} s",
    ]
    return f"pid {pid} ({', '.join(filter(None, known))})" if pid else "a prepared transaction"
