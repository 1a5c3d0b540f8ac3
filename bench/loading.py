"""Times a way of loading the items, three times over: the first load, nothing changed, and 1% changed."""

import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from bench.databases import Database, Servers
from bench.figures import Figure, compared, grown
from bench.items import COLUMNS, Items
from bench.job import job
from bench.stopwatch import Sample, median, timed
from tools import programs

PHASES = {"first load": 1, "nothing changed": 1, "1% changed": 2}
"""The release that each loads."""
ROWS = 100_000
ROUNDS = 3

Loader = Callable[[Database, Path], Sample]


def seedset(database: Database, folder: Path, exit_code: int = 0) -> Sample:
    command = Path(sys.executable).with_name("seedset")
    return timed(command, "apply", "-f", folder / "seed.yaml", "--db", database.url, exit_code=exit_code)


def psql(database: Database, folder: Path) -> Sample:
    old, new = (", ".join(f"{table}.{name}" for name in COLUMNS[1:]) for table in ("items", "excluded"))
    statements = [
        "CREATE TEMPORARY TABLE incoming (LIKE items)",
        f"\\copy incoming FROM '{folder}/items.csv' CSV HEADER",
        "INSERT INTO items SELECT * FROM incoming ON CONFLICT (code)"
        f" DO UPDATE SET ({', '.join(COLUMNS[1:])}) = ({new}) WHERE ({old}) IS DISTINCT FROM ({new})",
    ]
    flags = ["--no-psqlrc", "--single-transaction", "--set=ON_ERROR_STOP=1", *(f"--command={s}" for s in statements)]
    return timed(programs.bin_dir("postgresql") / "psql", *flags, database.url)


def upsert(database: Database, folder: Path) -> Sample:
    return timed(sys.executable, "-P", Path(__file__).with_name("upsert.py"), database.url, folder / "items.csv")


@dataclass
class Bench:
    servers: Servers
    rounds: int
    share: float = 1
    _folders: dict[Items, dict[int, Path]] = field(default_factory=dict)

    def size(self, full: int) -> int:
        """`full`, unless this is a trial at a share of each size."""
        return max(1, round(full * self.share))

    def in_full_rounds(self) -> "Bench":
        """For the short runs of a slow group. One round of those would be mostly noise."""
        return replace(self, rounds=max(self.rounds, ROUNDS))

    def folder(self) -> Path:
        return Path(self.servers.enter_context(tempfile.TemporaryDirectory()))

    def releases(self, items: Items) -> dict[int, Path]:
        if items not in self._folders:
            folder = self.folder()
            self._folders[items] = {release: items.write(folder, release) for release in (1, 2)}
        return self._folders[items]

    def race(self, engine: str, *entrants: tuple[Loader, Items]) -> list[list[Sample]]:
        """For each entrant, a sample for each phase. They take turns, so that a slow minute hits all alike."""
        rounds = [[list(self._phases(engine, *entrant)) for entrant in entrants] for _ in range(self.rounds)]
        return [[median(phase) for phase in zip(*own, strict=True)] for own in zip(*rounds, strict=True)]

    def _phases(self, engine: str, loader: Loader, items: Items) -> Iterator[Sample]:
        with self.servers.database(engine) as database:
            items.create(database)
            for release in PHASES.values():
                yield loader(database, self.releases(items)[release])
                items.check(database, release)


def by_phase(
    work: str,
    ours: Sequence[Sample],
    against: str,
    theirs: Sequence[Sample],
    *most_ratios: float,
    most_mebibytes: int | None = None,
) -> Iterator[Figure]:
    """Takes one target for all phases, or one for each."""
    limits = most_ratios * len(PHASES) if len(most_ratios) == 1 else most_ratios
    for phase, sample, baseline, limit in zip(PHASES, ours, theirs, limits, strict=True):
        yield compared(f"{work}, {phase}", sample, against, baseline, limit, most_mebibytes)


def growth_by_phase(
    work: str, whole: Sequence[Sample], tenth: Sequence[Sample], start_up: Sequence[Sample]
) -> Iterator[Figure]:
    for phase, *samples in zip(PHASES, whole, tenth, start_up, strict=True):
        yield grown(f"{work}, {phase}", *(sample.seconds for sample in samples))


def postgres(bench: Bench) -> Iterator[Figure]:
    plain = Items(bench.size(ROWS))
    shapes = (plain, replace(plain, referring=True), replace(plain, syntax="yaml"))
    floor, csv, referring, yaml = bench.race("PostgreSQL", (psql, plain), *((seedset, items) for items in shapes))
    yield from by_phase("PostgreSQL", csv, "psql", floor, 2.5, 1.5, 2, most_mebibytes=200)
    yield from by_phase("With a reference", referring, "without", csv, 1.5)
    yield from by_phase("As YAML", yaml, "as CSV", csv, 3)


def _against_upsert(bench: Bench, engine: str) -> Iterator[Figure]:
    items = Items(bench.size(ROWS))
    floor, ours = bench.race(engine, (upsert, items), (seedset, items))
    return by_phase(engine, ours, "bulk upsert", floor, 5)


def sqlite(bench: Bench) -> Iterator[Figure]:
    return _against_upsert(bench, "SQLite")


def mysql(bench: Bench) -> Iterator[Figure]:
    return _against_upsert(bench, "MySQL")


def million(bench: Bench) -> Iterator[Figure]:
    count = bench.size(ROWS)
    [whole] = bench.race("PostgreSQL", (seedset, Items(10 * count)))
    short = replace(bench, rounds=max(bench.rounds, 7))  # With nothing changed, a tenth is less than start-up.
    tenth, start_up = short.race("PostgreSQL", (seedset, Items(count)), (seedset, Items(1)))
    for figure, sample in zip(growth_by_phase(f"{10 * count:,} rows", whole, tenth, start_up), whole, strict=True):
        yield replace(figure, mebibytes=sample.mebibytes, most_mebibytes=400)
    yield _with_an_edit(bench, Items(10 * count))
    [in_job] = bench.race("PostgreSQL", (job, Items(10 * count)))
    for phase, (seconds, mebibytes) in zip(PHASES, in_job, strict=True):
        work = f"{10 * count:,} rows in a Job's process, {phase}"
        yield Figure(work, seconds, mebibytes=mebibytes, most_mebibytes=400)


def _with_an_edit(bench: Bench, items: Items) -> Figure:
    """One edit keeps the table's digest from answering, so all its rows are read."""
    first, second = bench.releases(items).values()
    with bench.servers.database("PostgreSQL") as database:
        items.create(database)
        seedset(database, first)
        database.run("UPDATE items SET quantity = quantity + 1 WHERE code = 'item-0000000'")
        sample = seedset(database, second)
        database.run("UPDATE items SET quantity = quantity - 1 WHERE code = 'item-0000000'")
        items.check(database, 2)
    work = f"{items.count:,} rows, 1% changed and an edit kept"
    return Figure(work, sample.seconds, mebibytes=sample.mebibytes, most_mebibytes=400)
