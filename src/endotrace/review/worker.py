"""One process at low priority for the slow work, so that the page stays quick."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, TypeVar, cast

from endotrace.batch.failures import explain
from endotrace.batch.workers import exit_with_parent
from endotrace.errors import InputError

T = TypeVar("T")

# The server has threads, so it cannot be forked.
_CONTEXT = multiprocessing.get_context("spawn")
_NICENESS = 10


class Worker:
    """It starts with its first job, and again after it has died."""

    def __init__(self) -> None:
        self._process: multiprocessing.process.BaseProcess | None = None
        self._closed = False

    def run(
        self, job: Callable[..., T], *arguments: object, hear: Callable[[str], None] | None = None
    ) -> T:
        """With `hear`, the job's last argument is a function that reaches it.

        Any failure is an InputError.
        """
        # A job that the process died in is tried once more, unless it is a long one that reports.
        for _ in range(1 if hear else 2):
            if self._closed:
                break
            try:
                self._started().send((job, arguments, hear is not None))
                while (answer := self._pipe.recv())[0] == "news" and hear:
                    hear(answer[1])
            except (EOFError, OSError):
                self.interrupt()
                continue
            if answer[0] == "error":
                raise InputError(answer[1])
            return cast(T, answer[1])
        raise InputError("the worker process died, perhaps for lack of memory")

    def interrupt(self) -> None:
        if process := self._process:
            process.kill()
            process.join()

    def close(self) -> None:
        self._closed = True
        self.interrupt()

    def _started(self) -> Connection:
        if not (self._process and self._process.is_alive()):
            self._pipe, theirs = _CONTEXT.Pipe()
            process = _CONTEXT.Process(target=_serve, args=(theirs,), daemon=True)
            process.start()
            theirs.close()
            self._process = process
        return self._pipe


def _serve(pipe: Connection) -> None:
    # Ctrl-C is the server's to hear: it still needs this process to write what is pending.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()
    if sys.platform != "win32":
        os.nice(_NICENESS)
    while True:
        try:
            job, arguments, tells = pipe.recv()
        except EOFError:
            return
        answer: tuple[str, Any]
        try:
            tell = [lambda news: pipe.send(("news", news))] * tells
            answer = "result", job(*arguments, *tell)
        except Exception as error:
            answer = "error", explain(error)
        pipe.send(answer)
