"""Each frame's place in the cardiac cycle: 0 at end-systole, 1 at end-diastole."""

import numpy as np

from endotrace.data.sequence import Sequence, Tracing


def stated_phases(sequence: Sequence) -> np.ndarray:
    """Linear from `es_frame` to `ed_frame`, and NaN wherever the sheet does not tell."""
    count, es, ed = len(sequence.frames), sequence.es_frame, sequence.ed_frame
    if count == 1:
        return np.array([0.5])
    if es is None or ed is None or es == ed:
        return np.full(count, np.nan)
    phases = (np.arange(count) - es) / (ed - es)
    return np.where((phases >= 0) & (phases <= 1), np.abs(phases), np.nan)


def completed_phases(phases: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """`phases` with each NaN replaced by where that frame's cavity area lies in their range."""
    span = np.ptp(areas)
    by_area = (areas - areas.min()) / span if span else np.full(len(areas), 0.5)
    return np.where(np.isnan(phases), by_area, phases)


def traced_phases(sequence: Sequence, tracing: Tracing) -> np.ndarray:
    """The phases of the traced frames."""
    traced = tracing.traced_frames
    areas = np.array([np.count_nonzero(tracing.labels[frame] == 1) for frame in traced])
    return completed_phases(stated_phases(sequence)[traced], areas)
