"""The rows of a run, real or simulated, and the jobs that bring them into the work folder."""

import re
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from endotrace.data.fingerprint import fingerprint
from endotrace.data.row import Row
from endotrace.data.sheet import read_sheet
from endotrace.data.views import normal_view
from endotrace.experiment.jobs.ingest import Ingest
from endotrace.experiment.jobs.simulate import Simulate
from endotrace.experiment.keys import key_of
from endotrace.settings.run import RunConfig
from endotrace.simulation.cohort import subject_ids


@dataclass(frozen=True)
class Cohort:
    sheet: Path
    rows: tuple[Row, ...]
    simulate: dict[str, Simulate]
    ingest: dict[str, Ingest]
    names: dict[str, str]
    """Each row's keyed name, by id."""


def cohort_of(config: RunConfig) -> Cohort:
    simulate = {}
    if config.samples:
        sheet, view = config.samples, normal_view(config.view)
        rows = tuple(replace(row, view=row.view or view) for row in read_sheet(sheet).rows)
        jobs = [Ingest(row) for row in rows]
        # Neither the split nor the carried columns change what is read.
        states = [
            [asdict(replace(r, split="", extra={}, line=0)), fingerprint(r.files)] for r in rows
        ]
    else:
        key = key_of([Simulate.__module__], config.simulation.model_dump())
        simulate[key] = Simulate(config.simulation)
        sheet = config.work_folder / "cohorts" / key / "samples.csv"
        rows = tuple(_foreseen_row(name, sheet) for name in subject_ids(config.simulation))
        jobs = [Ingest(row, sheet) for row in rows]
        states = [[row.id, key] for row in rows]
    names = {
        row.id: f"{slug(row.id)}-{key_of([Ingest.__module__], state)}"
        for row, state in zip(rows, states, strict=True)
    }
    return Cohort(sheet, rows, simulate, {names[job.row.id]: job for job in jobs}, names)


def slug(text: str) -> str:
    """Users' text as a part of a file name that needs no quoting; a key keeps names apart."""
    return re.sub(r"[^A-Za-z0-9_-]+", "_", text)[:60]


def _foreseen_row(name: str, sheet: Path) -> Row:
    """As much of a simulated row as planning needs, before its sheet is written."""
    return Row(name, sheet, name, view="PSAX", mask=sheet, extra={"source": "simulated"})
