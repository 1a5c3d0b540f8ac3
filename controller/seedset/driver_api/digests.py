"""The digest of a table's rows, which a server can work out by itself so that the rows need not be sent."""

import struct
from collections.abc import Iterable, Sequence
from hashlib import sha256

from pydantic_core import to_json

from seedset.driver_api.schema import Values
from seedset.util.batches import batches
from seedset.util.digests import from_big_endian

_AT_ONCE = 500
_finish = type(sha256()).digest


def rows_digest(rows: Iterable[Values]) -> int:
    """Return a number that stands for these rows, in any order. That of two sets of rows is the sum of theirs.

    Each row adds the first 8 bytes, signed and big-endian, of the SHA-256 of its values as a compact JSON list.
    """
    return sum(map(lines_digest, batches(map(to_json, rows), _AT_ONCE)))


def added_up(digests: bytes) -> int:
    """Return the `rows_digest` of rows whose 8 bytes a server has worked out and joined."""
    return sum(from_big_endian(digests, signed=True))


def lines_digest(lines: Sequence[bytes]) -> int:
    """Return the `rows_digest` of a few hundred rows that are JSON already."""
    return sum(struct.unpack(">" + "q24x" * len(lines), b"".join(map(_finish, map(sha256, lines)))))
