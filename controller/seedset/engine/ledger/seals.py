"""Sensitive values in the ledger, kept as passwords are: a salt and a stretched digest, never read back.

A seal is opened by trying what the seed and the database hold. If neither fits, it just differs from both.
"""

import secrets
from collections.abc import Iterable

from seedset.api.digests import stretch
from seedset.merge.sides import Row, Sealed


class Seals:
    def __init__(self) -> None:
        self._known: dict[tuple[Row, str, str], Sealed] = {}

    def open(self, row: Row, column: str, sealed: Sealed, candidates: Iterable[object]) -> str:
        salt = sealed.partition(":")[0]
        for candidate in dict.fromkeys(candidates):
            if isinstance(candidate, str) and _seal(candidate, salt) == sealed:
                self._known[row, column, candidate] = sealed
                return candidate
        return sealed

    def seal(self, row: Row, column: str, value: str) -> Sealed:
        if isinstance(value, Sealed):
            return value
        if (row, column, value) not in self._known:
            self._known[row, column, value] = _seal(value, secrets.token_hex(12))
        return self._known[row, column, value]


def _seal(value: str, salt: str) -> Sealed:
    return Sealed(f"{salt}:{stretch(value.encode(), salt.encode())}")
