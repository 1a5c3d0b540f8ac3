"""A progress bar on standard error, if that is a terminal and the work has gone on long enough to need one."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from seedset.api.lines import printable

PATIENCE = 0.5
"""Seconds before the bar appears. A quick run never pays for importing rich."""

# A rollout's processes must not start with a lock that the painter held, of an import or of the terminal.
_drawing = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_drawing.acquire, after_in_parent=_drawing.release, after_in_child=_drawing.release)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    state = ("Starting", 0, 0)
    finished = threading.Event()

    def tell(step: str, done: int, total: int) -> None:
        nonlocal state
        state = (step, done, total)

    def draw() -> None:
        if finished.wait(PATIENCE):
            return
        with _drawing:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

            name = TextColumn("{task.description}", markup=False)
            columns, console = (name, BarColumn(), TaskProgressColumn(), TimeElapsedColumn()), Console(stderr=True)
            bar = Progress(*columns, console=console, transient=True, auto_refresh=False, redirect_stdout=False)
            bar.start()
            bar.add_task("", total=None)
            # Set directly: `update` cannot take a total away again, and stops the clock when one step is done.
            [task] = bar.tasks
        try:
            while not finished.wait(0.1):
                step, done, total = state
                with _drawing:
                    task.description, task.completed, task.total = printable(step), done, total or None
                    bar.refresh()
        finally:
            bar.stop()

    if not sys.stderr.isatty():
        yield tell
        return
    painter = threading.Thread(target=draw, daemon=True)
    painter.start()
    try:
        yield tell
    finally:
        finished.set()
        painter.join()
