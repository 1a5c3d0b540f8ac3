"""Each gate is shown a planted fault, in a copy of the project, and must fail naming it."""

import os
import shutil
import subprocess
import sys

import pytest

from tools.programs import DEV, ROOT

WORKFLOW = "on: push\njobs:\n  a:\n    needs: [planted]\n    runs-on: ubuntu-24.04\n    steps:\n      - run: make\n"


@pytest.fixture
def project(tmp_path):
    copy = shutil.copytree(ROOT, tmp_path / "project", ignore=shutil.ignore_patterns(".*", "__pycache__", "dist"))
    shutil.copytree(ROOT / ".github", copy / ".github")
    for pin in ("pyproject.toml", "requirements-dev.lock"):  # Or a nested make could install the copy in our venv.
        os.utime(copy / pin, (0, 0))
    (copy / ".dev").mkdir()
    for shared in ("cache", "locks", "programs"):
        (DEV / shared).mkdir(exist_ok=True)
        (copy / ".dev" / shared).symlink_to(DEV / shared)
    return copy


def make(project, *arguments):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "COVERAGE_"))}
    command = ["make", "--old-file=venv", f"VENV={sys.prefix}", *arguments]
    done = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)
    return done.returncode, " ".join((done.stdout + done.stderr).split())


def plant(project, name, text):
    (project / name).parent.mkdir(exist_ok=True)
    with (project / name).open("a") as file:
        file.write(text)


@pytest.mark.parametrize(
    ("gate", "file", "fault", "named"),
    [
        ("formatting", "controller/seedset/planted.py", "x=1\n", "planted.py"),
        ("lint", "e2e/planted.py", "import os\n", "planted.py"),
        ("dependencies", "controller/seedset/planted.py", "import hypothesis\n", "'hypothesis' imported"),
        ("generated", "docs/reference/command.md", "Planted.\n", "docs/reference/command.md"),
        ("generated", "docs/reference/resource.md", "Planted.\n", "docs/reference/resource.md"),
        ("links", "docs/contributing.md", "\n[a](planted.md)\n", "planted.md: no such file"),
        ("workflows", ".github/workflows/planted.yml", WORKFLOW, 'job "planted" which does not exist'),
    ],
    ids=lambda value: value if "\n" not in value else "",
)
def test_gate_fails_on_a_planted_fault(project, gate, file, fault, named):
    plant(project, file, fault)
    code, said = make(project, gate)
    assert code != 0
    assert named in said


def test_types_are_strict_in_every_folder_that_they_cover(project):
    """Without the real code, which takes mypy a minute."""
    for file in project.glob("[!.]*/**/*.py"):
        file.write_text("")
    folders = ("controller/seedset", "tools", "bench", "e2e/harness", "tests/support")
    for folder in folders:
        plant(project, f"{folder}/planted.py", "def untyped(): ...\n")
    code, said = make(project, "types")
    assert code != 0
    assert [folder for folder in folders if f"{folder}/planted.py:1: error" not in said] == []


def test_each_rule_of_the_layers_can_fail(project):
    imports = {"rows": "seedset.merge", "operator": "seedset.rows", "job": "kubernetes", "merge": "os"}
    imports |= {"engine/load": "seedset.engine.run", "operator/kube": "seedset.operator.process", "cli": "kopf"}
    for package, imported in imports.items():
        plant(project, f"controller/seedset/{package}/planted.py", f"import {imported}\n")
    plant(project, "controller/seedset/unplaced.py", "")
    code, said = make(project, "layers")
    assert code != 0
    assert "0 kept" in said
    assert "seedset.unplaced" in said
    for package, imported in imports.items():
        assert f"seedset.{package.replace('/', '.')}.planted -> {imported}" in said
    assert "No cycles are allowed in seedset.engine" in said


def test_coverage_counts_subprocesses_and_holds_the_floor(project):
    shutil.rmtree(project / "tests")
    shutil.rmtree(project / "controller" / "seedset")
    (project / "tests").mkdir()
    plant(project, "seedset/__init__.py", "")
    plant(project, "seedset/half.py", "def uncalled():\n    return 1\n")
    run_it = (
        "import subprocess, sys\ndef test():\n    subprocess.run([sys.executable, '-m', 'seedset.half'], check=True)\n"
    )
    plant(project, "tests/test_it.py", run_it)
    plant(project, "tests/chart/test_chart.py", "def test():\n    pass\n")
    code, said = make(project, "coverage", "WORKERS=1", "COVERAGE_FLOOR=51")
    assert code != 0
    assert "total of 50.0 is less than fail-under=51" in said
