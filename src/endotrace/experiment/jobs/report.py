"""Gather a run into report.html."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from endotrace.data.fingerprint import stored_files
from endotrace.data.sheet import read_sheet
from endotrace.experiment.jobs.analyse import Table
from endotrace.experiment.jobs.tabulate import SUMMARIES, Tabulate
from endotrace.experiment.outcome import Outcome


@dataclass(frozen=True)
class Report:
    outcomes: dict[str, list[Outcome]]
    tabulate: Tabulate
    analyses: dict[str, Table]
    figures: list[tuple[str, Path, Path]]
    """Title, picture and caption file."""
    sheet: Path
    settings: dict[str, Any]

    @property
    def inputs(self) -> list[Path]:
        files = [path for listed in self.outcomes.values() for o in listed for path in o.files]
        files += self.tabulate.inputs
        files += [path for job in self.analyses.values() for path in job.inputs]
        return list(dict.fromkeys([*files, *(picture for _, picture, _ in self.figures)]))

    def run(self, *outputs: Path) -> None:
        from endotrace.report.page import ReportFigure, write_report

        tables = self.tabulate.tables()
        further = {name: job.result() for name, job in self.analyses.items()}
        claims = further.pop("claims", None)
        titled = {title: tables[name] for name, title in SUMMARIES.items() if len(tables[name])}
        if tables["metrics"]["structure"].nunique() == 1:
            del titled[SUMMARIES["by_structure"]]
        write_report(
            outputs[0],
            outcomes=self.outcomes,
            metrics=tables["metrics"][tables["metrics"]["method"].isin(self.outcomes)],
            tables=titled | {name.capitalize(): table for name, table in further.items()},
            claims=claims,
            figures=[ReportFigure(*figure) for figure in self.figures],
            settings=self.settings,
            seed=self.tabulate.seed,
            checksums=self._checksums(),
        )

    def _checksums(self) -> dict[str, str]:
        """Named by id, since a file's path may name a patient."""
        named = {"sample sheet": [self.sheet]}
        for row in read_sheet(self.sheet).rows:
            named |= {f"{row.id} image": [row.image], f"{row.id} tracing": list(row.mask_files)}
        return {name: _sha256(stored_files(paths)) for name, paths in named.items() if paths}


def _sha256(files: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()
