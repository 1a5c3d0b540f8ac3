"""A report's changes, where a first load has too many inserts to keep an object for each."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, repeat
from typing import overload

from seedset.api.report import Action, Change, count_actions


class _Changes(Sequence[Change]):
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    __hash__ = None  # type: ignore[assignment]

    @overload
    def __getitem__(self, index: int) -> Change: ...
    @overload
    def __getitem__(self, index: slice) -> list[Change]: ...
    def __getitem__(self, index: int | slice) -> Change | list[Change]:
        places = range(len(self))[index]
        if isinstance(places, int):
            return self._between(places, places + 1)[0]
        return self._between(places.start, places.stop) if places.step == 1 else list(self)[index]

    def _between(self, start: int, stop: int) -> list[Change]:
        raise NotImplementedError


class Inserts(_Changes):
    """Inserts into one table, of which only the keys are kept, column by column."""

    def __init__(self, table: str, key_columns: Sequence[Sequence[str]]) -> None:
        self.table, self._key_columns = table, key_columns

    def keys(self) -> Iterator[tuple[str, ...]]:
        """Yield each row's key."""
        return zip(*self._key_columns, strict=True)

    def __len__(self) -> int:
        return len(self._key_columns[0])

    def __iter__(self) -> Iterator[Change]:
        return map(Change, repeat(Action.INSERT), repeat(self.table), self.keys())

    def _between(self, start: int, stop: int) -> list[Change]:
        return list(Inserts(self.table, [column[start:stop] for column in self._key_columns]))


class ManyChanges(_Changes):
    """Lists of changes and `Inserts`, one after the other."""

    def __init__(self, parts: Sequence[Sequence[Change]]) -> None:
        self.parts = parts

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def __iter__(self) -> Iterator[Change]:
        return chain.from_iterable(self.parts)

    def _between(self, start: int, stop: int) -> list[Change]:
        changes: list[Change] = []
        offset = 0
        for part in self.parts:
            changes += part[max(start - offset, 0) : max(stop - offset, 0)]
            offset += len(part)
        return changes


def parts_of(changes: Sequence[Change]) -> Sequence[Sequence[Change]]:
    """Return changes in parts, each a list or `Inserts`."""
    return changes.parts if isinstance(changes, ManyChanges) else [changes]


def count_all(changes: Sequence[Change]) -> dict[Action, int]:
    """Return `count_actions`, without making the changes of an `Inserts`."""
    counts = count_actions(abridged(changes, 1))
    if more := sum(len(part) - 1 for part in parts_of(changes) if isinstance(part, Inserts)):
        counts[Action.INSERT] += more
    return counts


def abridged(changes: Sequence[Change], most: int) -> Sequence[Change]:
    """Return changes with each `Inserts` cut to so many, for a caller that shows no more than that."""
    parts = parts_of(changes)
    cut = (islice(part, most) if isinstance(part, Inserts) else part for part in parts)
    return changes if parts[0] is changes else list(chain.from_iterable(cut))
