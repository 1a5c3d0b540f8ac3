"""Tells a caller of the last run that the ledger has, in case it has missed that run's report."""

from seedset.api.report import PreviousRun
from seedset.driver_api.contract import Driver
from seedset.ledger.change_log import read_runs
from seedset.ledger.header import OwnerRecord


def previous_run(driver: Driver, owner: OwnerRecord, known: int | None) -> PreviousRun | None:
    """Return this ledger name's last run, if the caller says which it knows of. Only a later one has details."""
    if known is None:
        return None
    number = owner.runs[-1] if owner.runs else 0
    runs = read_runs(driver, [number]) if number > known else []
    details = runs[0].model_dump(include={"actor", "summary", "time"}) if runs else {}
    return PreviousRun(number=number, **details)
