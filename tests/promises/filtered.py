"""Runs a campaign with each table taken for a large one, so that its rows go through the row filter."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from seedset.conformance.assertions import require
from seedset.engine import stages
from seedset.engine.load import binding
from seedset.engine.load.inputs import MergeInputs, load_inputs
from seedset.engine.load.large import eligibility

Play = Callable[[Any, int, int], dict[str, int]]


@contextmanager
def every_table_large(beyond: int = 0) -> Iterator[Counter[str]]:
    """Take a table of more rows for large. Yield how often a load left rows out: as `settled`, and as `new`."""
    left_out: Counter[str] = Counter()

    def counting(*arguments: Any) -> MergeInputs:
        inputs = load_inputs(*arguments)
        left_out.update(settled=len(inputs.settled_rows), new=len(inputs.new_rows))
        return inputs

    with (
        patch.object(eligibility, "MOST_UNFILTERED_ROWS", beyond),
        patch.object(binding, "MOST_ROWS_WITH_IDS", beyond),
        patch.object(stages, "load_inputs", counting),
    ):
        yield left_out


def filtered(play: Play) -> Play:
    """Return the campaign with the filter on. It fails if the filter never left a row out."""

    def played(fixture: Any, size: int, seed: int) -> dict[str, int]:
        with every_table_large() as left_out:
            figures = play(fixture, size, seed)
        require(left_out["settled"], "The filter never left a row out")
        return figures | left_out

    return played
