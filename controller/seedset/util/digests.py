"""Digests that may be shown: plain ones for ordinary values, and stretched ones where a secret went in."""

import hashlib
import json
import sys
from array import array

ID_LENGTH = 12


def stretch(data: bytes, salt: bytes) -> str:
    """scrypt at 4 MiB, so each guess at a secret costs milliseconds and memory. Ledgers depend on these figures."""
    return hashlib.scrypt(data, salt=salt, n=4096, r=8, p=1, dklen=32).hex()


def from_big_endian(data: bytes, *, signed: bool = False) -> "array[int]":
    """Return the 64-bit digests in these bytes. `struct` would make an object for each."""
    digests = array("q" if signed else "Q", data)
    if sys.byteorder == "little":
        digests.byteswap()
    return digests


def short_id(content: object, *, secret: bool = False) -> str:
    """The id of a conflict or a plan, from anything that JSON can write."""
    digest = hashlib.sha256(json.dumps(content).encode())
    return (stretch(digest.digest(), b"seedset id") if secret else digest.hexdigest())[:ID_LENGTH]
