"""Scoring a segmentation against a tracing, frame by frame."""

from typing import Any

import numpy as np

from endotrace.data.labels import dice
from endotrace.data.sequence import Sequence, Tracing
from endotrace.evaluation.distances import contour_distances

METRIC_COLUMNS = (
    *("id", "subject", "frame", "phase", "structure"),
    *("dice", "mean_distance", "hausdorff", "hd95", "unit", "failed"),
)
RUN_COLUMNS = ("method", "fold", "repeat", "start", "converged", "flags")
"""What the workflow adds to each row."""


def metric_rows(
    sequence: Sequence, tracing: Tracing, labels: np.ndarray, structures: tuple[str, ...]
) -> list[dict[str, Any]]:
    """Score a result against a tracing, in each traced frame and each structure that both name.

    Args:
        sequence: The clip, whose spacing gives the distances their unit.
        tracing: From `load_tracing`. A structure that it leaves out of a frame is not scored.
        labels: The result as (frame, row, column), which holds `structures[k]` as k + 1.
        structures: The result's names.

    Returns:
        A dictionary for each frame and structure, with `dice`, and `mean_distance`, `hausdorff`
        and `hd95` in `unit`. Frames count from 1. An empty result is `failed`, with Dice 0 and
        NaN distances.

    Example:
        >>> metric_rows(clip, tracing, found.labels, found.structures)[0]["dice"]
    """
    phases = _phase_names(sequence, tracing)
    shared = [name for name in structures if name in tracing.structures]
    rows = []
    for frame in tracing.traced_frames.tolist():
        for name in shared:
            truth = tracing.labels[frame] == tracing.structures.index(name) + 1
            if not truth.any():
                continue
            result = labels[frame] == structures.index(name) + 1
            distances = contour_distances(result, truth, sequence.spacing)
            rows.append(
                {
                    "id": sequence.id,
                    "subject": sequence.subject or sequence.id,
                    "frame": frame + 1,
                    "phase": phases.get(frame, ""),
                    "structure": name,
                    "dice": dice(result, truth),
                    "mean_distance": distances.mean if distances else np.nan,
                    "hausdorff": distances.hausdorff if distances else np.nan,
                    "hd95": distances.hd95 if distances else np.nan,
                    "unit": sequence.unit,
                    "failed": distances is None,
                }
            )
    return rows


def _phase_names(sequence: Sequence, tracing: Tracing) -> dict[int, str]:
    """The stated ES and ED, or else the smallest and the largest of several traced cavities."""
    es, ed, traced = sequence.es_frame, sequence.ed_frame, tracing.traced_frames
    if len(traced) > 1:
        areas = [np.count_nonzero(tracing.labels[frame] == 1) for frame in traced]
        es = int(traced[np.argmin(areas)]) if es is None else es
        ed = int(traced[np.argmax(areas)]) if ed is None else ed
    named = ((es, "ES"), (ed, "ED"))
    return {frame: name for frame, name in named if frame is not None and es != ed}
