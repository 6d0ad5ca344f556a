"""What every job has, and how the workflow's script runs one."""

import sys
import time
import traceback
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Protocol

from threadpoolctl import threadpool_limits

from endotrace.errors import InputError


class Job(Protocol):
    @property
    def inputs(self) -> list[Path]: ...

    def run(self, *outputs: Path) -> None: ...


def run_logged(job: Job, outputs: list[str], log: str) -> None:
    """Run on one thread with all output in `log`; a failure's cause also reaches the terminal."""
    began = time.process_time()
    with (
        Path(log).open("w", encoding="utf-8") as file,
        redirect_stdout(file),
        redirect_stderr(file),
    ):
        print(type(job).__name__, *(f"reads {path}" for path in job.inputs), sep="\n")
        try:
            with threadpool_limits(1):
                job.run(*map(Path, outputs))
        except InputError as error:
            print(error)
            sys.exit(f"Error: {error}")
        except Exception as error:
            traceback.print_exc()
            sys.exit(f"Error: {type(error).__name__}: {error} (details in {log})")
        print(*(f"wrote {path}" for path in outputs), sep="\n")
        print(f"took {time.process_time() - began:.1f} CPU seconds")
