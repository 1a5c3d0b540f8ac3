"""Runs the campaigns at full size, and writes their figures to docs/testing.json and the table in docs/testing.md.

    python -m tools.record [--engine NAME]... [--campaign NAME]... [--seed N] [--share FRACTION]

Each result is saved as it comes, with the commit that it ran on, so a record can be made in parts. The code must be
committed, and stay as it is meanwhile. A campaign that fails loses its earlier result, and the others go on.
"""

import argparse
import gc
import json
import logging
import math
import multiprocessing
import os
import platform
import random
import shutil
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from seedset.conformance.campaigns import eight_at_once, killed, racing_admin, random_documents, random_histories
from seedset.conformance.fixture import Fixture
from seedset.conformance.fixtures.sqlite import SQLiteFixture
from seedset.conformance.harness import Harness
from tests.promises import engines
from tests.promises.changes.campaign import changing_histories
from tests.promises.cuts import cut_connections, silent_connections
from tests.promises.failover import failovers
from tests.promises.filtered import filtered
from tests.promises.interrupted import ROUND
from tests.promises.linked import linked_tables
from tests.promises.storage import failing_storage
from tests.promises.values import stored_values
from tests.support.processes import scratch_directory
from tools.programs import ROOT

FIGURES = ROOT / "docs/testing.json"
PAGE = ROOT / "docs/testing.md"
BEGIN, END = "<!-- Written by `make record` from testing.json. -->\n", "<!-- End of the record. -->\n"
CODE = ("controller", "tests", "tools", "pyproject.toml", "requirements-dev.lock")
"""What a result depends on."""
SERVERS = tuple(engines.ENGINES)
ENGINES = ("sqlite", *SERVERS)

Result = dict[str, Any]


class Job(NamedTuple):
    """One line of the record."""

    campaign: str
    engine: str

    def __str__(self) -> str:
        return f"{self.campaign} on {self.engine}"


class Campaign(NamedTuple):
    title: str
    play: Callable[[Any, int, int], dict[str, int]]
    sizes: Mapping[str, int]
    """For each engine that it runs on."""
    least: int
    words: str
    needs_server: bool = False
    """`play` takes an `Engine`, and not just its fixture."""


def _sizes(sqlite: int, postgres: int, others: int) -> dict[str, int]:
    return dict.fromkeys(ENGINES, others) | {"sqlite": sqlite, "postgres": postgres}


_LEFT = "{before} left as before, {after} as after"
CAMPAIGNS = {
    "histories": Campaign(
        "Random histories",
        random_histories,
        _sizes(12_000, 1200, 1200),
        1,
        "{histories} histories, {applies} applies ({blocked} blocked), {values_checked} values",
    ),
    "documents": Campaign(
        "JSON values",
        random_documents,
        _sizes(80, 40, 10),
        2,
        "{histories} histories, {applies} applies, {merged} values merged, {resets} resets",
    ),
    "linked": Campaign(
        "Linked tables",
        linked_tables,
        {"sqlite": 1200, "postgres": 600, "mysql": 60, "mariadb": 60, "mongodb": 60},
        1,
        "{histories} histories, {applies} applies, {rename} renames, {moves} moves, {holdDelete} deletes held",
    ),
    "changes": Campaign(
        "Everything changes",
        changing_histories,
        {"sqlite": 1320, "postgres": 340, "mysql": 340, "mariadb": 30},
        1,
        "{histories} histories, {applies} applies ({stopped} stopped, {blocked} blocked), {went_back} went back,"
        " {followed_to_a_new_key} rows followed to a new key",
    ),
    "killed": Campaign("Killed", killed, _sizes(800, 400, 400), 4, f"{{kills}} kills on {{rows}} rows: {_LEFT}"),
    "concurrent": Campaign(
        "Eight at once",
        eight_at_once,
        _sizes(120, 60, 10),
        2,
        "{rounds} rounds, {first_applies} of them the very first apply",
    ),
    "values": Campaign(
        "Values",
        stored_values,
        _sizes(260_000, 130_000, 50_000),
        1000,
        "{values} values of {types} types, under {settings} settings",
    ),
    "races": Campaign(
        "An admin at the same time",
        racing_admin,
        _sizes(2000, 1000, 1000),
        6,
        "{races} races, {planned_again} planned again, {reads_during_an_apply} reads that did not wait",
    ),
    "filtered-histories": Campaign(
        "Filtered histories",
        filtered(random_histories),
        {"sqlite": 1200, "postgres": 600},
        4,
        "{histories} histories, {applies} applies, {settled} loads without the settled rows, {new} of a sample",
    ),
    "filtered-races": Campaign(
        "Filtered races",
        filtered(racing_admin),
        {"sqlite": 1000, "postgres": 1000},
        6,
        "{races} races, {planned_again} planned again, {settled} loads without the settled rows",
    ),
    "cuts": Campaign(
        "A cut connection",
        cut_connections,
        dict.fromkeys(SERVERS, 8 * ROUND),
        ROUND,
        f"{{cuts}} cuts: {_LEFT}; the server died in {{server_killed}}",
        needs_server=True,
    ),
    "silences": Campaign(
        "A silent connection",
        silent_connections,
        dict.fromkeys(SERVERS, 3 * ROUND),
        ROUND,
        f"{{silences}} silences: {_LEFT}; no new connection got through in {{new_connections_too}}",
        needs_server=True,
    ),
    "failovers": Campaign(
        "A failover",
        failovers,
        {"postgres": 4 * ROUND},
        4,
        f"{{failovers}} failovers: {_LEFT}; an asynchronous replica lacked {{commits_lost}} commits that had succeeded",
        needs_server=True,
    ),
    "storage": Campaign(
        "Failing storage",
        lambda fixture, size, seed: failing_storage(Path(fixture.url).parent, size, seed),
        {"sqlite": 16 * ROUND},
        ROUND,
        f"{{applies}} applies: {_LEFT}",
    ),
}


def size_of(campaign: str, engine: str) -> int:
    return CAMPAIGNS[campaign].sizes.get(engine, 0)


def run_one(job: Job, size: int, seed: int) -> Result:
    """Its own server ends before the clock is read, so that its time counts too."""
    logging.getLogger("seedset").setLevel(logging.ERROR)  # Every race would log that it planned again.
    gc.freeze()
    gc.set_threshold(50_000)  # The command does not collect at all.
    campaign, began, cpu_before = CAMPAIGNS[job.campaign], time.monotonic(), sum(os.times()[:4])
    with _database(job.engine) as (engine, fixture):
        with Harness(fixture).driver() as driver:
            server = driver.server()
        figures = campaign.play(engine if campaign.needs_server else fixture, size, seed)
    return {
        "server": " ".join(server),
        "machine": f"{os.cpu_count()} {platform.machine()} cores, Python {platform.python_version()}",
        "size": size,
        "seed": seed,
        "cpuSeconds": round(sum(os.times()[:4]) - cpu_before),
        "seconds": round(time.monotonic() - began),
        "figures": dict(sorted(figures.items())),
    }


@contextmanager
def _database(name: str) -> Iterator[tuple[engines.Engine | None, Fixture[Any]]]:
    with ExitStack() as stack:
        if name == "sqlite":
            folder = scratch_directory("record")
            stack.callback(shutil.rmtree, folder)
            yield None, stack.enter_context(closing(SQLiteFixture(folder / "record.db")))
        else:
            kind = engines.ENGINES[name]
            engine = stack.enter_context(kind.on(stack.enter_context(kind.server_kind())))
            yield engine, engine.fixture


def _run_apart(job: Job, size: int, seed: int) -> Result:
    """Run a job in a pool of its own, since a process that dies breaks its whole pool."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(run_one, job, size, seed).result()


def longest_first(jobs: list[Job], earlier: Mapping[str, Result]) -> list[Job]:
    """By their earlier results. One that has none may be the longest of all."""

    def seconds(job: Job) -> float:
        if not (result := earlier.get(" ".join(job))):
            return math.inf
        return float(max(result.get("seconds", 0), result["cpuSeconds"]) * size_of(*job) / result["size"])

    return sorted(jobs, key=seconds, reverse=True)


def _git(*words: str) -> str:
    return subprocess.run(["git", *words], cwd=ROOT, check=True, capture_output=True, text=True).stdout.strip()


def code_changed_since(commit: str) -> list[str]:
    """Return the files of `CODE` that are not as that commit has them, new ones included."""
    changed = _git("diff", "--name-only", commit, "--", *CODE)
    return [*changed.splitlines(), *_git("ls-files", "--others", "--exclude-standard", "--", *CODE).splitlines()]


class _Counts(dict[str, str]):
    def __missing__(self, name: str) -> str:
        return "0"


def described(campaign: str, result: Result) -> str:
    figures = result["figures"]
    words = CAMPAIGNS[campaign].words
    words += ", {partial} partly applied" * bool(figures.get("partial"))
    return words.format_map(_Counts({name: f"{count:,}" for name, count in figures.items()}))


def page_with(results: Mapping[str, Result], page: str) -> str:
    lines = ["| Campaign | Engine | Run, with no promise broken | CPU seconds | Commit |", "|---|---|---|---|---|"]
    for name, campaign in CAMPAIGNS.items():
        for place, result in enumerate(filter(None, (results.get(f"{name} {engine}") for engine in ENGINES))):
            cells = ("" if place else campaign.title, result["server"], described(name, result), result["cpuSeconds"])
            lines.append(f"| {' | '.join(map(str, cells))} | {result.get('commit', '')[:7]} |")
    machines = " and ".join(sorted({result["machine"] for result in results.values()}))
    text = "\n".join([*lines, "", f"Run on {machines}."]) if results else "Nothing is recorded."
    return f"{page[: page.index(BEGIN)]}{BEGIN}\n{text}\n\n{page[page.index(END) :]}"


def _save(name: str, result: Result | None) -> None:
    results = json.loads(FIGURES.read_text()) | {name: result}
    results = {name: results[name] for name in sorted(results) if results[name]}
    FIGURES.write_text(json.dumps(results, indent=2) + "\n")
    PAGE.write_text(page_with(results, PAGE.read_text()))


def _results(jobs: list[Job], share: float, seed: int, processes: int) -> Iterator[tuple[Job, Result | None]]:
    """Start the jobs in their order. Print and yield each result as it comes, with None for a failure."""
    threads = ThreadPoolExecutor(processes)
    try:
        sizes = {job: max(CAMPAIGNS[job.campaign].least, round(size_of(*job) * share)) for job in jobs}
        running = {threads.submit(_run_apart, job, size, seed): job for job, size in sizes.items()}
        for future in as_completed(running):
            job = running[future]
            if error := future.exception():
                print(f"{job} FAILED\n", *traceback.format_exception(error), sep="", flush=True)
                yield job, None
            else:
                result = future.result()
                print(f"{job}: {described(job.campaign, result)}; {result['cpuSeconds']} CPU s", flush=True)
                yield job, result
    finally:
        threads.shutdown(cancel_futures=True)


def main(arguments: list[str]) -> int | str:
    parser = argparse.ArgumentParser("python -m tools.record", description=__doc__.splitlines()[0])
    parser.add_argument("--engine", action="append", choices=ENGINES)
    parser.add_argument("--campaign", action="append", choices=CAMPAIGNS)
    parser.add_argument("--seed", type=int, default=random.randrange(2**32))
    parser.add_argument("--share", type=float, default=1, help="run this share of each size; below 1, save nothing")
    # One more than the cores, since a campaign also waits: for a server to start, or for a timeout.
    parser.add_argument("--processes", type=int, default=(os.cpu_count() or 1) + 1, help="how many run at once")
    options = parser.parse_args(arguments)
    jobs = [Job(c, e) for c in options.campaign or CAMPAIGNS for e in options.engine or ENGINES if size_of(c, e)]
    if not jobs:
        return "Those campaigns do not run on those engines."
    try:
        commit = _git("rev-parse", "HEAD") if options.share >= 1 else None
    except (OSError, subprocess.CalledProcessError):
        return "A result names its commit, so this needs git and a checkout. --share 0.9 runs without saving."
    if commit and (changed := code_changed_since(commit)):
        return f"A result names its commit, so commit these first: {', '.join(changed)}. --share 0.9 saves nothing."
    print(f"Seed {options.seed}", flush=True)
    jobs = longest_first(jobs, json.loads(FIGURES.read_text()))
    failed = []
    for job, result in _results(jobs, options.share, options.seed, max(1, options.processes)):
        if commit and (changed := code_changed_since(commit)):
            failed.append(f"{job} (not saved, since {changed[0]} changed meanwhile)")
            continue
        if not result:
            failed.append(str(job))
        if commit:
            _save(" ".join(job), result and {"commit": commit, **result})
    return f"Failed with --seed {options.seed}: {', '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
