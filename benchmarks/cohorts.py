"""The data that benchmarks run on."""

import os
from pathlib import Path

from endotrace.data.working import WorkingCase
from endotrace.io.loading import load_sequence, load_tracing
from endotrace.io.sheet import read_sheet
from endotrace.methods.training import prepare
from endotrace.settings.method import Settings
from endotrace.settings.simulation import SimulationSettings
from endotrace.simulation.cohort import write_cohort


def real_sheet(cohort: str) -> Path | None:
    """The sheet of a cohort under ENDOTRACE_DATA, if that is set."""
    folder = os.environ.get("ENDOTRACE_DATA")
    return Path(folder, cohort, "samples.csv") if folder else None


def simulated_sheet(folder: Path) -> Path:
    """The built-in cohort's first ten subjects, to train on."""
    return write_cohort(folder, SimulationSettings(subjects=10))


def training_cases(sheet: Path, settings: Settings) -> list[WorkingCase]:
    sequences = [(row, load_sequence(row)) for row in read_sheet(sheet).training_rows]
    pairs = [(sequence, load_tracing(row, sequence)) for row, sequence in sequences]
    return prepare([lambda pair=pair: pair for pair in pairs], settings.grid)[1]
