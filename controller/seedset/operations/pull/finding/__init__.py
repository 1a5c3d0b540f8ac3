"""The first half of a pull: what the database's side of a plan would change in the seed. It writes nothing."""

import glob
from dataclasses import replace

from seedset.api.errors import Reason, SeedSetError
from seedset.api.pull import Findings, Selection
from seedset.api.run import Decisions, Request, Shard
from seedset.driver_api.contract import Driver, StaleError
from seedset.drivers import registry
from seedset.engine.attempts import in_attempt, retry_on_stale
from seedset.engine.load.inputs import load_inputs
from seedset.engine.load.natural_keys import NaturalKeyIndexes
from seedset.engine.planning import make_plan
from seedset.engine.queries import DatabaseQueries
from seedset.engine.sources import Sources
from seedset.engine.tenants.places import Connect, open_run
from seedset.operations.pull.finding.drafts import KeptEdits, SelectedRows
from seedset.operations.pull.finding.new_rows import new_rows
from seedset.operations.pull.finding.records import as_findings
from seedset.operations.pull.finding.references import keep_references_whole


def find_edits(request: Request, selection: Selection, connect: Connect = registry.connect) -> Findings:
    """Plan a run, and return the kept edits and deletes that the selection asks for, with their whole values."""
    if selection.new and selection.table is None:
        raise SeedSetError(Reason.INVALID_SPEC, "--new needs a table: most tables hold rows that belong in no seed")
    tenants = () if selection.tenant is None else (glob.escape(selection.tenant),)
    request = replace(request, decisions=_with_takes(request, selection), tenants=tenants, fence=None, shard=Shard())
    with open_run(request, connect=connect) as (driver, own_request, sources, _):
        return retry_on_stale(lambda: _attempt(driver, own_request, sources, selection))


def _with_takes(request: Request, selection: Selection) -> Decisions:
    """Add the selection's decisions to the request's. An id is no table's name, so each subject can go in as both."""
    decisions, take = request.decisions, selection.take
    return replace(decisions, by_id={**decisions.by_id, **take}, by_table=take, for_all=take.get("*"))


def _attempt(driver: Driver, request: Request, sources: Sources, selection: Selection) -> Findings:
    parsed = sources.parse()
    request.progress("Waiting for the database", 0, 0)
    with in_attempt(driver, write=False):
        inputs = load_inputs(driver, request, sources)
        plan = make_plan(inputs, DatabaseQueries(driver))
        indexes = NaturalKeyIndexes(driver, lambda table: inputs.tables.get(table, ()))
        wanted = SelectedRows(driver, inputs, selection)
        kept = KeptEdits(inputs, plan, selection)
        table = wanted.table if selection.new else None
        added = new_rows(indexes, inputs, table) if table else []
        kept.choose(wanted, added)
        keep_references_whole(kept, inputs, indexes)
        findings = as_findings(driver, inputs, parsed, kept)
        if inputs.header.is_stale(driver):
            raise StaleError("another apply wrote")
        return findings
