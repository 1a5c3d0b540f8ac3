"""The little that the proxy knows of each engine's wire protocol: what a commit and its answer look like."""

import re
from collections.abc import Callable
from typing import NamedTuple

SERVER_SECONDS = 2
"""What a server's own timeouts are cut down to, so that a test need not wait for minutes."""


class Protocol(NamedTuple):
    commit: re.Pattern[bytes]
    """Found in the first piece of the request that commits."""
    answer: re.Pattern[bytes] = re.compile(b"")
    """Found in the answer to it, once all of that is there."""
    is_whole: Callable[[bytes], bool] = lambda request: True
    idle_timeout: re.Pattern[bytes] | None = None
    """Its group is the value that SeedSet gives to the setting by which the server drops an idle session."""
    unit: bytes = b""
    pipelines: bool = False
    """The request has several messages, so the server may commit without its last bytes."""

    def with_short_timeouts(self, request: bytes) -> bytes:
        """Shorten the timeouts that SeedSet itself sets, and add none. The request keeps its length."""

        def shortened(found: re.Match[bytes]) -> bytes:
            return found[0].removesuffix(found[1]) + (b"%d%b" % (SERVER_SECONDS, self.unit)).rjust(len(found[1]))

        return self.idle_timeout.sub(shortened, request) if self.idle_timeout else request


def _has_whole_script_call(request: bytes) -> bool:
    """A Redis command is a count of words, and then each word after its length."""
    call = REDIS.commit.search(request)
    assert call
    at = call.end()
    for _ in range(int(call[1]) - 1):
        if (end := request.find(b"\r\n", at)) < 0:
            return False
        at = end + 2 + int(request[at + 1 : end]) + 2
    return at <= len(request)


POSTGRES = Protocol(
    re.compile(rb"\bCOMMIT\0"),
    answer=re.compile(rb"Z\0\0\0\x05I$"),
    idle_timeout=re.compile(rb"idle_in_transaction_session_timeout', '([1-9]\w+)"),
    unit=b"s",
    pipelines=True,
)
MYSQL = Protocol(re.compile(rb"\x03COMMIT$"), idle_timeout=re.compile(rb"\bwait_timeout = (\d+)"))
MONGODB = Protocol(re.compile(rb"\x10commitTransaction\0"))
REDIS = Protocol(
    re.compile(rb"\*(\d+)\r\n\$7\r\nEVALSHA\r\n"),
    answer=re.compile(rb"(?:^|\n)[-:].*\r\n$"),
    is_whole=_has_whole_script_call,
)
