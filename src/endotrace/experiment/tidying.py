"""What a run does to the results folder before its first job, and after its last."""

import atexit
import os
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from endotrace.experiment.launcher import RUNNING
from endotrace.experiment.records import RECORDS, is_result, recorded_results, refuse_to_replace
from endotrace.experiment.results import Results
from endotrace.locking import locked


def claim(folder: Path, outputs: Iterable[Path | str]) -> None:
    """Keep other runs out until this process ends, and refuse to replace the user's files."""
    locks = ExitStack()
    atexit.register(locks.close)
    locks.enter_context(locked(folder / RECORDS / "lock", folder))
    locks.enter_context(locked(RUNNING / str(os.getpid()), folder))
    results = (path for path in map(Path, outputs) if is_result(path, folder))
    refuse_to_replace(results, recorded_results(folder))


def remove_stale(folder: Path, results: Results) -> None:
    """What other settings made and this run did not make again, lest it pass for current."""
    recorded = recorded_results(folder)
    current = [result for result in recorded if results.is_current(result.name)]
    kept = {path for result in current for path in result.own_files()}
    for result in (result for result in recorded if result not in current):
        result.remove(kept)
        kind, _, method = result.name.partition("-")
        if kind == "export":
            from endotrace.experiment.exporting import remove_export

            remove_export(folder / "segmentations" / method)
