"""What the Job writes: lines for people, and a result for the operator."""

import heapq
import logging
import sys
from collections.abc import Iterator

from seedset.api.job_protocol import MAX_LISTED, RESULT_BYTES, JobResult
from seedset.api.lines import change_line, conflict_line, cut, printable
from seedset.api.many_changes import abridged
from seedset.api.report import TABLE_WRITES, Change, Conflict, Report
from seedset.api.rollout_result import RolloutResult
from seedset.api.run import Shard
from seedset.job.rollout_output import group_lines, with_rollout

# The kubelet rotates a log at 10 MiB, and shows only the newest part.
_MAX_LOGGED = 2000
_LOGGED_VALUE_WIDTH = 200
_LOG_RECORD_WIDTH = 1000


class _OneLineFormatter(logging.Formatter):
    """Formats a record as one line that begins with its level, so that no text in it can pass for the result."""

    def format(self, record: logging.LogRecord) -> str:
        return f"{record.levelname.lower()}: {cut(printable(record.getMessage()), _LOG_RECORD_WIDTH)}"


def show_engine_warnings() -> None:
    """Print the engine's warnings, such as each retry, as they happen.

    They share standard output with the result, because lines of two streams can be interleaved in a pod's log.
    """
    handler = logging.StreamHandler(sys.stdout)
    handler.setFormatter(_OneLineFormatter())
    logging.getLogger("seedset").addHandler(handler)


def result_of(report: Report, shard: Shard | None = None) -> JobResult:
    """Reduce a report to the result that the operator reads, within its size limit. A rollout's has a `shard`."""
    conflicts = _open_conflicts(report)
    if report.error and not report.groups:
        shard = None  # What failed is common to all tenants.
    result = JobResult(
        format=1,
        outcome=report.outcome,
        error=report.error,
        plan_id=report.plan_id,
        revision=report.revision,
        version=report.version,
        run=report.run,
        counts=report.counts,
        conflict_count=len(conflicts),
        all_conflicts_id=report.all_conflicts_id if conflicts else None,
        conflicts=[conflict_line(conflict) for conflict in conflicts[:MAX_LISTED]],
        changes=[change_line(change) for change in _writes_first(report.changes, MAX_LISTED)],
        warnings=report.warnings,
        previous_run=report.previous_run,
        rollout=RolloutResult() if shard else None,
    )
    return (with_rollout(result, report, shard) if shard else result).within(RESULT_BYTES)


def lines_for_people(report: Report) -> Iterator[str]:
    """Yield the report as log lines. Each begins with our words or an indent, so no value can pass for the result."""
    yield from group_lines(report, _MAX_LOGGED, _LOGGED_VALUE_WIDTH) if report.groups else _plan_lines(report)
    for change in report.partial[:_MAX_LOGGED]:
        yield f"written before it stopped: {change_line(change, _LOGGED_VALUE_WIDTH)}"
    for warning in report.warnings[:_MAX_LOGGED]:
        yield f"warning: {printable(warning)}"
    if report.error:
        yield f"{report.outcome}: {report.error.reason}"
        yield from (f"  {printable(line)}" for line in report.error.message.split("\n"))
    else:
        yield f"{report.outcome}: {report.summary}"


def _plan_lines(report: Report) -> Iterator[str]:
    conflicts = _open_conflicts(report)
    for change in _writes_first(report.changes, _MAX_LOGGED):
        yield change_line(change, _LOGGED_VALUE_WIDTH)
    if len(report.changes) > _MAX_LOGGED:
        yield f"and {len(report.changes) - _MAX_LOGGED} more changes"
    for conflict in conflicts[:_MAX_LOGGED]:
        yield f"conflict {conflict_line(conflict, _LOGGED_VALUE_WIDTH)}"
    if len(conflicts) > _MAX_LOGGED:
        yield f"and {len(conflicts) - _MAX_LOGGED} more conflicts"


def _open_conflicts(report: Report) -> list[Conflict]:
    return [conflict for conflict in report.conflicts if conflict.take is None]


def _writes_first(changes: list[Change], count: int) -> list[Change]:
    return heapq.nsmallest(count, abridged(changes, count), key=lambda change: change.action not in TABLE_WRITES)
