"""Spreads a rollout's work over forked processes, since threads of one process take turns at Python's own work.

The parent only collects results. A child ends at once if the parent is gone, which rolls back its open transactions.
"""

import os
import signal
import sys
import threading
import traceback
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, NamedTuple, NoReturn, TypeVar

from seedset.api.errors import Reason, SeedSetError

T = TypeVar("T")

_REPORT_SECONDS = 0.05
_STOPPED = 1 << 24


class _Ending(NamedTuple):
    """A child's last message."""

    error: Exception | None


class SharedCounter:
    """Hands out 0, 1, 2 and so on, each to one thread of any process. It is the offset of a file that they share."""

    def __init__(self) -> None:
        self._file = os.open(__file__, os.O_RDONLY)  # Any regular file will do: it is never read.

    def take(self) -> int:
        """Return the next number. Moving an offset is atomic, so nobody waits for a lock."""
        return os.lseek(self._file, 1, os.SEEK_CUR) - 1

    def stop(self) -> None:
        """Make every later number larger than any list is long."""
        os.lseek(self._file, _STOPPED, os.SEEK_CUR)

    def close(self) -> None:
        """Close the file."""
        os.close(self._file)


def usable_cores() -> int:
    """Return how many processes are worth starting. Except on Linux, system libraries may not survive a fork."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1


def results_of(works: Sequence[Callable[[Callable[[T], None]], None]]) -> Generator[T]:
    """Call each work in a process of its own, and yield what they pass to their argument.

    When all have ended, the first error of any is raised. Closing the iterator kills them. No connection to a database
    may be open, since the children would share it.
    """
    children: dict[Any, int] = {}
    errors: list[Exception] = []
    with ExitStack() as stack:
        for work in works:
            ours, theirs = Pipe()
            with closing(theirs):
                if not (process := os.fork()):
                    _serve(work, theirs, [*children, ours])
            children[stack.enter_context(closing(ours))] = process
            stack.callback(_end, process)
        while children:
            for pipe in wait(list(children)):
                message = _received(pipe)
                if isinstance(message, _Ending):
                    errors += filter(None, message)
                    del children[pipe]
                else:
                    yield from message
    if errors:
        raise errors[0]


def _received(pipe: Any) -> Any:
    try:
        return pipe.recv()
    except (EOFError, OSError):
        cause = "A process of the rollout was killed, perhaps for want of memory. Each tenant is applied or untouched"
        raise SeedSetError(Reason.JOB_FAILED, cause) from None


def _end(process: int) -> None:
    os.kill(process, signal.SIGKILL)
    os.waitpid(process, 0)


def _serve(
    work: Callable[[Callable[[T], None]], None], parent: Connection, inherited: Sequence[Connection]
) -> NoReturn:
    """Do the work in a thread, and meanwhile send its results. Never return to the parent's code."""
    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # A terminal sends it to all, and the parent sees to it.
        for pipe in inherited:
            pipe.close()
        results, endings = deque[T](), list[_Ending]()
        worker = threading.Thread(target=lambda: endings.append(_ending_of(work, results.append)))
        worker.start()
        while not parent.poll():  # The parent sends nothing, so that is its end closing.
            worker.join(_REPORT_SECONDS)
            has_ended = not worker.is_alive()
            parent.send([results.popleft() for _ in range(len(results))])
            if has_ended:
                parent.send(endings[0])
                break
    finally:
        os._exit(0)


def _ending_of(work: Callable[[Callable[[T], None]], None], add_result: Callable[[T], None]) -> _Ending:
    try:
        work(add_result)
    except SeedSetError as error:
        return _Ending(error)
    except Exception as error:
        # The place and the type only: an exception's text may hold a value or a password.
        place = "".join(traceback.format_tb(error.__traceback__))
        return _Ending(RuntimeError(f"{type(error).__name__} in a process of the rollout, at:\n{place}"))
    return _Ending(None)
