"""Who points at the rows that a plan would delete or re-key, and will still do so afterwards.

The database counts the pointers that there are now. Those that the plan itself takes away or adds are then set
against that count, so rows of tables outside the SeedSet are never read.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import cast

from seedset.api.errors import Reason, SeedSetError
from seedset.merge.catalog import Key, Link, TableName
from seedset.merge.future import Future, touches
from seedset.merge.sides import Facts, Layout, Row
from seedset.merge.steps import Operands
from seedset.merge.verdicts import Verb, Verdict


class Pointers:
    def __init__(self, layouts: Sequence[Layout], facts: Facts) -> None:
        self._facts = facts
        self._counts: dict[Link, dict[Key, int]] = defaultdict(dict)
        self._into: dict[Layout, dict[Link, None]] = {each: dict.fromkeys(each.table.referrers) for each in layouts}
        for layout in layouts:
            for reference in layout.references.values():
                self._into.get(reference.parent, {})[reference.link] = None

    def links_into(self, layout: Layout) -> Iterable[Link]:
        return self._into[layout]

    def counts(self, link: Link, rows: Sequence[Row]) -> dict[Row, int]:
        """How many rows point at each of these now. Each answer is asked for once, and stays the same."""
        keys = {row: key for row in rows if (key := pointed_key(row, link))}
        known = self._counts[link]
        if unknown := [key for key in keys.values() if key not in known]:
            known |= dict.fromkeys(unknown, 0) | self._facts.count_pointers(link, rows[0].layout.table, unknown)
        return {row: known[key] for row, key in keys.items()}

    def holders(self, doomed: Sequence[Row], future: Future, staying: Mapping[Row, str]) -> dict[Row, str]:
        """Those of the doomed rows that must stay, each with the name of a table that points at it."""
        leaving = _by_table([*future.writes, *(Verdict(row, None, Verb.DELETE) for row in doomed)] if doomed else [])
        held = dict(staying)
        points_at: dict[Row, list[Row]] = defaultdict(list)
        for layout, rows in _by_layout(doomed).items():
            for link in self._into[layout]:
                counts = self.counts(link, rows)
                parents = {row.stored_in(link.parent_columns): row for row in counts}
                moves = _moves(link, leaving[link.child], future)
                for key, row in parents.items():
                    if counts[row] + moves[key] > 0:
                        held.setdefault(row, str(link.child))
                for child in leaving[link.child]:
                    if child.verb is Verb.DELETE and (parent := parents.get(child.row.stored_in(link.columns))):
                        points_at[child.row].append(parent)
        pending = list(held)
        while pending:
            child_row = pending.pop()
            for parent in points_at.pop(child_row, ()):
                held.setdefault(parent, child_row.layout.label)
                pending.append(parent)
        return held

    def refuse_orphaning(self, future: Future) -> None:
        """A value that rows point at may change only where the database carries them along."""
        updated = _by_layout(verdict.row for verdict in future.updates_and_deletes if verdict.verb is Verb.UPDATE)
        writes = _by_table(future.writes if updated else [])
        for layout in updated:
            for link in (link for link in self._into[layout] if not link.cascades_updates):
                updates = (verdict for verdict in writes[link.parent] if verdict.verb is Verb.UPDATE)
                counts = self.counts(link, [v.row for v in updates if touches(v, link.parent_columns)])
                departures = _moves(link, writes[link.child], future, arrivals=False) if counts else Counter()
                for row, count in counts.items():
                    if count + departures[row.stored_in(link.parent_columns)] > 0:
                        why = f"foreign key {link.name} is not" if link.enforced else "no foreign key is"
                        raise SeedSetError(
                            Reason.WRITE_REJECTED,
                            f"{row}: {', '.join(link.parent_columns)} cannot change,"
                            f" because rows of {link.child} point at it and {why} ON UPDATE CASCADE",
                        )


def pointed_key(row: Row, link: Link) -> Key | None:
    values = row.stored_in(link.parent_columns)
    return None if None in values else cast("Key", values)


def _moves(link: Link, writes: Iterable[Verdict], future: Future, *, arrivals: bool = True) -> Counter[Operands]:
    """By how much these writes to the link's child change the number of pointers at each key."""
    moves: Counter[Operands] = Counter()
    for verdict in writes:
        if touches(verdict, link.columns):
            if verdict.verb is not Verb.INSERT:
                moves[verdict.row.stored_in(link.columns)] -= 1
            if verdict.verb is not Verb.DELETE and arrivals:
                moves[future.values(verdict.row, link.columns)] += 1
    return moves


def _by_layout(rows: Iterable[Row]) -> dict[Layout, list[Row]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row.layout].append(row)
    return grouped


def _by_table(writes: Iterable[Verdict]) -> dict[TableName, list[Verdict]]:
    grouped = defaultdict(list)
    for verdict in writes:
        grouped[verdict.row.layout.table.name].append(verdict)
    return grouped
