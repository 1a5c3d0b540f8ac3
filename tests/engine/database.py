"""A real database under test, reached as its admin through SQL and as SeedSet's user through `run`."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

from seedset.api.names import KeyRef
from seedset.api.report import Outcome, Report
from seedset.api.run import Decisions, Fence, Request
from seedset.api.spec import SeedSetSpec, Take
from seedset.conformance.fixture import Dump
from seedset.conformance.relational import RelationalFixture
from seedset.driver_api import Connection
from seedset.drivers import registry
from seedset.engine import stages
from seedset.engine.run import run
from seedset.operations.history import history

Table = dict[str, Any]


def table(name: str, *rows: str, key: str = "code", **settings: object) -> Table:
    """One of `spec.tables`. Each row is the inside of a YAML flow map, and `key` is names with spaces between."""
    text = "".join(f"- {{{row}}}\n" for row in rows)
    return {"name": name, "key": key.split(), "rows": text or "[]", **settings}


def roles(*rows: str, **settings: Any) -> Table:
    return table("roles", *rows, **settings)


def lines(report: Report) -> set[str]:
    """The changes as `update roles[editor].name`."""
    return {f"{c.action} {c.table}[{', '.join(c.key)}]{f'.{c.column}' if c.column else ''}" for c in report.changes}


def conflicts(report: Report) -> set[str]:
    return {f"{c.kind} {c.table}[{', '.join(c.key)}]{f'.{c.column}' if c.column else ''}" for c in report.conflicts}


def merges(request, write=False):
    """How many merges a run makes. Its report must be the same with the filter off."""
    with patch.object(stages, "load_inputs", wraps=stages.load_inputs) as load:
        report = run(request, write=write)
    if not write:
        assert report == run(replace(request, use_digests=False), write=False)
    return load.call_count


def runs(db, **options):
    return history(Connection.parse(db.url), **options)


def numbers(db, **options):
    return [run.run for run in runs(db, **options)]


@dataclass
class Secrets:
    """By key, whatever the Secret's name."""

    texts: Mapping[str, str]
    folder: Path = Path()

    def secret(self, ref: KeyRef) -> bytes:
        return self.texts[ref.key].encode()

    config_map = secret


class Database:
    def __init__(self, fixture: RelationalFixture) -> None:
        self.fixture = fixture
        self.url = fixture.url
        """Where SeedSet connects. A test may point it at another account or a pooler."""
        self.is_postgres = fixture.url.startswith("postgres")

    def sql(self, script: str) -> None:
        """`id ID` stands for a primary key that the engine fills."""
        if self.is_postgres:
            self.fixture.client.execute(script.replace("id ID", "id serial PRIMARY KEY"))
        else:
            self.fixture.client.executescript(script.replace("id ID", "id INTEGER PRIMARY KEY AUTOINCREMENT"))

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        with closing(self.fixture.client.execute(query)) as cursor:
            return sorted(cursor.fetchall(), key=repr)

    def pairs(self, query: str) -> dict[Any, Any]:
        return dict(self.rows(query))

    def value(self, query: str) -> Any:
        [(value,)] = self.rows(query)
        return value

    def dump(self) -> Dump:
        return self.fixture.dump()

    def ledger(self) -> str:
        return repr({name: records for name, records in self.dump().items() if "_seedset_" in name})

    def request(
        self,
        *tables: Table,
        take: str | Decisions | None = None,
        name: str = "shop/access",
        secrets: Mapping[str, str] | None = None,
        fence: Fence | None = None,
        hide: bool = False,
        digests: bool = True,
        **spec: object,
    ) -> Request:
        parsed = SeedSetSpec.model_validate({"target": {"url": "replaced.db"}, "tables": tables, **spec})
        decisions = Decisions(for_all=Take(take)) if isinstance(take, str) else take or Decisions()
        resources = Secrets(secrets or {})
        return Request(parsed, name, resources, self.url, decisions, "tester", hide, fence, use_digests=digests)

    def plan(self, *tables: Table, **options: Any) -> Report:
        return run(self.request(*tables, **options), write=False)

    def run(self, *tables: Table, **options: Any) -> Report:
        """An apply with no checks around it."""
        return run(self.request(*tables, **options), write=True)

    def run_around_commits(
        self, around: Callable[[], AbstractContextManager], *tables: Table, **options: Any
    ) -> Report:
        """As `run`, with each of the driver's commits inside `around()`."""

        @contextmanager
        def connect(connection):
            with registry.connect(connection) as driver:

                def wrapped(planned, commit=driver.commit):
                    with around():
                        commit(planned)

                with patch.object(driver, "commit", wrapped):
                    yield driver

        return run(self.request(*tables, **options), write=True, connect=connect)

    def apply(self, *tables: Table, expect: str = "Applied", **options: Any) -> Report:
        """`expect` is an outcome, or the reason of a failure. Each call also checks what holds for every apply:

        the plan wrote nothing and foretold it, only `Applied` changed anything, and applying again changes nothing.
        """
        request, before = self.request(*tables, **options), self.dump()
        plan = run(request, write=False)
        assert self.dump() == before, "the plan wrote"
        report = run(request, write=True)
        assert (report.error.reason if report.error else report.outcome) == expect, report
        if expect != "WriteRejected":  # Some writes must be tried before the database says no.
            assert plan.outcome == (Outcome.PENDING if expect == "Applied" else report.outcome), plan
            assert (plan.plan_id, lines(plan), plan.conflicts) == (report.plan_id, lines(report), report.conflicts)
        after = self.dump()
        assert (after != before) == (expect == "Applied"), f"{expect}, and the database says otherwise"
        if expect == "Applied":
            again = run(replace(request, use_digests=False), write=True)
            assert again.outcome == Outcome.IN_SYNC, again
            assert run(request, write=True) == again, "the digest filter changed the report"
            assert self.dump() == after, "the second apply wrote"
            assert self.fixture.damage() == []
        return report

    def refusal(self, reason: str, *tables: Table, **options: Any) -> str:
        """The message of an apply that must fail for this reason."""
        report = self.apply(*tables, expect=reason, **options)
        assert report.error
        return report.error.message
