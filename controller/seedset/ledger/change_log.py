"""The change log: each run that wrote, with every value that it overwrote or deleted."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain, groupby
from operator import attrgetter
from typing import Any

from pydantic import Field

from seedset.api.base import Tolerant
from seedset.api.history import Run, RunSummary
from seedset.api.many_changes import Inserts
from seedset.api.report import MASK, TABLE_WRITES, Action, Change, Conflict
from seedset.driver_api.contract import Driver, Page
from seedset.ledger.pages import bodies, dump, load

LINES_PER_PAGE = 2000
_LOGGED = TABLE_WRITES | {Action.ADOPT, Action.RELEASE}
_DETAILS = attrgetter("key", "column", "last_applied", "database", "seed", "note", "id", "path")


class _Lines(Tolerant):
    conflicts: list[Conflict] = Field(default_factory=list)
    changes: list[tuple[Action, str, bool, list[Any]]] = Field(default_factory=list)


def log_pages(run: RunSummary, changes: Iterable[str], conflicts: Sequence[Conflict]) -> Iterator[Page]:
    """Yield the pages that log a run. Its `changes` come from `change_bodies`."""
    yield Page(f"run:{run.run}", 0, run.model_dump_json())
    texts = chain(bodies(conflicts, LINES_PER_PAGE, lambda part: {"conflicts": part}), changes)
    yield from (Page(f"changes:{run.run}", number, body) for number, body in enumerate(texts))


def change_bodies(changes: Iterable[Change]) -> Iterator[str]:
    """Yield the bodies of the pages that log changes. Only those to tables, and to who manages a row, are kept."""
    if isinstance(changes, Inserts):
        start = (Action.INSERT, changes.table, False)
        return bodies(changes.keys(), LINES_PER_PAGE, lambda keys: {"changes": [(*start, keys)]})
    logged = (change for change in changes if change.action in _LOGGED)
    return bodies(logged, LINES_PER_PAGE, lambda part: {"changes": list(_grouped(part))})


def masked_pages(driver: Driver, runs: Sequence[int], columns: Collection[tuple[str, str]]) -> list[Page]:
    """Return the pages that hold a value of one of these tables and columns, rewritten without it."""
    pages = driver.read_ledger([f"changes:{run}" for run in runs]) if runs and columns else ()
    return [masked for page in pages if (masked := _masked(page, columns))]


def _masked(page: Page, columns: Collection[tuple[str, str]]) -> Page | None:
    lines = list(_lines(page))
    exposed = [line for line in lines if (line.table, line.column) in columns and line.database != MASK]
    for line in exposed:
        line.last_applied = line.database = line.seed = MASK
        line.path = None
    changes = [line for line in lines if isinstance(line, Change)]
    content = {"changes": list(_grouped(changes))} if changes else {"conflicts": lines}
    return page._replace(body=dump(content)) if exposed else None


def pruning_pages(runs: Sequence[int]) -> Iterator[Page]:
    """Yield the writes that remove these runs from the log."""
    return (Page(f"{section}:{run}", None, None) for run in runs for section in ("changes", "run"))


def read_runs(driver: Driver, numbers: Sequence[int]) -> list[Run]:
    """Return these runs, newest first, without their changes."""
    pages = list(driver.read_ledger([f"run:{number}" for number in numbers]))
    return sorted((load(page, Run) for page in pages), key=attrgetter("run"), reverse=True)


def with_lines(driver: Driver, run: Run, wanted: Callable[[Change | Conflict], bool]) -> Run:
    """Return a run with those of its changes and settled conflicts that are wanted."""
    pages = sorted(driver.read_ledger([f"changes:{run.run}"]), key=lambda page: page.number or 0)
    lines = [line for page in pages for line in _lines(page) if wanted(line)]
    changes, conflicts = ([line for line in lines if isinstance(line, kind)] for kind in (Change, Conflict))
    return run.model_copy(update={"changes": changes, "conflicts": conflicts})


def _lines(page: Page) -> Iterator[Change | Conflict]:
    content = load(page, _Lines)
    yield from content.conflicts
    for action, table, detailed, lines in content.changes:
        for line in lines:
            key, *details = line if detailed else [line]
            yield Change(action, table, tuple(key), *details)


def _grouped(changes: Sequence[Change]) -> Iterator[tuple[Action, str, bool, list[Any]]]:
    """Group lines by action and table. A line with nothing but its key, as most of a first load, is just that key."""
    for (action, table, detailed), group in groupby(changes, lambda c: (c.action, c.table, bool(c.column or c.note))):
        yield action, table, detailed, list(map(_DETAILS if detailed else attrgetter("key"), group))
