"""What `seedset history` and `seedset explain` tell: the recorded runs, and one row in full."""

from datetime import datetime

from seedset.api.base import Model
from seedset.api.report import Action, Change, Conflict
from seedset.api.tables import Owner


class RunSummary(Model):
    """What the ledger keeps of a run on its first page."""

    run: int
    ledger: str
    time: datetime
    actor: str
    revision: str
    version: str | None = None
    plan_id: str
    summary: str
    counts: dict[Action, int] = {}


class Run(RunSummary):
    changes: list[Change] = []
    """Its writes, each overwritten value as `database`. A delete is followed by a line for each value that went."""
    conflicts: list[Conflict] = []
    """Those that it settled."""


class ExplainedValue(Model):
    column: str
    owner: Owner
    last_applied: str | None
    database: str | None
    seed: str | None
    verdict: str
    """An action, a kind of conflict, or `none`."""


class Explanation(Model):
    table: str
    key: tuple[str, ...]
    in_seed: bool
    in_database: bool
    in_ledger: bool
    values: list[ExplainedValue] = []
    changes: list[Change] = []
    """What an apply would do to the row now."""
    conflicts: list[Conflict] = []
    history: list[Run] = []
    """Newest first, each with only this row's changes and conflicts."""
