"""Ways to go through many items without keeping them all."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """Do as `itertools.batched`, which Python 3.11 lacks."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def drained(items: deque[T]) -> Iterator[T]:
    """Yield the items and take each out, so that it can be freed before the next is used."""
    while items:
        yield items.popleft()
