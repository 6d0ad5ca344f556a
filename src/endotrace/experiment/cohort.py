"""The rows of a run, real or simulated, and where they lie in the work folder."""

import re
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from endotrace.data.views import normal_view
from endotrace.experiment.keys import key_of
from endotrace.io.fingerprint import fingerprint
from endotrace.io.row import Row
from endotrace.io.sheet import read_sheet
from endotrace.settings.run import RunConfig
from endotrace.simulation.cohort import file_names, subject_ids

_READERS = ("endotrace.experiment.ingesting",)


@dataclass(frozen=True)
class Cohort:
    sheet: Path
    rows: tuple[Row, ...]
    keys: dict[str, str]
    """Of each row, by id."""
    work: Path

    def sequence_file(self, row: Row) -> Path:
        return self.work / f"sequences/{slug(row.id)}-{self.keys[row.id]}.h5"

    def tracing_file(self, row: Row) -> Path:
        return self.work / "tracings" / self.sequence_file(row).name

    def files(self, row: Row) -> list[Path]:
        return [self.sequence_file(row), self.tracing_file(row)]


def cohort_of(config: RunConfig) -> Cohort:
    if not config.samples:
        return simulated_cohort(config)
    view = normal_view(config.view)
    rows = tuple(replace(row, view=row.view or view) for row in read_sheet(config.samples).rows)
    # Neither the split nor the carried columns change what is read.
    states = (asdict(replace(row, split="", extra={}, line=0)) for row in rows)
    keys = {
        row.id: key_of(_READERS, state, fingerprint(row.files))
        for row, state in zip(rows, states, strict=True)
    }
    return Cohort(config.samples, rows, keys, config.work_folder)


def simulated_cohort(config: RunConfig) -> Cohort:
    """As much of it as planning needs, before its sheet is written."""
    key = key_of(["endotrace.simulation.cohort"], config.simulation.model_dump())
    folder, rows = config.work_folder / "cohorts" / key, []
    for name in subject_ids(config.simulation):
        image, mask = (folder / file for file in file_names(name))
        rows.append(Row(name, image, name, "PSAX", mask=mask, extra={"source": "simulated"}))
    keys = {row.id: key_of(_READERS, row.id, key) for row in rows}
    return Cohort(folder / "samples.csv", tuple(rows), keys, config.work_folder)


def slug(text: str) -> str:
    """Users' text as a part of a file name that needs no quoting; a key keeps names apart."""
    return re.sub(r"[^A-Za-z0-9_-]+", "_", text)[:60]
