"""Keeps the latest runs of a rollout, and gives a tenant the plan of one that it is alike."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import cast

from seedset.api.report import Action, Outcome, Report
from seedset.driver_api.contract import HEAD, Driver, Page, RejectedError, StaleError
from seedset.engine.attempts import in_attempt
from seedset.engine.load.digest_filter import entry_sections
from seedset.engine.load.inputs import MergeInputs
from seedset.engine.tenants.places import OpenRun
from seedset.engine.tenants.sharing.id_columns import id_columns
from seedset.engine.tenants.sharing.ledger_writes import recorded_id_columns
from seedset.engine.tenants.sharing.renumbering import UnlikeError
from seedset.engine.tenants.sharing.shared_plan import SharedPlan, ledger_state
from seedset.engine.tenants.sharing.transcript import Recorder, Transcript
from seedset.ledger.header import OWNERS

SECONDS = 1.0
"""How long a plan serves. It holds the time of its own run, for the change log and for columns that get the time."""
MOST_ROWS = 20_000
"""A larger seed is not recorded, since that keeps its rows in memory."""


class PlanCache:
    """Runs the tenants of one database. Any number of threads may use it."""

    def __init__(self, run_one: Callable[[OpenRun], Report], *, write: bool) -> None:
        self._run_one, self._write = run_one, write
        self._plans: dict[tuple[bytes, frozenset[Page]], SharedPlan] = {}
        self._last_used: SharedPlan | None = None
        self._ledger_state = lru_cache(maxsize=4)(ledger_state)  # Schemas often have the very same pages.
        self._lock = threading.Lock()

    def run(self, opened: OpenRun) -> Report:
        """Make a tenant's run: with the plan of a tenant that is alike, or else as the ordinary run."""
        driver, request, sources, _ = opened
        if not driver.digests_rows or request.spec.allow_partial_apply or sources.row_count > MOST_ROWS:
            return self._run_one(opened)
        if report := self._repeat(opened):
            return report
        recorder = Recorder(driver)
        report = self._run_one(OpenRun(cast("Driver", recorder), request, sources, recorder.note_plan))
        if plan := _shareable(recorder.transcript, report, _compared_sections(opened)):
            with self._lock:
                fresh = {key: kept for key, kept in self._plans.items() if _is_fresh(kept)}
                self._plans = fresh | {(sources.key, plan.ledger.common): plan}
        return report

    def _repeat(self, opened: OpenRun) -> Report | None:
        """Return None, with nothing written, if the tenant needs a run of its own. That also reports any refusal."""
        driver, request, sources, _ = opened
        if not (request.tenant and any(map(_is_fresh, self._plans.values()))):
            return None
        with suppress(UnlikeError, StaleError, RejectedError), in_attempt(driver, write=self._write):
            asked, likely = None, self._last_used
            if likely and likely.seed_key == sources.key and _is_fresh(likely):
                with suppress(UnlikeError):  # Its reads then go out together with the ledger's.
                    asked = likely.ask(driver, request.tenant)
            ledger = self._ledger_state(frozenset(driver.read_ledger(_compared_sections(opened))))
            plan = self._plans.get((sources.key, ledger.common))
            if plan and _is_fresh(plan) and plan.request.decisions == request.decisions:
                self._last_used = plan
                if not (asked and asked.plan is plan):
                    asked = plan.ask(driver, request.tenant)
                return plan.repeat(driver, asked, ledger)
        return None


def _compared_sections(opened: OpenRun) -> list[str]:
    return [HEAD, OWNERS, *entry_sections(opened.driver, opened.request.spec.tables)]


def _is_fresh(plan: SharedPlan) -> bool:
    return time.monotonic() < plan.began + SECONDS


def _shareable(transcript: Transcript, report: Report, sections: Sequence[str]) -> SharedPlan | None:
    """Return a finished run as a plan for others, unless it cannot serve any."""
    if report.error or not (transcript.is_complete and transcript.merged):
        return None
    if transcript.commit and report.outcome is not Outcome.APPLIED:
        return None  # It claimed a fence, and wrote this tenant's own digests back.
    # Hardly another tenant has the same edits, and this plan would take the place of a more useful one.
    if report.conflicts or report.counts.keys() & {Action.KEEP_EDIT, Action.KEEP_DELETE}:
        return None
    inputs, _ = transcript.merged
    has_other_pages = not {page.section for page in transcript.pages} <= {HEAD, OWNERS, *recorded_id_columns(inputs)}
    if has_other_pages or not (_has_only_plain_entries(inputs) and transcript.sections <= set(sections)):
        return None
    columns = id_columns(inputs)
    return SharedPlan(transcript, columns, report) if columns else None


def _has_only_plain_entries(inputs: MergeInputs) -> bool:
    """Tell whether the entries are all this ledger name's, in today's terms, and with no value behind a salt."""
    if inputs.shares_tables or inputs.order.goes_back or len(inputs.pages) > len(inputs.tables):
        return False
    if any(pages.dirty or pages.remembered or pages.has_hashes for pages in inputs.pages.values()):
        return False
    return not any(table.sensitive or any(row.outdated for row in rows) for table, rows in inputs.tables.items())
