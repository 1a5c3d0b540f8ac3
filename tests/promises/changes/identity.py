"""Which row each team of the seed may be taken for, and when a run may stop because it cannot tell.

Mostly there is one answer. Where there are more, each but the true one carries the name of the rule that allows it,
under which it is counted.
"""

from typing import NamedTuple

from tests.promises.changes.clues import Clues
from tests.promises.changes.model import Release, Rows, Team, having
from tests.promises.changes.record import Entry, Record, Standing

ADOPTED_KEY_PART = "adopted_key_part"
"""No id proves the row, so a part of its new key that was never applied is an `Adoption` conflict."""


class Match(NamedTuple):
    """An entry and a row for a seed row. With no entry it is inserted or adopted; with no row it stays deleted."""

    entry: Entry | None
    row: int | None
    allowance: str | None = None

    @property
    def action(self) -> str:
        """The word for it in a report. A merge has none of its own."""
        if self.entry:
            return "merge" if self.row else "keepDelete"
        return "adopt" if self.row else "insert"


class Identities:
    """The allowed matches for a release, given the record and the table."""

    def __init__(self, record: Record, release: Release, rows: Rows) -> None:
        self._entries, self._release, self._rows = record.entries["teams"], release, rows
        self._clues = clues = Clues(record, release, rows)
        self.renumbered = clues.renumbered
        self.may_forget_ids = clues.renumbered or (release.follows and clues.values_cast_doubt)
        self.may_stop = False
        self.doubts: set[int] = set()
        """The rows that SeedSet cannot tell apart."""
        self.matches = [self._matches(number, team) for number, team in release.teams.items()]
        """For each team. With none, the run must stop."""
        for entry in self._entries:
            self._doubt_if_unclear(entry)

    def rows_of_leaver(self, entry: Entry) -> set[int | None]:
        """Return the rows on which `onRemove` may act for an entry that no team claims. None stands for a release."""
        found, key_of = self._clues.rows_of(entry), self._release.key_of
        rows: set[int | None] = {*found} if len(found) == 1 else set()
        if found != {entry.row}:
            rows |= {match.row for match in self._by_id(entry)} | ({None} if found else set())
        if self._clues.is_rekeyed(entry):  # It may be released unless it can be known by the new key too.
            keys = [key_of(values | entry.applied) for values in ({}, *(self._rows[mark].values for mark in found))]
            is_seeded = any(key_of(team.values) in keys for team in self._release.teams.values())
            is_shared = any(len(having(self._rows, key_of(self._rows[mark].values))) > 1 for mark in found)
            has_twin = any(key_of(other.applied) == keys[0] for other in self._entries if other is not entry)
            if (
                is_seeded
                or is_shared
                or (has_twin and None not in keys[0].values())
                or not self._clues.ids_kept.get(entry)
            ):
                rows.add(None)
        return rows

    def _doubt_if_unclear(self, entry: Entry) -> None:
        """Allow a stop if an entry's keys and its id lead to different rows, or to different teams."""
        clues, rows = self._clues, self._rows
        found, is_rekeyed = clues.rows_of(entry), clues.is_rekeyed(entry)
        id_is_anothers = clues.ids_kept.get(entry) is False and entry.id in (row.id for row in rows.values())
        if self._release.follows and (id_is_anothers or clues.first_row(entry)):
            self._doubt(found)
        if not clues.heirs[entry] and not is_rekeyed and len(found) > 1:
            self._doubt(found)
        if entry.standing is Standing.PASSED_OVER and entry.row in rows and rows[entry.row].id != entry.id:
            self._doubt({entry.row})  # It may have been given any of the keys since, and its id disagrees.
        is_found_elsewhere = clues.heirs[entry] and (is_rekeyed or entry.local_key)
        if is_found_elsewhere and (others := clues.keyed_as_another_team(entry, found)):
            self._doubt(others)
        if len(clues.teams_it_was(entry)) > 1:
            self._doubt(found)

    def _matches(self, number: int, team: Team) -> list[Match]:
        clues, key = self._clues, self._release.key_of(team.values)
        found = having(self._rows, key)
        if len(found) > 1:
            self._doubt(found)
            return []
        afresh = Match(None, min(found, default=None))
        claimed = [entry for entry in self._entries if number in clues.heirs[entry]]
        formerly = [entry for entry in self._entries if clues.has_a_former_key(team, entry)]
        if (len(claimed + formerly) > 1 and not found) or (not claimed and len(clues.last_applied_as(team)) > 1):
            self._doubt(found)
        if not claimed:
            return self._unclaimed(team, afresh)
        settled = [entry for entry in claimed if found & clues.rows_of(entry)]
        if len(claimed) > 1 and len(settled) != 1:
            self._doubt(found)
        claimed = [entry for entry in claimed if entry.key == key] or settled or claimed
        claimed.sort(key=lambda entry: [*team.renamed_from, entry.key].index(entry.key))  # Hints are newest first.
        matches = [match for entry in claimed for match in self._followed(entry, team, afresh)]
        matches += [Match(entry, row) for entry in claimed if (row := clues.first_row(entry))]
        for entry in filter(clues.has_lost_a_key_column, claimed):
            matches += self._by_id(entry) if not found else []
            matches += [afresh._replace(allowance="adopted_under_new_key")] * bool(found - {entry.row})
        matches += [Match(entry, entry.row) for entry in self._entries if entry.row in found and not clues.heirs[entry]]
        if all(len(clues.heirs[entry]) > 1 and entry.row not in found for entry in claimed):
            self._doubt(found)
            matches.append(afresh._replace(allowance="two_heirs"))
            matches += [match for entry in formerly for match in self._followed(entry, team, afresh)]
        if all(self._may_be_forgotten(entry, team) for entry in claimed):
            matches += [afresh._replace(allowance="forgotten"), *self._unclaimed(team, afresh)]
        return matches

    def _may_be_forgotten(self, entry: Entry, team: Team) -> bool:
        by_reverse = not self._clues.has_its_key(team, entry) and entry.key not in team.renamed_from
        return entry.standing is Standing.PASSED_OVER or (entry.standing is Standing.REMEMBERED and by_reverse)

    def _unclaimed(self, team: Team, afresh: Match) -> list[Match]:
        """Match a team to which no entry leads by its key. One may still lead there by its row or its other values."""
        clues, matches = self._clues, []
        heirless = (entry for entry in self._entries if not clues.heirs[entry])
        # Where two entries explain an apply, the first is believed.
        for entry in sorted(heirless, key=lambda entry: not clues.was_named(team, entry)):
            if afresh.row and afresh.row == entry.row:
                if clues.is_rekeyed(entry) and (others := clues.rows_of(entry) - {entry.row}):
                    self._doubt(others)  # The old key finds one row, and the new key another.
                if clues.must_follow(entry):
                    return [Match(entry, entry.row)]
                matches.append(Match(entry, entry.row))
            elif clues.has_a_former_key(team, entry) or clues.is_akin(team, entry) or clues.was_named(team, entry):
                matches += self._followed(entry, team, afresh)
        return [*matches, afresh._replace(allowance="untraced" if matches else None)]

    def _followed(self, entry: Entry, team: Team, afresh: Match) -> list[Match]:
        """Match a team that an entry leads to."""
        old, new = self._clues.rows_of(entry), afresh.row
        renamed = not self._clues.has_its_key(team, entry)
        if new and new not in old and (renamed or self._clues.is_rekeyed(entry) or not entry.local_key):
            return self._new_key_finds_another(entry, old, afresh, renamed=renamed)
        if not old:
            return self._by_id(entry)
        if len(old) > 1 and (new != entry.row or self._rows[new].id != entry.id):
            self._doubt(old)
            if not new and entry.row in old:
                disowned = self._by_id(entry) * self._clues.disowns(entry, old)
                return [Match(entry, entry.row), *self._by_unseen_renumbering(entry, old), *disowned]
            if not new:
                return self._by_id(entry) * self._clues.disowns(entry, old)
        matches = self._by_old_key(entry, new if new and new in old else min(old), has_new_key=bool(new))
        if new and new != entry.row and entry.local_key and self._clues.is_rekeyed(entry):
            matches.append(afresh._replace(allowance="adopted_under_new_key"))
        return matches

    def _by_old_key(self, entry: Entry, row: int, *, has_new_key: bool) -> list[Match]:
        """Match an entry whose key finds this row."""
        clues, is_own, has_its_id = self._clues, row == entry.row, self._rows[row].id == entry.id
        matches = [Match(entry, row, None if is_own else "taken_by_key")]
        if clues.is_rekeyed(entry) and not has_new_key and (clues.renumbered or not has_its_id or not is_own):
            self._doubt({row})
            matches.append(Match(entry, row, ADOPTED_KEY_PART))
            others = clues.other_ids_kept(entry)
            if not is_own or (not has_its_id and (any(others) or not others)):
                matches += self._by_id(entry)
        if not is_own and entry.row in self._rows and (self._release.follows or entry.local_key):
            self._doubt({row})
            return [Match(entry, entry.row), *([] if clues.shows_it_lives_on(entry) else matches)]
        return matches

    def _new_key_finds_another(self, entry: Entry, old: set[int], afresh: Match, *, renamed: bool) -> list[Match]:
        """Match a team whose key finds a row that the entry's does not. A hint then does not act."""
        adopted = afresh._replace(allowance="adopted_under_new_key")
        own = [Match(entry, entry.row)] if afresh.row == entry.row else []
        if own and not old:
            return own if self._clues.must_follow(entry) else [*own, adopted]
        if not old and self._clues.is_rekeyed(entry):
            own = self._by_unseen_renumbering(entry, {afresh.row})
        if self._clues.is_rekeyed(entry) or not renamed:
            self._doubt(old | {afresh.row} if afresh.row else old)
        is_disowned = self._clues.disowns(entry, old) or self._clues.has_left_its_local_key(entry)
        return own if old and not renamed and not is_disowned else [*own, adopted]

    def _by_id(self, entry: Entry) -> list[Match]:
        """Match an entry whose key finds no row."""
        if self._clues.must_follow(entry):
            return [Match(entry, entry.row)]
        lives = entry.row in self._rows
        matches = [Match(entry, None, "renamed_counts_as_deleted" if lives else None)]
        if lives and (self._release.follows or entry.local_key or entry.standing is not Standing.MANAGED):
            matches.append(Match(entry, entry.row))
        if self._release.follows:
            others = self._by_unseen_renumbering(entry, set(self._rows))
            matches += others
            if seeded := self._clues.keyed_as_another_team(entry, [match.row for match in others]):
                self._doubt(seeded)  # It looks like a rename to a key that the seed has too.
        return matches

    def _by_unseen_renumbering(self, entry: Entry, marks: set[int]) -> list[Match]:
        """Match another row among these that has the entry's id, if no seeded row shows a renumbering."""
        others = [mark for mark in marks - {entry.row} if self._rows[mark].id == entry.id]
        return [] if self.renumbered else [Match(entry, mark, "renumbered_unseen") for mark in others]

    def _doubt(self, rows: set[int]) -> None:
        self.may_stop = True
        self.doubts |= rows
