"""`python -m seedset.job`: one apply. It exits with 1 if the run failed; a conflict is a run that worked."""

import argparse
import gc
import os
import signal
import sys
import time
import traceback
import zlib
from functools import partial
from pathlib import Path

from seedset.util.startup import prepare_for_one_run

if __name__ == "__main__":
    prepare_for_one_run()  # Before the imports, which the collector would otherwise walk again and again.

from seedset.api.durations import seconds
from seedset.api.errors import Reason, SeedSetError
from seedset.api.job_protocol import INPUTS_FOLDER, TERMINATION_LOG, JobRequest
from seedset.api.report import Outcome, Report
from seedset.api.run import Decisions, Fence, Request, Shard
from seedset.engine.run import run
from seedset.job.connecting import PodConnector
from seedset.job.mounts import Mounts, missing_secrets
from seedset.job.output import lines_for_people, result_of, show_engine_warnings

# The rest is for the tenants that are under way, and for the result.
_SHARE_OF_TIMEOUT = 0.8


def request_for(job_request: JobRequest, inputs: Path) -> Request:
    """Turn the operator's request into the engine's."""
    return Request(
        spec=job_request.spec,
        ledger_name=job_request.ledger_name,
        resources=Mounts(inputs, job_request),
        decisions=Decisions(
            by_id=job_request.resolutions,
            approved_plans=frozenset(job_request.approved_plans),
            by_tenant=job_request.tenant_resolutions,
            resets=frozenset(job_request.resets),
            approved_by_tenant={name: frozenset(ids) for name, ids in job_request.tenant_approvals.items()},
            resets_by_tenant={name: frozenset(ids) for name, ids in job_request.tenant_resets.items()},
        ),
        actor=job_request.actor,
        hide_values=job_request.spec.report.values == "Hide",
        fence=Fence(job_request.uid, job_request.counter, job_request.issued, job_request.claim),
        known_run=None if job_request.spec.tenants else job_request.known_run,
        shard=_shard(job_request),
        deadline=_deadline(job_request),
        may_fork=True,
    )


def _shard(job_request: JobRequest) -> Shard:
    return job_request.shards[int(os.environ.get("JOB_COMPLETION_INDEX", "0"))]


def _deadline(job_request: JobRequest) -> float:
    """Return when to start no more tenants. The Job's own deadline has been running since the operator made it."""
    elapsed = max(0, time.time() - job_request.issued)
    return time.monotonic() + seconds(job_request.spec.timeout) * _SHARE_OF_TIMEOUT - elapsed


def read_request() -> JobRequest | None:
    """Return the request that is in the environment, or None if it cannot be read."""
    try:
        return JobRequest.from_environment(os.environ)
    except (ValueError, zlib.error):
        return None


def apply(job_request: JobRequest | None, inputs: Path) -> Report:
    """Apply the request. Every failure comes back as a report."""
    if job_request is None:
        message = "the Job cannot read what the operator gave it: the two images should be of one release"
        return Report.failed(Reason.JOB_FAILED, message)
    try:
        return run(request_for(job_request, inputs), write=True, connect=PodConnector(job_request.spec.target))
    except SeedSetError as error:
        return Report.failed(error.reason, error.message)
    except Exception as error:
        # The place and the type only: an exception's text may hold a value or a password.
        traceback.print_tb(error.__traceback__, file=sys.stdout)
        message = f"the run ended in an unexpected {type(error).__name__}; the Job's log shows where"
        return Report.failed(Reason.JOB_FAILED, message)


def answer_pull(job_request: JobRequest | None, inputs: Path) -> list[str]:
    """Return the log lines for `kubectl seedset pull`, if it asked for this run. Only the first shard answers."""
    if job_request is None or job_request.pull is None or _shard(job_request) is not job_request.shards[0]:
        return []
    from seedset.job.pull import pull_lines

    connect = PodConnector(job_request.spec.target)
    return pull_lines(job_request.pull, partial(request_for, job_request, inputs), connect)


def main() -> int:
    """Apply, write the result to the termination message and the log, and return the exit code."""
    parser = argparse.ArgumentParser(prog="python -m seedset.job", description=__doc__)
    parser.add_argument("--inputs", type=Path, default=INPUTS_FOLDER)
    parser.add_argument("--termination-log", type=Path, default=TERMINATION_LOG)
    options = parser.parse_args()
    # A container's first process ignores SIGTERM by default. Ending at once is safe: the database rolls back.
    signal.signal(signal.SIGTERM, lambda number, _: os._exit(128 + number))

    prepare_for_one_run()
    show_engine_warnings()
    job_request = read_request()
    report = apply(job_request, options.inputs)
    gc.freeze()
    result = result_of(report, _shard(job_request) if job_request and job_request.spec.tenants else None)
    result.input_missing = bool(job_request and missing_secrets(options.inputs, job_request.spec))
    options.termination_log.write_text(result.termination_message(), encoding="utf-8")
    lines = [*lines_for_people(report), *answer_pull(job_request, options.inputs), *result.log_lines()]
    sys.stdout.buffer.write("".join(f"{line}\n" for line in lines).encode())
    return int(report.outcome == Outcome.FAILED)


if __name__ == "__main__":
    sys.exit(main())
