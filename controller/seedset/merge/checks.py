"""What must still be true at the commit for a plan to be right: just what its writes rest on, and no more.

An edit elsewhere that lands meanwhile is as good as one made right after the apply.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import cast

from seedset.merge.catalog import Key, Names
from seedset.merge.future import touches
from seedset.merge.plan import Plan
from seedset.merge.pointers import pointed_key
from seedset.merge.sides import Layout, Reference, Row
from seedset.merge.steps import Match, PointersCheck, Purpose, RowsCheck
from seedset.merge.verdicts import Verb, Verdict


def checks(plan: Plan) -> tuple[list[RowsCheck], list[PointersCheck]]:
    writes: dict[Layout, list[Verdict]] = defaultdict(list)
    for verdict in plan.future.writes:
        writes[verdict.row.layout].append(verdict)
    rows_checks: list[RowsCheck] = []
    pointers_checks: list[PointersCheck] = []
    for layout in sorted(writes, key=lambda layout: layout.label):
        existing = [verdict for verdict in writes[layout] if verdict.verb is not Verb.INSERT]
        removed = {verdict.row for verdict in existing if verdict.verb is Verb.DELETE}
        for link in plan.pointers.links_into(layout):
            counted = [v for v in existing if v.verb is Verb.DELETE or not link.cascades_updates]
            counts = plan.pointers.counts(link, [v.row for v in counted if touches(v, link.parent_columns)])
            if counts:
                keys = {cast("Key", pointed_key(row, link)): count for row, count in counts.items()}
                pointers_checks.append(
                    PointersCheck(link, layout.table, list(keys), {k: n for k, n in keys.items() if n})
                )
                removed.update(counts)
        rows_checks += _new_keys(layout, writes[layout])
        rows_checks += _written(Purpose.REMOVE, layout, [v for v in existing if v.row in removed])
        rows_checks += _written(Purpose.UPDATE, layout, [v for v in existing if v.row not in removed])
        for column, reference in layout.references.items():
            rows_checks += _targets(layout, column, reference, writes[layout])
    return rows_checks, pointers_checks


def _new_keys(layout: Layout, writes: Sequence[Verdict]) -> Iterator[RowsCheck]:
    keys = [verdict.row.key for verdict in writes if verdict.verb is Verb.INSERT or verdict.row.renamed_from]
    if not layout.references.keys().isdisjoint(layout.key):
        keys = stored_keys(layout, keys)
    if keys:
        yield RowsCheck(Purpose.INSERT, layout.table, layout.key, Match(layout.key, keys), [])


def stored_keys(layout: Layout, keys: Iterable[Key]) -> list[Key]:
    """The keys with each reference as its id, less those that point at a row that the database does not have."""
    columns: list[Sequence[str | None]] = list(zip(*keys, strict=True))
    for position, names in enumerate(columns):
        if reference := layout.references.get(layout.key[position]):
            targets = ((name, reference.targets.get(name)) for name in set(names) if name is not None)
            ids: dict[str | None, str | None] = {
                name: row.stored(reference.stored_column) for name, row in targets if row and row.database is not None
            }
            columns[position] = list(map(ids.get, names))
    return [key for key in zip(*columns, strict=True) if None not in key]


def _written(purpose: Purpose, layout: Layout, writes: Sequence[Verdict]) -> Iterator[RowsCheck]:
    if not writes:
        return
    columns = [*layout.identity, *layout.key, *sorted({column for verdict in writes for column in verdict.values})]
    if any(verdict.verb is Verb.DELETE for verdict in writes):
        columns += layout.read_columns
    elif layout.table.rewrites:  # Whatever differs afterwards will be put down to a trigger.
        columns += layout.columns
    yield _unchanged(purpose, [verdict.row for verdict in writes], layout.identity, columns)


def _targets(layout: Layout, column: str, reference: Reference, writes: Sequence[Verdict]) -> Iterator[RowsCheck]:
    position = layout.positions[column]
    names = {v.row.seed[position] for v in writes if v.row.seed is not None and touches(v, (column,))}
    targets = (reference.targets.get(name) for name in names if isinstance(name, str))
    rows = [row for row in targets if row and row.database is not None and pointed_key(row, reference.link)]
    if rows:
        by = reference.link.parent_columns
        yield _unchanged(Purpose.POINT_AT, rows, by, [*by, *(path.first_column for path in reference.paths)])


def _unchanged(purpose: Purpose, rows: Sequence[Row], by: Names, columns: Sequence[str]) -> RowsCheck:
    distinct = tuple(dict.fromkeys(columns))
    match = Match(by, [cast("Key", row.stored_in(by)) for row in rows])
    return RowsCheck(purpose, rows[0].layout.table, distinct, match, [row.stored_in(distinct) for row in rows])
