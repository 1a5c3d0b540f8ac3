"""A loopback proxy for a test's own database server, which closes its connections or goes silent at a chosen point."""

import select
import socket
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from enum import StrEnum

from tests.promises.protocols import Protocol

PATIENCE = 60
"""Seconds of quiet after which the proxy closes everything, so that whoever waits on it cannot hang a test."""
_CHUNK = 1 << 16


class When(StrEnum):
    BEFORE = "before_the_commit"
    COMMIT_LOST = "commit_never_sent"
    COMMIT_SENT = "commit_just_sent"
    ANSWER_LOST = "answer_never_heard"
    AFTER = "after_the_commit"


@dataclass
class Cut:
    when: When
    after_bytes: int = 0
    """With `BEFORE`, how much gets through, both ways together. So a cut falls inside messages too."""
    silent: bool = False
    """The connections stay open, and nothing more is read from them."""
    lasting: bool = True
    """New connections get nowhere either."""
    strike: Callable[[], None] = lambda: None
    """Called at that point, before either end is closed."""

    offsets: list[int] = field(default_factory=lambda: [0])
    """How much had got through after each piece of the conversation, up to the commit."""
    happened_at: float | None = None
    lost_patience: bool = False


@contextmanager
def cutting(port: int, protocol: Protocol, cut: Cut) -> Iterator[int]:
    """Gives the port to connect to. By its end, the server has dealt with all that a closed connection had sent."""
    ours, theirs = socket.socketpair()
    with ThreadPoolExecutor(1) as thread, socket.create_server(("127.0.0.1", 0)) as listener, theirs:
        own_port = listener.getsockname()[1]
        with ours:  # Closing it tells the thread to end.
            serving = thread.submit(_Proxy(listener, port, protocol, cut).serve, theirs)
            yield own_port
        serving.result()


class _Proxy:
    def __init__(self, listener: socket.socket, port: int, protocol: Protocol, cut: Cut) -> None:
        self._listener, self._port, self._protocol, self._cut = listener, port, protocol, cut
        self._sockets = ExitStack()
        self._peers: dict[socket.socket, socket.socket] = {}
        self._clients: set[socket.socket] = set()
        self._listening = [listener]

    def serve(self, stop: socket.socket) -> None:
        with self._listener, self._sockets:
            while ready := select.select([*self._peers, *self._listening, stop], [], [], PATIENCE)[0]:
                if ready[0] is stop:
                    return
                if ready[0] is self._listener:
                    self._accept()
                else:
                    self._forward(ready[0])
            self._cut.lost_patience = True

    def _accept(self) -> None:
        client = self._sockets.enter_context(self._listener.accept()[0])
        server = self._sockets.enter_context(socket.create_connection(("127.0.0.1", self._port)))
        for end in (client, server):
            end.settimeout(PATIENCE)
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._peers |= {client: server, server: client}
        self._clients.add(client)

    def _forward(self, source: socket.socket) -> None:
        with suppress(ConnectionError):
            if data := source.recv(_CHUNK):
                if self._cut.happened_at is not None:
                    self._peers[source].sendall(data)
                elif self._pass_until_the_cut(source, data):
                    self._break()
                return
        self._peers.pop(self._peers[source]).close()
        self._peers.pop(source).close()

    def _pass_until_the_cut(self, source: socket.socket, data: bytes) -> bool:
        """Return whether the point of the cut has come."""
        cut, protocol, target = self._cut, self._protocol, self._peers[source]
        is_commit = protocol.commit.search(data) if source in self._clients else None
        while is_commit and not protocol.is_whole(data):
            data += _more(source)
        if cut.silent and source in self._clients:
            data = protocol.with_short_timeouts(data)
        room = cut.after_bytes - cut.offsets[-1] if cut.when is When.BEFORE else len(data)
        if is_commit and cut.when in (When.BEFORE, When.COMMIT_LOST):
            room = min(room, is_commit.end() - 1 if protocol.pipelines else len(data) - 1)
        target.sendall(data[:room])
        cut.offsets.append(cut.offsets[-1] + min(room, len(data)))
        if is_commit and cut.when in (When.ANSWER_LOST, When.AFTER):
            answer = _more(target)
            while not protocol.answer.search(answer):
                answer += _more(target)
            if cut.when is When.AFTER:
                cut.happened_at = time.monotonic()  # The run may end as soon as it has the answer.
                source.sendall(answer)
        return bool(is_commit) or room < len(data)

    def _break(self) -> None:
        cut, peers, self._peers = self._cut, self._peers, {}
        cut.happened_at = time.monotonic()
        cut.strike()
        if cut.lasting:
            self._listening = []  # The kernel still accepts, as it does for a proxy that hangs.
        if cut.silent:
            return
        if cut.lasting:
            self._listener.close()
        for client in self._clients & peers.keys():
            client.close()
            with suppress(OSError):  # The server may be dead.
                peers[client].shutdown(socket.SHUT_WR)
                while peers[client].recv(_CHUNK):
                    pass


def _more(source: socket.socket) -> bytes:
    if data := source.recv(_CHUNK):
        return data
    raise ConnectionError("closed in the middle of a message")
