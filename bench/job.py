"""Applies a release as the Job's process does, with a folder in place of the pod's mounts."""

import json
import sys
import tempfile
import time
from pathlib import Path

from bench.databases import Database
from bench.stopwatch import Sample, timed
from seedset.api.job_protocol import JobRequest, secret_path
from seedset.api.names import KeyRef
from seedset.api.spec import SeedSetSpec

_URL = KeyRef(name="database", key="uri")


def job(database: Database, folder: Path) -> Sample:
    with tempfile.TemporaryDirectory() as inputs:
        secret = Path(inputs, secret_path(_URL))
        secret.parent.mkdir(parents=True)
        secret.write_text(database.url)
        arguments = f"--inputs={inputs}", f"--termination-log={inputs}/message"
        return timed(sys.executable, "-m", "seedset.job", *arguments, environment=_request(folder).to_environment())


def _request(folder: Path) -> JobRequest:
    spec = json.loads((folder / "seed.yaml").read_text())["spec"]
    spec["target"] = {"urlFrom": {"secretKeyRef": _URL.model_dump()}}
    for source in (source for table in spec["tables"] for source in table["rowsFrom"]):
        source["file"] = str(folder / source["file"])
    return JobRequest(
        spec=SeedSetSpec.model_validate(spec),
        ledger_name="default/bench",
        actor="bench",
        resolutions={},
        approved_plans=[],
        config_maps={},
        uid="bench",
        counter=time.time_ns(),  # Each run is later than the one before, or the fence would refuse it.
        issued=time.time(),
        claim=False,
    )
