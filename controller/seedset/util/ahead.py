"""An iterator whose items can be made before they are needed, while there is nothing else to do."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


class Ahead(Iterator[T]):
    """Gives the items of an iterable, none of which may be None: first those that `advance` has made, then the rest."""

    def __init__(self, items: Iterable[T]) -> None:
        self._made, self._rest = deque[T](), iter(items)

    def advance(self) -> T | None:
        """Make one more item and keep it. Return it, or None if all are made."""
        item = next(self._rest, None)
        if item is not None:
            self._made.append(item)
        return item

    def __next__(self) -> T:
        return self._made.popleft() if self._made else next(self._rest)
