"""Brings the record up to date with an apply that kept the promises."""

from tests.promises.changes.judge import Judgement
from tests.promises.changes.model import Release, Row, Rows, Tables, Values, agree, having
from tests.promises.changes.record import UNKNOWN, Entry, Record, Standing
from tests.promises.changes.removals import Removal
from tests.promises.changes.seed_rows import Merged


def record_apply(
    record: Record, judgement: Judgement, release: Release, before: Tables, tables: Tables, *, went_back: bool
) -> None:
    """Record what each seed row was merged with, and keep only those other entries that are held or remembered."""
    for column in record.renamed_columns & release.left_out:  # With no hint in the manifest, it looks dropped.
        record.forget_column(column)
    record.renamed_columns.clear()
    for entry in record.entries["teams"]:
        if not went_back:
            for column in release.left_out & entry.last.keys():
                entry.last[column].add(UNKNOWN)
    for entry, row in judgement.held.items():  # As in a merge, a row that was taken by its key is now the entry's.
        entry.row = row
    for entry in judgement.removals["teams"] if went_back else ():  # Likewise for one that is now only remembered.
        found = having(tables["teams"], entry.key)
        is_gone = entry.standing is Standing.MANAGED and entry.row not in before["teams"]
        if is_gone and len(found) == 1 and tuple(entry.key) == release.key:
            entry.row, entry.id = min(found), None
    record.entries = {
        table: [entry for entry, removal in removals.items() if _stays(entry, removal, went_back=went_back)]
        for table, removals in judgement.removals.items()
    }
    for entry in record.entries["teams"]:
        if tuple(entry.key) != release.key:
            _change_key(entry, release, before["teams"], tables["teams"])
        if release.follows and entry.standing is Standing.MANAGED and entry.row in tables["teams"]:
            _note_local_key(entry, release, tables["teams"][entry.row])
    # An entry whose new key a seed row has taken, with another entry or none, can never be found again.
    taken = [team.key for team in judgement.teams]
    record.entries["teams"] = [entry for entry in record.entries["teams"] if entry.key not in taken]
    for team, seeded in zip(judgement.teams, release.teams.values(), strict=True):
        entry = _entry(team, release.given(seeded))
        entry.ever_given.append(release.given(seeded))
        entry.former_keys += seeded.renamed_from
        entry.applied |= release.given(seeded) if team.row else team.key
        if team.row:
            _note_local_key(entry, release, tables["teams"][team.row])
        else:
            entry.local_key = None
        record.entries["teams"].append(entry)
        for grant in team.grants:
            record.entries["grants"].append(_entry(grant, grant.key))
            record.entries["grants"][-1].team = entry
    record.has_had_plain_ids |= "id" in release.by.values()


def record_ids(record: Record, judgement: Judgement, teams: Rows, *, renumbered: bool) -> None:
    """Record the ids of the rows that a run found, if it wrote. Those of other rows do not outlast a renumbering."""
    missing = {team.match.entry for team in judgement.teams if not team.row}
    for entry in record.entries["teams"]:
        if entry.row and entry.row in teams and entry not in missing and entry.standing is Standing.MANAGED:
            entry.id, entry.row_with_id = teams[entry.row].id, entry.row
        elif renumbered or all(row.id != entry.id for row in teams.values()):
            entry.id = None


def _stays(entry: Entry, removal: Removal, *, went_back: bool) -> bool:
    if removal is not Removal.RELEASED:
        return removal is Removal.HELD
    if entry.standing is Standing.MANAGED:
        entry.standing = Standing.REMEMBERED
        return went_back
    if not went_back:
        entry.standing = Standing.PASSED_OVER
    return True


def _note_local_key(entry: Entry, release: Release, row: Row) -> None:
    in_table = release.key_of(row.values)
    entry.local_key = in_table if in_table != entry.key else None


def _change_key(entry: Entry, release: Release, before: Rows, teams: Rows) -> None:
    """Give a held or remembered entry its new key. If that is not known, or is not its alone, it may be forgotten."""
    found_marks = having(teams, entry.local_key or entry.key)
    row = teams[min(found_marks)] if len(found_marks) == 1 else None
    key = release.key_of((row.values if row else {}) | entry.applied)
    in_table = release.key_of(row.values) if row else key
    others = having(before, in_table) | having(teams, in_table)
    is_seeded = any(release.key_of(team.values) == key for team in release.teams.values())
    is_shared = len(others) > 1 if row else bool(others)
    if not is_seeded and (None in key.values() or is_shared):
        entry.standing = Standing.PASSED_OVER
        return
    entry.key, entry.local_key = key, None
    entry.applied = key | entry.applied  # A part that its row gave names it again, if this key comes back.
    if (
        row
        and entry.standing is Standing.REMEMBERED
        and (entry.row not in found_marks or entry.id not in (None, row.id))
    ):
        entry.standing = Standing.PASSED_OVER  # Its old key found another's row, which says nothing of its new key.
    if row:
        _note_local_key(entry, release, row)


def _entry(merged: Merged, given: Values) -> Entry:
    entry = merged.match.entry or Entry(merged.key)
    # One that was passed over may have been given a narrower key since, under which the seed's change is no rename.
    if not agree(given, entry.key) and entry.standing is not Standing.PASSED_OVER:
        entry.former_keys.append(entry.key)
    entry.key, entry.standing = merged.key, Standing.MANAGED
    entry.last |= merged.last
    if merged.row:
        entry.row = merged.row
    else:
        for column, part in merged.key.items():
            entry.last.setdefault(column, set()).add(part)
    return entry
