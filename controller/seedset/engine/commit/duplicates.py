"""Stops a commit that would leave two rows under one key, where the driver's own checks cannot say why."""

from collections import Counter
from typing import cast

from seedset.api.errors import Reason, SeedSetError
from seedset.api.lines import place
from seedset.driver_api.contract import Driver, RejectedError
from seedset.driver_api.schema import Key
from seedset.merge.model import Tables
from seedset.merge.plan import Plan
from seedset.ordering.preconditions import key_after, takes_another_key


def refuse_taken_keys(driver: Driver, plan: Plan) -> None:
    """Fail if a key that is partly an admin's and partly the seed's is another row's. Loading has not looked for it."""
    for write in filter(takes_another_key, plan.planned.updates_and_deletes):
        table, key = write.row.table, key_after(write)
        matches = table.matches(table.key, table.stored_keys([key])) if key != write.row.key else ()
        # A unique index has the last word, since the other row may make way in the same commit.
        unguarded = (match for match in matches if not match.is_unique_in(table.catalog))
        if any(list(driver.read(table.catalog, table.key, match)) for match in unguarded):
            raise SeedSetError(
                Reason.SCHEMA_MISMATCH,
                f"With an admin's edit of its key, {write.row} would become {place(table.label, key)}, which is another"
                " row of the table. Change one of the two keys",
            )


def refuse_duplicates(driver: Driver, tables: Tables, plan: Plan) -> None:
    """Raise `RejectedError` if a trigger has given a seeded row a twin. Only tables that triggers name are read.

    The driver does this for the keys that the commit inserts. It does not know the others.
    """
    written = {write.row.table for write in plan.planned.writes}
    named = {name for table in written for name in table.catalog.trigger_inserts}
    for table, rows in tables.items():
        if table.catalog.name.name.lower() not in named:
            continue
        seeded = {row.stored_in(table.key): row for row in rows if row.seed is not None and row.database is not None}
        matches = table.matches(table.key, cast("list[Key]", list(seeded))) if seeded else ()
        counts = Counter(key for match in matches for key in driver.read(table.catalog, table.key, match))
        for row in (row for key, row in seeded.items() if counts[key] > 1):
            raise RejectedError(table.catalog.name, None, f"a trigger would insert {row} a second time")
