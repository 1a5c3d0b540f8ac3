"""A report as a diff, grouped by table. The terminal paints these lines, and Markdown puts them in a `diff` block."""

import heapq
from collections.abc import Iterator, Sequence

from seedset.api.many_changes import abridged
from seedset.api.report import MASK, Action, Change, Conflict, ConflictKind, Outcome, Report
from seedset.cli.output.terminal import Line, Piece, plain
from seedset.cli.output.values import contrast, is_multiline, line_diff, place, row_name

LISTED = 200
SIDES = ("last applied", "database", "seed")
SIDE_STYLES = ("dim", "yellow", "cyan")
KINDS = {
    ConflictKind.BOTH_CHANGED: "changed both in the database and in the seed",
    ConflictKind.ADOPTION: "the row was already there, with another value",
    ConflictKind.REMOVED_BUT_EDITED: "removed from the seed, but edited in the database",
}
_LOOKS = {
    Action.INSERT: ("+", "green", ""),
    Action.UPDATE: ("~", "yellow", ""),
    Action.RENAME: ("~", "yellow", "rename"),
    Action.DELETE: ("-", "red", ""),
    Action.RETIRE: ("-", "red", "retire"),
    Action.UNRETIRE: ("+", "green", "unretire"),
    Action.ADOPT: ("=", "dim", "adopt: managed from now on"),
    Action.RELEASE: ("=", "dim", "release: stays, no longer managed"),
    Action.RECORD: ("=", "dim", "only the ledger changes"),
    Action.KEEP_EDIT: ("=", "cyan", "local edit kept"),
    Action.KEEP_DELETE: ("=", "cyan", "local delete kept"),
    Action.HOLD_DELETE: ("=", "yellow", "delete held"),
    Action.SKIP: ("=", "yellow", "skipped"),
}
# What is listed first when not all fits: a thousand inserts must not hide the one delete.
_URGENCY = {
    action: rank
    for rank, actions in enumerate(
        [
            (Action.DELETE, Action.RETIRE),
            (Action.UPDATE, Action.RENAME, Action.UNRETIRE),
            (Action.INSERT,),
            (Action.HOLD_DELETE, Action.SKIP, Action.KEEP_EDIT, Action.KEEP_DELETE),
            (Action.RELEASE, Action.ADOPT, Action.RECORD),
        ]
    )
    for action in actions
}
_ONE_LINE = 100
_RECORD = Action.RECORD  # Looking up a member is slow, and there may be a million changes.


def action_style(action: str) -> str:
    return next((style for known, (_, style, _) in _LOOKS.items() if known == action), "")


def change_lines(changes: Sequence[Change], *, verbose: bool = False) -> Iterator[Line]:
    total = len(changes)
    if not verbose:
        candidates = abridged(changes, LISTED)
        changes = [change for change in candidates if change.action is not _RECORD]
        total -= len(candidates) - len(changes)
    listed = heapq.nsmallest(len(changes) if verbose else LISTED, changes, key=lambda change: _URGENCY[change.action])
    tables: dict[str, list[Change]] = {change.table: [] for change in changes}
    for change in listed:
        tables[change.table].append(change)
    for table, of_table in tables.items():
        if of_table:
            yield [(table, "bold")]
            for change in of_table:
                yield from _change(change, verbose)
            yield []
    if len(listed) < total:
        yield from ([(f"… and {total - len(listed)} more: -v lists them all", "dim")], [])


def _change(change: Change, whole: bool) -> Iterator[Line]:
    sign, style, words = _LOOKS[change.action]
    head: list[Piece] = [(f"{sign} {row_name(change.key)}", style)]
    remark = ": ".join(filter(None, (words, change.note)))
    tail: list[Piece] = [(f"  ({remark})", "dim")] if remark else []
    old, new = change.database, change.seed
    kept_id: list[Piece] = [(f"  id {change.id}", "dim")] if change.id else []
    if change.column is None:
        yield head + tail + kept_id
        return
    is_json, name = change.path is not None, change.column + (change.path or "")
    heading = [*head, f"  {name}:", *tail]
    head.append(f"  {name}: ")
    if change.action is Action.KEEP_EDIT:
        kept, seed = contrast([old, new], ["cyan", "dim"], whole=whole, is_json=is_json)
        yield [*head, *kept, ("  (local edit kept; the seed has ", "dim"), *seed, (")", "dim"), *kept_id]
    elif change.action is Action.DELETE:
        yield [("-     ", style), f"{change.column}: ", *contrast([old], [style], whole=whole)[0]]
    elif change.action is not Action.UPDATE and old == new:
        yield [head[0], f"  {change.column}", *tail]
    elif old == new == MASK:
        yield [*head, ("(a hidden value changes)", "dim"), *tail]
    elif is_multiline(old, new):
        yield heading
        for sign, line in line_diff(old or "", new or "", whole=whole):
            yield [(f"{sign}     ", "green" if sign == "+" else "red"), *line]
    else:
        before, after = contrast([old, new], ["red", "green"], whole=whole, is_json=is_json)
        if len(plain([*head, *before, *after])) <= _ONE_LINE:
            yield [*head, *before, " -> ", *after, *tail]
        else:
            yield from (heading, [("-     ", "red"), *before], [("+     ", "green"), *after])


def conflict_lines(conflicts: Sequence[Conflict], *, verbose: bool = False) -> Iterator[Line]:
    ordered = sorted(conflicts, key=lambda conflict: conflict.take is not None)
    listed = ordered if verbose else ordered[:LISTED]
    for conflict in listed:
        where = place(conflict.table, conflict.key, conflict.column, conflict.path)
        if conflict.take:
            yield [(f"= settled for {conflict.take.lower()} ", "cyan"), f"{conflict.id}  ", (where, "bold")]
        else:
            yield [("! conflict ", "bold red"), f"{conflict.id}  ", (where, "bold")]
        yield [("    " + ": ".join(filter(None, (KINDS[conflict.kind], conflict.note))), "dim")]
        if conflict.column:
            first = 1 if conflict.kind is ConflictKind.ADOPTION else 0
            values = (conflict.last_applied, conflict.database, conflict.seed)
            shown = contrast(values[first:], SIDE_STYLES[first:], whole=verbose, is_json=conflict.path is not None)
            yield from ([f"    {side:<14}", *value] for side, value in zip(SIDES[first:], shown, strict=True))
        yield []
    if len(listed) < len(ordered):
        yield from ([(f"… and {len(ordered) - len(listed)} more conflicts: -v lists them all", "dim")], [])


def verdict(report: Report) -> tuple[str, str]:
    """The outcome in a word or two, and its style."""
    return {
        Outcome.IN_SYNC: ("In sync", "bold green"),
        Outcome.PENDING: (f"Plan {report.plan_id}" if report.plan_id else "Changed", "bold"),
        Outcome.APPLIED: (f"Applied as run {report.run}" if report.run else "Applied", "bold green"),
        Outcome.BLOCKED: ("Blocked", "bold red"),
        Outcome.AWAITING_APPROVAL: ("Awaiting approval", "bold yellow"),
        Outcome.FAILED: ("Failed", "bold red"),
    }[report.outcome]


def report_lines(report: Report, *, verbose: bool = False) -> Iterator[Line]:
    yield from change_lines(report.changes, verbose=verbose)
    yield from conflict_lines(report.conflicts, verbose=verbose)
    yield [verdict(report), f": {report.summary}."]
    if report.outcome is Outcome.BLOCKED:
        first = next(conflict.id for conflict in report.conflicts if not conflict.take)
        yield ["Nothing is written until each conflict is settled. Run apply with one of:"]
        for choice, effect in (
            (f"{first}=seed", "write the seed's value"),
            (f"{first}=local", "keep the database's"),
            ("seed, or local", "do so for every conflict"),
        ):
            yield [(f"  --take {choice:<21}", "bold"), effect]
    elif report.outcome is Outcome.AWAITING_APPROVAL:
        yield [
            "Nothing is written until this plan is approved. Run apply with ",
            (f"--approve {report.plan_id}", "bold"),
        ]
