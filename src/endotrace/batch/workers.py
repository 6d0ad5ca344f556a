"""Worker processes that outlive neither their parent nor one another's crashes."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# A forked worker starts with the libraries imported and the model loaded.
_CONTEXT = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def each_result(
    function: Callable[[Item], Result], items: Sequence[Item], jobs: int
) -> Iterator[tuple[Item, Result | None]]:
    """Each item with its result, as they finish; None where the item killed its worker."""
    if min(jobs, len(items)) <= 1:
        yield from ((item, function(item)) for item in items)
        return
    waiting = deque(items)
    while waiting:
        suspects = []
        for item, result in _until_a_crash(function, waiting, min(jobs, len(waiting))):
            if result is None:
                suspects.append(item)
            else:
                yield item, result
        # A crash takes the whole pool down, so whatever was running is tried again alone.
        for item in suspects:
            yield from _until_a_crash(function, deque([item]), 1)


def _until_a_crash(
    function: Callable[[Item], Result], waiting: deque[Item], jobs: int
) -> Iterator[tuple[Item, Result | None]]:
    running: dict[Future[Result], Item] = {}
    with ProcessPoolExecutor(jobs, _CONTEXT, _start_worker) as pool:
        while True:
            with suppress(BrokenProcessPool):
                while waiting and len(running) < jobs:
                    future = pool.submit(function, waiting[0])
                    running[future] = waiting.popleft()
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                crashed = isinstance(future.exception(), BrokenProcessPool)
                yield running.pop(future), None if crashed else future.result()


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=exit_with_parent, daemon=True).start()


def exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
