"""A connection that does not wait for ever on a proxy that has stopped forwarding.

TCP keepalives do not notice that, since the proxy's kernel answers them. Nor does any timeout of the server's end a
session that is in the middle of a COPY, which would keep its locks. So while an answer is overdue, a second connection
asks the server what the session is doing. If each end is waiting for the other, it ends the session.
"""

import os
import selectors
import socket
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, NoReturn, TypeVar

import psycopg
from psycopg.conninfo import make_conninfo

T = TypeVar("T")

CHECK_SECONDS = 20
"""Two checks fit in the minute after which the server drops an idle session that is writing."""

# A pooler makes up the process id that it gives at login, so through one this finds nothing.
_SESSION = """
SELECT wait_event_type IS NOT DISTINCT FROM 'Client',
    CASE WHEN wait_event_type = 'Client' AND %s THEN pg_terminate_backend(pid) END
FROM pg_stat_activity WHERE pid = %s AND state IS NOT NULL AND pid <> pg_backend_pid()
    AND (usename, datname, application_name) = (session_user, current_database(), current_setting('application_name'))
"""


class WatchedConnection(psycopg.Connection[Any]):
    """Closes itself and raises `OperationalError` when the server's answers no longer reach it."""

    answer_seconds: float = CHECK_SECONDS
    conninfo: str | None = None
    """With which to open the second connection. That one has none, and so asks nobody."""
    _given_up: str | None = None
    _work: Callable[[], object] | None = None

    def wait(self, gen: Generator[Any, Any, T], *args: Any, **kwargs: Any) -> T:
        if self._given_up:  # The first error may have been a rollback's, which nobody reports.
            raise psycopg.OperationalError(self._given_up)
        return super().wait(self._watched(gen), *args, **kwargs)

    @contextmanager
    def while_waiting(self, work: Callable[[], object]) -> Iterator[None]:
        """Call `work` while the block must wait, for as long as it returns True. An error of it comes last."""
        errors: list[Exception] = []

        def guarded() -> object:
            try:
                return not errors and work()
            except Exception as error:  # The answer must still be read.
                errors.append(error)
                return False

        self._work = guarded
        try:
            yield
        finally:
            self._work = None
        if errors:
            raise errors[0]

    def _work_until_ready(self, work: Callable[[], object], wanted: int) -> None:
        with selectors.DefaultSelector() as selector:
            selector.register(self.pgconn.socket, wanted)  # psycopg uses the same flags.
            while not selector.select(0) and work():
                pass

    def give_up(self, words: str) -> NoReturn:
        """Hang up, and fail this statement and each later one. After `close`, quoting a text would fail first."""
        self._given_up = words
        with socket.socket(fileno=os.dup(self.pgconn.socket)) as line, suppress(OSError):
            line.shutdown(socket.SHUT_RDWR)
        with suppress(psycopg.OperationalError):
            while not self.closed:  # libpq notices when it reads the end.
                self.pgconn.consume_input()
        raise psycopg.OperationalError(words)

    def _watched(self, exchange: Generator[Any, Any, T]) -> Generator[Any, Any, T]:
        """Pass on what the socket is ready for. While that is nothing, psycopg says so ten times a second."""
        silence = None
        try:
            wanted = next(exchange)
            while True:
                if self._work:
                    self._work_until_ready(self._work, wanted)
                ready = yield wanted
                if ready:
                    silence = None
                else:
                    silence = silence or _Silence(self)
                    silence.check()
                wanted = exchange.send(ready)
        except StopIteration as finished:
            result: T = finished.value
            return result


class _Silence:
    """One stretch of time in which the socket has neither given nor taken a byte."""

    def __init__(self, db: WatchedConnection) -> None:
        self._db = db
        self._began = self._checked = self._last_seen_working = time.monotonic()
        self._was_waiting = False

    def check(self) -> None:
        """Give up if that is due. A session that waits at just one check may have answered a moment before."""
        now, limit = time.monotonic(), self._db.answer_seconds
        is_last = now - self._last_seen_working >= limit
        if not is_last and now - self._checked < min(CHECK_SECONDS, limit / 3):
            return
        gives_up = is_last or self._was_waiting
        is_waiting = self._is_waiting_for_us(then_end=gives_up)
        self._checked, self._was_waiting = time.monotonic(), bool(is_waiting)
        if is_waiting is False:
            self._last_seen_working = self._checked
        elif is_last or (is_waiting and gives_up):
            words = f"no answer came for {self._checked - self._began:.0f} s"
            cause = ", though the server was waiting too: something in between has stopped forwarding"
            self._db.give_up(words + cause * bool(is_waiting))

    def _is_waiting_for_us(self, *, then_end: bool) -> bool | None:
        """Return None if the server cannot be asked, or has no such session."""
        if self._db.conninfo:
            info = self._db.info
            same_host = make_conninfo(
                self._db.conninfo, host=info.host, hostaddr=info.hostaddr, port=info.port, target_session_attrs="any"
            )
            with suppress(psycopg.Error), closing(WatchedConnection.connect(same_host, autocommit=True)) as second:
                second.answer_seconds = min(CHECK_SECONDS, self._db.answer_seconds)
                for is_waiting, _ in second.execute(_SESSION, [then_end, info.backend_pid]):
                    return bool(is_waiting)
        return None
