"""Sends several statements in one round trip, each with its own parameters, and prepares those that keep coming.

A rollout is thousands of small transactions, whose time goes into round trips and into planning the same statements.
psycopg's own pipeline saves the trips, but spends as much again on each statement, so this drives libpq's.
"""

import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from itertools import count
from typing import Any, NamedTuple

import psycopg
from psycopg import errors, generators
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq import ConnStatus, ExecStatus
from psycopg.pq.abc import PGresult
from psycopg.waiting import Wait

PREPARED_FROM_TRANSACTION = 3
"""A statement is prepared in the third transaction that runs it."""
MOST_PREPARED = 100
_MOST_COUNTED = 500
"""A schema's tables are named in statements that never come again, so the counts are dropped now and then."""
_PLANNED = ("SELECT", "INSERT", "UPDATE", "DELETE")

_Signature = tuple[str, tuple[int, ...]]
"""A statement's text, and the types of its parameters."""
_Bound = tuple[_Signature, Sequence[Any], Sequence[Any] | None]
"""A statement as libpq takes it, with its parameters' bytes and their formats."""
_Preparations = dict[int, tuple[_Signature, bytes]]
"""The statements that are being prepared, with their names, by the place of that result."""

# Looking up a member is slow.
_ANY_FORMAT, _BROKEN, _READABLE = PyFormat.AUTO, ConnStatus.BAD, Wait.R
_FAILED, _ENDED = ExecStatus.FATAL_ERROR, ExecStatus.PIPELINE_SYNC
_WHOLE = {ExecStatus.COMMAND_OK, ExecStatus.TUPLES_OK, ExecStatus.EMPTY_QUERY}
_in_libpq = threading.Lock()
"""Held over runs of calls that never wait. Each lets go of the GIL, so threads would swap it back and forth."""


class Statement(NamedTuple):
    """One statement, with `$1` and so on for its parameters."""

    text: str
    parameters: Sequence[object] = ()
    on: Sequence[str] = ()
    """The tables, as SQL names them, whose locks it may wait for."""
    then: Callable[[list[Any]], None] | None = None
    """Is given its rows. By then the statements that were sent with it have run too."""


class Pipeline:
    """Runs statements on a connection that is in autocommit."""

    def __init__(self, db: psycopg.Connection[Any]) -> None:
        self.may_prepare = False
        """Not behind a pooler, where the next transaction may get another session."""
        self.transactions = 0
        self._db, self._transformer = db, Transformer(db)
        self._uses: dict[_Signature, set[int]] = {}
        self._prepared: dict[_Signature, bytes] = {}
        self._numbers = count()

    def results(self, statements: Sequence[Statement]) -> Iterator[PGresult]:
        """Run the statements, and yield their results. The first that fails is raised, and those after it don't run."""
        bound = list(map(self._bind, statements))
        with self._db.lock:
            results = self._db.wait(self._exchange(bound))
        for result in results:
            if result.status == _FAILED:
                raise errors.error_from_result(result)
            assert result.status in _WHOLE
            yield result

    def _bind(self, statement: Statement) -> _Bound:
        text, parameters, *_ = statement
        if not parameters:
            return (text, ()), (), None
        transformer = self._transformer
        values = transformer.dump_sequence(parameters, [_ANY_FORMAT] * len(parameters))
        return (text, transformer.types or ()), values, transformer.formats

    def _exchange(self, statements: Sequence[_Bound]) -> Generator[Any, Any, list[PGresult]]:
        pgconn = self._db.pgconn
        results: list[PGresult] = []
        with _in_libpq:
            pgconn.enter_pipeline_mode()
            # The server's idle timeout runs only after a sync, and must run if the COMMIT is lost. If a statement
            # before it has failed, the COMMIT rolls back.
            syncs = 2 if len(statements) > 1 and statements[-1][0][0] == "COMMIT" else 1
            preparations = self._send(statements[:-1] if syncs > 1 else statements)
            pgconn.pipeline_sync()
            if syncs > 1:
                self._send(statements[-1:])
                pgconn.pipeline_sync()
        yield from generators.send(pgconn)
        try:
            while syncs:
                if (yield _READABLE):
                    with _in_libpq:
                        syncs = self._receive(results, syncs)
            pgconn.exit_pipeline_mode()
        except psycopg.OperationalError:
            # A server that ends the session says why first, and that is the better error.
            if not any(result.status == _FAILED for result in results):
                raise
        for place, (signature, name) in reversed(preparations.items()):
            if place < len(results) and results[place].status == ExecStatus.COMMAND_OK:
                self._prepared[signature] = name
                del results[place]
        return results

    def _send(self, statements: Sequence[_Bound]) -> _Preparations:
        """Put the statements in libpq's buffer."""
        pgconn = self._db.pgconn
        preparations: _Preparations = {}
        for place, (signature, values, formats) in enumerate(statements):
            name = self._prepared.get(signature)
            if name is None and self._is_frequent(signature):
                name = b"seedset_%d" % next(self._numbers)
                preparations[place + len(preparations)] = signature, name
                pgconn.send_prepare(name, signature[0].encode(), signature[1])
            if name:
                pgconn.send_query_prepared(name, values, formats)
            else:
                pgconn.send_query_params(signature[0].encode(), values, signature[1], formats)
        return preparations

    def _receive(self, results: list[PGresult], syncs: int) -> int:
        """Add the results that have arrived, and return how many syncs are still to come."""
        pgconn = self._db.pgconn
        pgconn.consume_input()
        while syncs and not pgconn.is_busy():
            result = pgconn.get_result()
            if result and result.status == _ENDED:
                syncs -= 1
            elif result:
                results.append(result)
            elif pgconn.status == _BROKEN:
                raise psycopg.OperationalError("the connection is lost")
        return syncs

    def _is_frequent(self, signature: _Signature) -> bool:
        if not signature[0].lstrip().startswith(_PLANNED) or len(self._prepared) >= MOST_PREPARED:
            return False
        if len(self._uses) > _MOST_COUNTED:
            self._uses.clear()
        uses = self._uses.setdefault(signature, set())
        if len(uses) < PREPARED_FROM_TRANSACTION:
            uses.add(self.transactions)
        return self.may_prepare and len(uses) == PREPARED_FROM_TRANSACTION
