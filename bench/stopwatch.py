"""The wall time and peak memory of one command.

Linux counts a parent's memory in its child's peak, so the command is started by this small module, in a process of
its own, and not by the benchmark. If the command forks, its processes are sampled and added up, with shared pages
counted once.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_SAMPLE_SECONDS = 0.5


class Sample(NamedTuple):
    seconds: float
    mebibytes: float


def timed(*command: object, exit_code: int = 0, environment: Mapping[str, str] | None = None) -> Sample:
    with tempfile.NamedTemporaryFile("r") as figures:
        words = [sys.executable, "-I", __file__, figures.name, *map(str, command)]
        done = subprocess.run(words, capture_output=True, text=True, env={**os.environ, **(environment or {})})
        if done.returncode != exit_code:
            raise RuntimeError(f"{command[0]} exited with {done.returncode}:\n{(done.stdout + done.stderr)[-2000:]}")
        return Sample(*map(float, figures.read().split()))


def median(samples: Iterable[Sample]) -> Sample:
    """The median time, and the highest peak."""
    seconds, mebibytes = zip(*samples, strict=True)
    return Sample(statistics.median(seconds), max(mebibytes))


def _sample_family(parent: int, kibibytes: list[int]) -> None:
    while True:
        time.sleep(_SAMPLE_SECONDS)
        with suppress(OSError, IndexError):  # A process has just ended.
            if children := Path(f"/proc/{parent}/task/{parent}/children").read_text().split():
                totals = (Path(f"/proc/{process}/smaps_rollup").read_text() for process in (parent, *children))
                kibibytes.append(sum(int(text.split("Pss:")[1].split()[0]) for text in totals))


if __name__ == "__main__":
    started = time.perf_counter()
    command, sums = os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), [0]
    threading.Thread(target=_sample_family, args=(command, sums), daemon=True).start()
    _, status, usage = os.wait4(command, 0)
    Path(sys.argv[1]).write_text(f"{time.perf_counter() - started} {max(usage.ru_maxrss, *sums) / 1024}")
    sys.exit(os.waitstatus_to_exitcode(status))
