"""Gathering a run of the workflow into report.html."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from endotrace.evaluation.agreement_text import agreement_text, ef_band_text
from endotrace.evaluation.measures import MEASURES
from endotrace.evaluation.metrics import METRIC_COLUMNS, RUN_COLUMNS
from endotrace.experiment.outcome import Outcomes
from endotrace.experiment.scores import Scores
from endotrace.experiment.tables import comparison_tables
from endotrace.io.fingerprint import stored_files
from endotrace.io.sheet import read_sheet
from endotrace.plots.bland_altman import FIGURES
from endotrace.report.captions import caption_of
from endotrace.report.design import Design
from endotrace.report.drawn import Drawn
from endotrace.report.page import ReportFigure, write_report

_TABLE_TITLES = {
    "summary": "Summary",
    "paired": "Paired differences from the reference method",
    "by_phase": "End-diastole and end-systole apart",
    "by_structure": "By structure",
    "by_group": "By the sheet's columns",
}
"""The page shows these of `comparison_tables`, in this order, where they have rows."""
_FIGURE_TITLES = {
    "comparison": "Scores by subject",
    "bland_altman": "Bland-Altman plots",
    "bland_altman_volumes": "Bland-Altman plots of volumes",
    "bland_altman_strain": "Bland-Altman plots of strain",
}


def write_run_report(
    path: Path | str,
    *,
    design: Design,
    outcomes: Outcomes,
    scores: list[Scores],
    reference: str,
    group_by: list[str],
    analyses: Iterable[Path | str],
    figures: Iterable[Path | str],
    captions: Path,
    drawn: Drawn,
    sheet: Path | str,
    settings: Mapping[str, Any],
) -> None:
    """`analyses` are CSV files, and `figures` PNG files whose captions lie in `captions`."""
    seed = settings["run"]["seed"]
    scores = [without_other_columns(one, [*design.columns, *group_by]) for one in scores]
    tables = comparison_tables(scores, reference, group_by, seed)
    further = {Path(file).stem: pd.read_csv(file) for file in analyses}
    claims, metrics, summary = further.pop("claims", None), tables["metrics"], tables["summary"]
    titled = {title: tables[name] for name, title in _TABLE_TITLES.items()}
    if metrics["structure"].nunique() == 1:
        del titled[_TABLE_TITLES["by_structure"]]
    captioned = dict(_figure(Path(png), captions, drawn) for png in figures)
    for name, kind in FIGURES.items():
        if not drawn.facts.agreement(kind)["measures"]:
            del captioned[name]
    write_report(
        path,
        design=design,
        outcomes=outcomes,
        metrics=metrics[metrics["method"].isin(outcomes)],
        measurements=tables["measurements"],
        summary=summary[summary["method"].isin(outcomes)],
        tables=titled | {name.capitalize(): table for name, table in further.items()},
        agreement=_agreement_tables(tables),
        claims=claims,
        comparison=captioned.pop("comparison"),
        figures=list(captioned.values()),
        settings=settings,
        seed=seed,
        checksums=_checksums(Path(sheet)),
    )


def without_other_columns(scores: Scores, columns: list[str]) -> Scores:
    """Only `columns` of the sheet's are left, so that no table made from it can show another."""
    kept = {*METRIC_COLUMNS, *RUN_COLUMNS, *columns}
    clips = []
    for clip in scores.clips:
        cells = {name: cell for name, cell in clip.ours.columns.items() if name in columns}
        clips.append(replace(clip, ours=replace(clip.ours, columns=cells)))
    metrics = {name: values for name, values in scores.metrics.items() if name in kept}
    return replace(scores, metrics=metrics, clips=clips)


def _agreement_tables(tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """By title: one for each measure, with the ejection fraction's bands after its own."""
    agreement, titled = tables["agreement"], {}
    for column, rows in agreement.groupby(
        agreement["measure"].str.removeprefix("biplane_"), sort=False
    ):
        title, unit, _ = MEASURES[str(column)]
        titled[f"{title}, in {unit}"] = agreement_text(rows).drop(columns="measure")
        if column == "ef_percent":
            titled[f"{title} by band, in {unit}"] = ef_band_text(tables["by_ef_band"])
    return titled


def _figure(png: Path, captions: Path, drawn: Drawn) -> tuple[str, ReportFigure]:
    if png.parent.name == "sweeps":
        caption = caption_of(captions / "sweep.rst", drawn, name=png.stem)
        return f"sweep-{png.stem}", ReportFigure(f"Sweep: {png.stem}", png, caption)
    title = _FIGURE_TITLES.get(png.stem, png.stem.replace("figure", "figure ").capitalize())
    return png.stem, ReportFigure(title, png, caption_of(captions / f"{png.stem}.rst", drawn))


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
