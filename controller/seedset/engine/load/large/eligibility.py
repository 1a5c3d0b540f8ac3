"""Tells whether a table's rows can each be judged by their own text and their own entry."""

from collections.abc import Collection, Mapping, Sequence

from seedset.api.kinds import Kind
from seedset.driver_api.contract import Driver
from seedset.engine.load.spec_tables import former_names
from seedset.merge.model import BoundTable
from seedset.rows import SourceRows
from seedset.rows.packed import blocks_of

MOST_UNFILTERED_ROWS = 10_000
_NUMBERS = (Kind.DECIMAL, Kind.FLOAT, Kind.MONEY)


def can_be_filtered(driver: Driver, table: BoundTable, bound: Mapping[BoundTable, Sequence[SourceRows]]) -> bool:
    """Tell whether a table is large, and its rows independent. `bound` has every seeded table with its sources."""
    sources = bound[table]
    return (
        sum(len(rows.lines) for rows in sources) > MOST_UNFILTERED_ROWS
        and _has_plain_rows(table)
        and not any(rows.overlay or rows.renamed_from or rows.warnings for rows in sources)
        and not _may_have_decimal_commas(table, sources)
        and not _is_pointed_at(table, bound)
        and not _may_swap_entries(driver, table, bound)
        and driver.commits_atomically([each.catalog for each in bound])
    )


def _has_plain_rows(table: BoundTable) -> bool:
    """Tell whether the table stores just what an entry says, under a key that no other row can have in any spelling."""
    catalog = table.catalog
    if table.scope or table.sensitive or table.id_column or table.may_leave_unset:
        return False
    if catalog.rewrites or catalog.hides_rows or table.spec.null_keys or table.has_reference_in_key:
        return False
    return catalog.matches_exactly(table.key) and catalog.refuses_duplicates(table.key)


def _may_have_decimal_commas(table: BoundTable, sources: Sequence[SourceRows]) -> bool:
    """One such number changes how the others of its column are read."""
    numbers = [name for name in table.columns if table.catalog.columns[name].kind in _NUMBERS]
    guessed = (rows.columns[name] for rows in sources if not rows.decimal for name in numbers if name in rows.columns)
    return any(isinstance(block, tuple) or b"," in block for cells in guessed for block in blocks_of(cells))


def _is_pointed_at(table: BoundTable, seeded: Collection[BoundTable]) -> bool:
    """Tell whether a seeded table, itself included, points at a table, and so may need any of its rows."""
    references = [reference for each in seeded for reference in each.references.values()]
    parents = [reference.parent for reference in references]
    parents += [hop.parent for reference in references for path in reference.paths for hop in path.hops]
    children = {link.child for link in table.catalog.referrers}
    return table in parents or any(each.catalog.name in children for each in seeded)


def _may_swap_entries(driver: Driver, table: BoundTable, seeded: Collection[BoundTable]) -> bool:
    """Tell whether a `renamedFrom` could move entries to a table or away from it."""
    old_names = {old for each in seeded for old in former_names(driver, each.spec, each.catalog.name)}
    return bool(table.spec.renamed_from) or table.catalog.name in old_names
