"""Gathering a run of the workflow into report.html."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from endotrace.experiment.outcome import Outcomes
from endotrace.io.fingerprint import stored_files
from endotrace.io.sheet import read_sheet
from endotrace.report.page import ReportFigure, write_report

_TABLE_TITLES = {
    "summary": "Summary",
    "paired": "Paired differences from the reference method",
    "by_phase": "End-diastole and end-systole apart",
    "by_structure": "By structure",
    "by_group": "By the sheet's columns",
    "agreement": "Agreement of clinical measurements with the tracings",
}
_FIGURE_TITLES = {"comparison": "Comparison of methods", "bland_altman": "Bland-Altman plots"}


def write_run_report(
    path: Path | str,
    *,
    outcomes: Outcomes,
    tables: Mapping[str, pd.DataFrame],
    analyses: Iterable[Path | str],
    figures: Iterable[Path | str],
    captions: Path,
    sheet: Path | str,
    settings: Mapping[str, Any],
) -> None:
    """`tables` are `comparison_tables`; `analyses` are CSV files and `figures` PNG files."""
    further = {Path(file).stem: pd.read_csv(file) for file in analyses}
    claims, metrics = further.pop("claims", None), tables["metrics"]
    titled = {title: tables[name] for name, title in _TABLE_TITLES.items() if len(tables[name])}
    if metrics["structure"].nunique() == 1:
        del titled[_TABLE_TITLES["by_structure"]]
    write_report(
        path,
        outcomes=outcomes,
        metrics=metrics[metrics["method"].isin(outcomes)],
        tables=titled | {name.capitalize(): table for name, table in further.items()},
        claims=claims,
        figures=[_figure(Path(png), captions) for png in figures],
        settings=settings,
        seed=settings["run"]["seed"],
        checksums=_checksums(Path(sheet)),
    )


def _figure(png: Path, captions: Path) -> ReportFigure:
    if png.parent.name == "sweeps":
        return ReportFigure(f"Sweep: {png.stem}", png, captions / "sweep.rst")
    title = _FIGURE_TITLES.get(png.stem, png.stem.replace("figure", "figure ").capitalize())
    return ReportFigure(title, png, captions / f"{png.stem}.rst")


def _checksums(sheet: Path) -> dict[str, str]:
    """Named by id, since a file's path may name a patient."""
    named = {"sample sheet": [sheet]}
    for row in read_sheet(sheet).rows:
        named |= {f"{row.id} image": [row.image], f"{row.id} tracing": list(row.mask_files)}
    return {name: _sha256(stored_files(paths)) for name, paths in named.items() if paths}


def _sha256(files: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()
