"""`plan` and `apply`: one run of the engine, which differ only in whether it may write."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import click

from seedset.cli.options import (
    command,
    db_option,
    manifest_options,
    output_option,
    reset_option,
    schema_option,
    stack,
    tenant_option,
)

_run_options = stack(
    manifest_options,
    db_option(),
    schema_option,
    tenant_option,
    click.option(
        "--take",
        multiple=True,
        metavar="[TABLE=|ID=]SIDE",
        shell_complete=lambda _, __, typed: [side for side in ("seed", "local") if side.startswith(typed)],
        help="Settle conflicts for seed or local, for this run: all, a table's, or one. May be repeated.",
    ),
    click.option(
        "--approve", multiple=True, metavar="PLAN_ID", help="Let the plan with this id go ahead. May be repeated."
    ),
    reset_option,
    output_option("json", "markdown"),
    click.option("-v", "--verbose", is_flag=True, help="List every change, not just the first 200."),
)


@command("""
    seedset plan -f seed.yaml --db postgres://app@localhost/shop
    kustomize build overlays/prod | seedset plan -f - -o markdown
""")
@_run_options
def plan(**options: Any) -> int:
    """Show what an apply would do.

    Nothing is written. Exits with 0 if the database is in step, 2 if there is something to write, and 3 if a conflict
    or an approval would stop the apply.
    """
    return _merge(write=False, **options)


@command("""
    seedset apply -f seed.yaml --db app.db
    seedset apply -f seed.yaml --db app.db --take roles=seed --take 3fa81c0de912=local
    seedset apply -f seed.yaml --db app.db --tenant acme
""")
@_run_options
def apply(**options: Any) -> int:
    """Merge the seed into the database, in one transaction.

    Exits with 0 if the database is now in step, and 3, with nothing written, if a conflict or an approval waits. With
    tenants, each has a transaction of its own, and the worst outcome gives the exit code.
    """
    return _merge(write=True, **options)


def _merge(
    *,
    write: bool,
    files: Sequence[str],
    name: str | None,
    namespace: str,
    db: str | None,
    schema: str | None,
    tenants: Sequence[str],
    take: Sequence[str],
    approve: Sequence[str],
    reset: Sequence[str],
    output: str,
    verbose: bool,
) -> int:
    from seedset.cli.output.progress import progress_bar
    from seedset.cli.output.report import EXIT_CODES, print_report
    from seedset.engine.run import run
    from seedset.manifest import load

    sides = sides_of(take)
    manifest = load(*files, name=name, namespace=namespace)
    # Markdown is for publishing, as status is. Whoever reads the other forms holds the database's credentials.
    hide = output == "markdown" and manifest.resource.spec.report.values == "Hide"
    with progress_bar() as progress:
        request = manifest.request(
            db,
            take=sides,
            approve=approve,
            reset=reset,
            tenants=tenants,
            schema=schema,
            hide_values=hide,
            progress=progress,
        )
        report = run(replace(request, may_fork=True), write=write)
    if report.groups and output != "json":
        from seedset.cli.output.tenants import print_rollout

        print_rollout(report, output, title=manifest.ledger_name, verbose=verbose)
    else:
        print_report(report, output, title=manifest.ledger_name, verbose=verbose)
    return EXIT_CODES[report.outcome]


def sides_of(take: Sequence[str]) -> dict[str, str]:
    """Return the side that `--take` gives for each table or id, with `*` for the rest."""
    sides: dict[str, str] = {}
    for choice in take:
        subject, side = choice.rsplit("=", 1) if "=" in choice else ("*", choice)
        if sides.setdefault(subject.strip(), side.strip().lower()) != side.strip().lower():
            raise click.BadParameter(f"{choice} contradicts an earlier one", param_hint="--take")
    return sides
