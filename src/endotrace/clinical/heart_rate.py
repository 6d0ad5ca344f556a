"""The length of the cardiac cycle, from a curve of cavity areas."""

import numpy as np

from endotrace.clinical.beats import CURVE_FRAMES, find_beats, looks_like_heartbeats

_CLOSED = 0.07
"""A lone cycle is whole if it ends within this share of its stroke from where it began."""


def cycle_ms(areas: np.ndarray, times_ms: np.ndarray | None) -> float:
    """The mean over whole cycles; NaN if the clip has none, or no times.

    Cycles run between the moments at which contractions are half done: the extremes are flat.
    """
    if times_ms is None or len(areas) < CURVE_FRAMES or not (areas > 0).all():
        return np.nan
    beats = find_beats(areas)
    if not beats or not looks_like_heartbeats(areas):
        return np.nan
    whole = [beat for beat in beats if not beat.partial] or beats
    high, low = np.mean([(areas[b.ed_frame], areas[b.es_frame]) for b in whole], axis=0)
    halfway = []
    for beat in beats:
        stroke = np.arange(beat.ed_frame, beat.es_frame + 1)
        falling = np.minimum.accumulate(areas[stroke])
        if len(stroke) and falling[0] > (high + low) / 2 > falling[-1]:
            halfway.append(np.interp(-(high + low) / 2, -falling, times_ms[stroke]))
    if len(halfway) > 1:
        # A beat that was missed leaves a gap of several cycles.
        gaps = np.diff(halfway)
        return float(gaps.sum() / np.maximum(np.round(gaps / np.median(gaps)), 1).sum())
    closed = np.abs(areas[[0, -1]] - high).max() < _CLOSED * (high - low)
    return float(times_ms[-1] + np.diff(times_ms).mean()) if closed and halfway else np.nan
