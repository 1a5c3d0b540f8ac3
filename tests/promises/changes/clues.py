"""What the keys and ids of the record's entries find, in the table and in the seed."""

from collections.abc import Iterable

from tests.promises.changes.model import TARGETS, Release, Rows, Team, Values, agree, having
from tests.promises.changes.record import Entry, Record, Standing


class Clues:
    """All that SeedSet can go by, before an apply."""

    def __init__(self, record: Record, release: Release, rows: Rows) -> None:
        entries = record.entries["teams"]
        self._entries, self._release, self._rows = entries, release, rows
        self._renamed_unseen = record.renamed_columns & release.left_out
        self.ids_kept = {
            entry: (any if self.is_rekeyed(entry) else all)(rows[mark].id == entry.id for mark in found)
            for entry in entries
            if entry.id and (found := self.rows_of(entry))
        }
        """For each entry whose key finds a row, whether that has the recorded id."""
        self.renumbered = not all(self.ids_kept.values())
        """A row that was deleted and made again looks the same."""
        self.values_cast_doubt = not any(self.ids_kept.values()) and self._changed_values() > 1
        """No seeded row shows that the ids still hold, and the rows with the recorded ids are not as they were left."""
        self.heirs = {entry: self._heirs_of(entry) for entry in entries}
        """The teams that have an entry's key or, failing that, to which a rename or its reverse leads."""

    def is_rekeyed(self, entry: Entry) -> bool:
        """Tell whether an entry was made under other key columns."""
        return tuple(entry.key) != self._release.key

    def has_lost_a_key_column(self, entry: Entry) -> bool:
        """Tell whether a column of an entry's key has been dropped, or looks so: only the new key finds its row."""
        return any(entry.key.keys() - (row.values.keys() - self._renamed_unseen) for row in self._rows.values())

    def first_row(self, entry: Entry) -> int | None:
        """Return the row whose id was recorded, if the id may lead there although another row was taken by its key."""
        row = self._rows.get(entry.row_with_id or 0)
        ids_count = self.is_rekeyed(entry) or self._release.follows
        has_its_id = row and entry.id in (row.id, None)  # SeedSet may have had better grounds to keep the id.
        return entry.row_with_id if ids_count and has_its_id and entry.row_with_id != entry.row else None

    def rows_of(self, entry: Entry) -> set[int]:
        """Return the rows with the key under which an entry's row was last seen."""
        return (entry.local_key and having(self._rows, entry.local_key)) or having(self._rows, entry.key)

    def other_ids_kept(self, entry: Entry) -> list[bool]:
        """Return `ids_kept` of the other entries."""
        return [kept for other, kept in self.ids_kept.items() if other is not entry]

    def disowns(self, entry: Entry, rows: set[int]) -> bool:
        """Tell whether the ids show that none of the rows which an entry's former key finds is its own."""
        ids_count = self.is_rekeyed(entry) and any(self.other_ids_kept(entry))
        return ids_count and all(self._rows[mark].id != entry.id for mark in rows)

    def has_left_its_local_key(self, entry: Entry) -> bool:
        """Tell whether `key` changes while an entry's old key is an admin's, and finds no row."""
        return self.is_rekeyed(entry) and bool(entry.local_key) and not having(self._rows, entry.local_key or {})

    def keyed_as_another_team(self, entry: Entry, marks: Iterable[int]) -> set[int]:
        """Return those of the rows that have the key of a team which is not an entry's heir."""
        heirs = self.heirs.get(entry, ())  # A grant may outlast its team's entry.
        others = [team for number, team in self._release.teams.items() if number not in heirs]
        keys = [self._release.key_of(team.values) for team in others]
        return {mark for mark in marks if self._release.key_of(self._rows[mark].values) in keys}

    def must_follow(self, entry: Entry) -> bool:
        """Tell whether `Follow` is on, and the recorded id shows the entry's row."""
        row = self._rows.get(entry.row or 0)
        has_its_id = row is not None and row.id == entry.id and not self.renumbered
        is_sure = has_its_id and not self.values_cast_doubt
        return self._release.follows and is_sure and entry.standing is not Standing.PASSED_OVER

    def shows_it_lives_on(self, entry: Entry) -> bool:
        """Tell whether `Follow` is on, and the ids show an entry's own row although another row has its key."""
        has_its_id = self._rows[entry.row or 0].id == entry.id and entry.standing is Standing.MANAGED
        return self._release.follows and has_its_id and all(self.other_ids_kept(entry))

    def has_its_key(self, team: Team, entry: Entry) -> bool:
        """Tell whether a team has an entry's key. If the seed no longer gives all of it, the new key must agree too."""
        given, key_of = self._release.given(team), self._release.key_of
        return agree(given, entry.key) and (entry.key.keys() <= given.keys() or key_of(given) == key_of(entry.applied))

    def has_a_former_key(self, team: Team, entry: Entry) -> bool:
        """Tell whether a team has a former key of an entry with no heir, though perhaps in other columns."""
        key = self._release.key_of(team.values)
        return not self.heirs[entry] and any(key.keys() & old and agree(key, old) for old in entry.former_keys)

    def teams_it_was(self, entry: Entry) -> list[Team]:
        """Return the teams with a key that an entry once had, in any columns, unless one has its present key."""
        teams, key_of = self._release.teams.values(), self._release.key_of
        keys = [key_of(entry.applied | former) for former in ({}, *entry.former_keys)]
        is_claimed = any(self.has_its_key(team, entry) for team in teams)
        return [] if is_claimed else [team for team in teams if key_of(team.values) in keys]

    def last_applied_as(self, team: Team) -> list[Entry]:
        """Return the entries with no heir, made under another key, whose last applied has a team's key."""
        key_of, heirless = self._release.key_of, (entry for entry in self._entries if not self.heirs[entry])
        return [entry for entry in heirless if self.is_rekeyed(entry) and key_of(entry.applied) == key_of(team.values)]

    def is_akin(self, team: Team, entry: Entry) -> bool:
        """Tell whether a team has a code or a slug in common with an entry that was made under another key."""
        applied = entry.last.get("code", set()) | entry.last.get("slug", set()) | _names(entry.key, *entry.former_keys)
        return self.is_rekeyed(entry) and bool(applied & _names(team.values, *team.renamed_from))

    def was_named(self, team: Team, entry: Entry) -> bool:
        """Tell whether a release once gave an entry the team's key, though perhaps under another `key`."""
        return any(self._release.key_of(team.values).items() <= values.items() for values in entry.ever_given)

    def _changed_values(self) -> int:
        pairs = [(entry, row) for entry in self._entries for row in self._rows.values() if row.id == entry.id]
        return sum(
            last != {row.values[column]}
            for entry, row in pairs
            for column, last in entry.last.items()
            if column in row.values and not (column in self._release.key or column in TARGETS)
        )

    def _heirs_of(self, entry: Entry) -> list[int]:
        teams = self._release.teams.items()
        return [number for number, team in teams if self.has_its_key(team, entry)] or [
            number
            for number, team in teams
            if (entry.key in team.renamed_from or self._release.key_of(team.values) in entry.former_keys)
            and not any(self.has_its_key(team, other) for other in self._entries)
        ]


def _names(*keys: Values) -> set[object]:
    return {key.get(column) for key in keys for column in ("code", "slug")} - {None}
