"""Finds a page's rows in a seed where they still follow one another, without making an object for each row."""

from array import array
from itertools import compress, count

_INDEXED_ONE_IN = 16
"""A full page has a few such rows."""


class RowRanges:
    """The digests of a seed's rows, from which ranges are taken."""

    def __init__(self, digests: "array[int]") -> None:
        self._digests = digests
        self._positions = dict(zip(digests[::_INDEXED_ONE_IN], count(0, _INDEXED_ONE_IN)))
        self._is_left = bytearray([True]) * len(digests)

    def take(self, wanted: "array[int]") -> bool:
        """Take rows that have just these digests, in this order, and tell whether that was done. It may miss some."""
        indexed = next(filter(self._positions.__contains__, wanted), None)
        if indexed is None:
            return False
        start = self._positions[indexed] - wanted.index(indexed)
        rows = slice(start, start + len(wanted))
        if start < 0 or self._digests[rows] != wanted or not all(self._is_left[rows]):
            return False
        self._is_left[rows] = bytes(len(wanted))
        return True

    def left(self) -> list[int]:
        """Return the digests of the rows that were not taken."""
        return list(compress(self._digests, self._is_left))
