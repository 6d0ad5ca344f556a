"""A method's scores and measurements: how they are made, stored and gathered into tables."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from endotrace.clinical.clip import ClipMeasurement
from endotrace.clinical.measurements import measurement_table, with_sheet_columns
from endotrace.clinical.measuring import measure_clip, measure_tracing
from endotrace.clinical.subjects import subject_table
from endotrace.evaluation.metrics import RUN_COLUMNS, metric_rows
from endotrace.evaluation.pairs import figure_pairs
from endotrace.experiment.outcome import Outcome
from endotrace.io import store
from endotrace.methods.training import Basis

_FIRST = ["method", "fold", "start", "id", "frame", "structure"]
_FIRST += ["dice", "mean_distance", "hausdorff", "unit"]


@dataclass(frozen=True)
class Measured:
    repeat: int
    fold: int
    ours: ClipMeasurement
    expert: ClipMeasurement | None


@dataclass(frozen=True)
class Scores:
    method: str
    metrics: dict[str, np.ndarray]
    """The table by columns, its text as UTF-8."""
    clips: list[Measured]


def scores_of(outcomes: list[Outcome]) -> Scores:
    rows, carried, clips = [], [], []
    trained_on = cache(lambda file: store.load(Basis, file).subjects)
    for outcome in outcomes:
        sequence, tracing, result = outcome.sequence(), outcome.tracing(), outcome.segmentation()
        known = outcome.subject in trained_on(outcome.model.basis_file)
        ours = measure_clip(sequence, result, columns=outcome.columns, trained_on=known)
        expert = measure_tracing(sequence, tracing) if tracing else None
        clips.append(Measured(outcome.repeat, outcome.fold, ours, expert))
        if tracing is None:
            continue
        which = (outcome.method, outcome.fold, outcome.repeat)
        how = (result.start, result.converged, ";".join(ours.flags))
        run = dict(zip(RUN_COLUMNS, (*which, *how), strict=True))
        for row in metric_rows(sequence, tracing, result.labels, result.structures):
            rows.append(row | run)
            carried.append(outcome.columns)
    table = pd.DataFrame(rows)
    table = with_sheet_columns(table[[*_FIRST, *table.columns.drop(_FIRST)]], carried)
    columns = {name: np.array(table[name].tolist()) for name in table.columns}
    stored = {name: np.char.encode(c) if c.dtype.kind == "U" else c for name, c in columns.items()}
    return Scores(outcomes[0].method, stored, clips)


def load_scores(paths: Iterable[Path | str]) -> list[Scores]:
    return [store.load(Scores, path) for path in paths]


def load_metrics(paths: Iterable[Path | str]) -> pd.DataFrame:
    scores = load_scores(paths)
    return metrics_table(scores) if scores else pd.DataFrame()


def metrics_table(scores: list[Scores]) -> pd.DataFrame:
    tables = (
        {name: np.char.decode(c) if c.dtype.kind == "S" else c for name, c in one.metrics.items()}
        for one in scores
    )
    return pd.concat(map(pd.DataFrame, tables), ignore_index=True)


def measurements_table(scores: list[Scores]) -> pd.DataFrame:
    """`measurements.csv` of every method and fold."""
    return _by_fold(scores, lambda clips: measurement_table([clip.ours for clip in clips]))


def subjects_table(scores: list[Scores]) -> pd.DataFrame:
    """`subjects.csv` of every method and fold."""
    return _by_fold(scores, lambda clips: subject_table([clip.ours for clip in clips]))


def clinical_pairs(scores: list[Scores]) -> pd.DataFrame:
    """The `figure_pairs` of every method and fold."""

    def pairs(clips: list[Measured]) -> pd.DataFrame:
        ours = [clip.ours for clip in clips if clip.expert]
        return figure_pairs(ours, [clip.expert for clip in clips if clip.expert])

    return _by_fold(scores, pairs)


def _by_fold(scores: list[Scores], make: Callable[[list[Measured]], pd.DataFrame]) -> pd.DataFrame:
    tables = []
    for one in scores:
        for fold in dict.fromkeys(clip.fold for clip in one.clips):
            clips = [clip for clip in one.clips if clip.fold == fold]
            tables.append(_labelled(make(clips), one.method, clips[0]))
    return pd.concat(tables, ignore_index=True)


def _labelled(table: pd.DataFrame, method: str, clip: Measured) -> pd.DataFrame:
    run = pd.DataFrame({"method": method, "repeat": clip.repeat, "fold": clip.fold}, table.index)
    return run.join(table.rename(columns={name: f"sheet_{name}" for name in run.columns}))
