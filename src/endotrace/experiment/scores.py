"""A method's scores and measurements: how they are made, stored and gathered into tables."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from endotrace.clinical.clip import ClipMeasurement
from endotrace.clinical.measurements import clip_table, measurement_table, with_sheet_columns
from endotrace.clinical.measuring import measure_clip, measure_tracing
from endotrace.evaluation.metrics import RUN_COLUMNS, metric_rows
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
    tables = [
        _labelled(measurement_table([clip.ours for clip in clips]), method, clips[0])
        for method, clips in _by_fold(scores)
    ]
    return pd.concat(tables, ignore_index=True)


def clinical_pairs(scores: list[Scores]) -> pd.DataFrame:
    """Each traced clip's area change and ejection fraction, by a method and by the tracing."""
    measures, tables = ["fac_percent", "ef_percent"], []
    for method, clips in _by_fold(scores):
        ours = clip_table([clip.ours for clip in clips if clip.expert])
        expert = clip_table([clip.expert for clip in clips if clip.expert])
        pairs = ours[["id", "subject", "view", "flags", *measures]]
        tables.append(
            _labelled(pairs.join(expert[measures].add_prefix("expert_")), method, clips[0])
        )
    return pd.concat(tables, ignore_index=True)


def _by_fold(scores: list[Scores]) -> Iterator[tuple[str, list[Measured]]]:
    for one in scores:
        for fold in dict.fromkeys(clip.fold for clip in one.clips):
            yield one.method, [clip for clip in one.clips if clip.fold == fold]


def _labelled(table: pd.DataFrame, method: str, clip: Measured) -> pd.DataFrame:
    run = pd.DataFrame({"method": method, "repeat": clip.repeat, "fold": clip.fold}, table.index)
    return run.join(table.rename(columns={name: f"sheet_{name}" for name in run.columns}))
