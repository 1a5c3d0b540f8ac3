"""Runs the benchmarks of the merge, writes their figures to docs/performance.md, and fails on a missed target.

Each group is saved as it ends, so the page can be made in parts. A group that fails loses its earlier figures.
"""

import argparse
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from typing import NamedTuple

from bench import loading, page
from bench.databases import Servers
from bench.figures import Figure, verdict
from bench.growth import growth
from bench.impact import impact, ledger, trips
from bench.loading import ROUNDS, Bench
from bench.locks import chains, locks, unindexed
from bench.pull import pull
from bench.rivals import rivals
from bench.sensitive import sensitive
from bench.tenants import columns, schemas, sign_up


class Group(NamedTuple):
    measure: Callable[[Bench], Iterator[Figure]]
    rounds: int = ROUNDS


GROUPS = {
    "postgres": Group(loading.postgres, rounds=5),
    "sqlite": Group(loading.sqlite),
    "mysql": Group(loading.mysql, rounds=1),
    "rivals": Group(rivals, rounds=1),
    "million": Group(loading.million, rounds=1),
    "growth": Group(growth),
    "pull": Group(pull),
    "sensitive": Group(sensitive, rounds=1),
    "columns": Group(columns),
    "schemas": Group(schemas, rounds=5),
    "sign_up": Group(sign_up, rounds=20),
    "impact": Group(impact, rounds=1),
    "chains": Group(chains, rounds=1),
    "unindexed": Group(unindexed, rounds=1),
    "locks": Group(locks, rounds=1),
    "trips": Group(trips, rounds=1),
    "ledger": Group(ledger, rounds=1),
}


def main(arguments: list[str]) -> int | str:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"{', '.join(GROUPS)}; all by default")
    parser.add_argument("--rounds", type=int, help="each figure is the median of this many; each group has a default")
    parser.add_argument("--share", type=float, default=1, help="run this share of each size; below 1, save nothing")
    options = parser.parse_args(arguments)
    if unknown := set(options.groups) - GROUPS.keys():
        parser.error(f"no such group: {', '.join(unknown)}")
    if not 0 < options.share <= 1 or (options.rounds is not None and options.rounds < 1):
        parser.error("--rounds is at least 1, and --share above 0 and at most 1")
    figures: list[Figure] = []
    failed = []
    for name in options.groups or GROUPS:
        rounds, began, result = options.rounds or GROUPS[name].rounds, time.monotonic(), None
        try:
            with Servers() as servers:
                own = list(GROUPS[name].measure(Bench(servers, rounds, options.share)))
        except Exception:
            traceback.print_exc()
            failed.append(name)
        else:
            print(f"{name}, in {time.monotonic() - began:.0f} s\n\n{page.table(own)}\n", flush=True)
            figures += own
            result = page.result_of(own, rounds, sorted(servers.versions))
        if options.share == 1:
            page.save(name, result)
    return verdict(figures, failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
