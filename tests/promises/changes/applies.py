"""The steps that apply a release, and what must hold of a run as a whole."""

from copy import deepcopy

from seedset.api.errors import Reason
from seedset.api.report import Outcome, Report
from seedset.api.spec import Take
from tests.promises.changes.evidence import Apply, BrokenPromiseError, name_of
from tests.promises.changes.figures import figures_of
from tests.promises.changes.identity import Identities
from tests.promises.changes.judge import Judgement, judge
from tests.promises.changes.manifest import described, region_name, tables_of
from tests.promises.changes.model import REGIONS, Release, Tables
from tests.promises.changes.recording import record_apply, record_ids
from tests.promises.changes.warnings import check_warnings
from tests.promises.changes.world import Commit, Dice, World

_DONE = (Outcome.APPLIED, Outcome.IN_SYNC)


def release(world: World, dice: Dice) -> None:
    """Commit the draft, if it has changed, and apply it."""
    draft = world.draft
    if not world.commits or world.commits[-1].release != draft:
        draft.version = draft.version and dice.step
        world.commits.append(Commit(deepcopy(draft), tables_of(draft, world.database)))
    world.may_migrate = _apply(world, dice, world.commits[-1])


def go_back(world: World, dice: Dice) -> None:
    """Apply an earlier release, just as it was."""
    commit = world.commits[dice.pick(range(len(world.commits) - 1)[-3:])]
    world.may_migrate = False
    _apply(world, dice, commit)


def _apply(world: World, dice: Dice, commit: Commit) -> bool:
    """Apply a release, with an approval if it needs one and mostly gets it. Return whether it went through."""
    take = dice.pick((Take.SEED, Take.LOCAL, None))
    world.story += ["Release:", *(f"  {line}" for table in commit.tables for line in described(table))]
    report = _run(world, commit, take)
    if report.outcome is Outcome.AWAITING_APPROVAL and not dice.one_in(4):
        report = _run(world, commit, take, approved=report.plan_id)
    if report.outcome is Outcome.APPLIED and dice.one_in(3):
        again = _run(world, commit, None)
        world.figures["second_applies"] += 1
        # A decision for Local can free a held row, whose edit is then a conflict.
        if again.outcome is not Outcome.IN_SYNC and not (take is Take.LOCAL and again.outcome is Outcome.BLOCKED):
            raise BrokenPromiseError("A second apply had something to do", again.summary)
    return report.outcome in _DONE


def _run(world: World, commit: Commit, take: Take | None, approved: str | None = None) -> Report:
    database, record, version = world.database, world.record, commit.release.version
    before, dump = database.tables, world.harness.snapshot()
    identities = Identities(record, commit.release, before["teams"])
    spec = {
        name: value
        for name, value in {"version": version and f"1.{version}.0", "approvedPlan": approved}.items()
        if value
    }
    report = world.harness.apply(commit.tables, take, **spec)
    database.read()
    world.figures["applies"] += 1
    said = report.error.message if report.error else report.summary
    world.story.append(f"Apply{f', taking {take}' * bool(take)}{f', {spec}' * bool(spec)}: {report.outcome}, {said}")
    if report.outcome is not Outcome.APPLIED and world.harness.snapshot() != dump:
        raise BrokenPromiseError("A run that was not applied wrote", report.outcome)
    if report.error:
        _refused(world, commit.release, identities, report.error.reason, said)
        return report
    if commit.release.follows and database.reuses_ids:
        raise BrokenPromiseError("Follow was accepted where ids are reused", report.outcome)
    _check_version(world, version, report, approved=bool(approved))
    judgement = judge(_observed(world, commit.release, take, before, report), record, identities)
    if report.outcome in _DONE:
        _accept(world, commit.release, before, report, judgement, identities)
    else:
        world.figures["blocked" if report.outcome is Outcome.BLOCKED else "awaited_approval"] += 1
    return report


def _refused(world: World, release: Release, identities: Identities, reason: Reason, message: str) -> None:
    """Check that a refusal had a cause, and remove the cause as people would, so that the history goes on."""
    if release.follows and world.database.reuses_ids and "Follow" in message:
        world.draft.follows = False
        world.figures["refused_to_follow"] += 1
        return
    if reason is not Reason.SCHEMA_MISMATCH or not identities.may_stop:
        raise BrokenPromiseError(f"A needless {reason}", message)
    world.figures["stopped"] += 1
    seeded = {entry.row for entry in world.record.entries["teams"]}
    for mark in sorted(identities.doubts - seeded) or sorted(identities.doubts)[-1:]:
        world.database.delete("teams", mark)


def _check_version(world: World, version: int | None, report: Report, *, approved: bool) -> None:
    must_wait = world.record.is_lower(version) and not approved
    if report.outcome is (Outcome.APPLIED if must_wait else Outcome.AWAITING_APPROVAL):
        raise BrokenPromiseError(f"A version was wrongly {report.outcome}", f"{version}, after {world.record.version}")


def _observed(world: World, release: Release, take: Take | None, before: Tables, report: Report) -> Apply:
    first = {now: name for name, now in world.database.names.items()}
    return Apply(
        release,
        take is not Take.LOCAL,
        before,
        world.database.tables if report.outcome in _DONE else None,
        {(first[c.table], name_of(c.key), c.action.value, c.column and first[c.column]) for c in report.changes},
        {(first[c.table], name_of(c.key), c.column and first[c.column]): c.kind.value for c in report.conflicts},
        {region: str(region_name(release, world.database, "area_id", region)) for region in REGIONS},
    )


def _accept(
    world: World, release: Release, before: Tables, report: Report, judgement: Judgement, identities: Identities
) -> None:
    check_warnings(world, release, report, judgement, renumbered=identities.renumbered)
    went_back = world.record.goes_back(report.revision, release.version)
    world.figures.update(figures_of(judgement), went_back=went_back, conflicts=len(report.conflicts))
    record_apply(world.record, judgement, release, before, world.database.tables, went_back=went_back)
    if report.run:
        record_ids(world.record, judgement, world.database.tables["teams"], renumbered=identities.may_forget_ids)
        world.record.revisions.append(report.revision)
        world.record.went_back = went_back
    if report.run or not world.record.is_lower(release.version):
        world.record.version = release.version or world.record.version
