"""The length of the cardiac cycle, from a curve of cavity areas."""

import numpy as np
from scipy.ndimage import median_filter

from endotrace.clinical.beats import CURVE_FRAMES, Beat, find_beats, looks_like_heartbeats

_LEAST_OUTLINED = 0.9
_EJECTING, _FILLING = 0.5, 0.35
"""Shares of the stroke above ES at which the curve is steep. Filling pauses higher up."""
_CLOSED = 0.07
"""A lone cycle is whole if it ends within this share of its stroke from where it began."""


def cycle_ms(areas: np.ndarray, times_ms: np.ndarray | None) -> float:
    """The mean over whole cycles; NaN if the clip has none, or no times.

    Cycles run between the moments at which the area passes one level: the extremes are flat.
    """
    known = areas > 0
    if times_ms is None or len(areas) < CURVE_FRAMES or known.mean() < _LEAST_OUTLINED:
        return np.nan
    beats = find_beats(areas)
    if not beats or not looks_like_heartbeats(areas):
        return np.nan
    whole = [beat for beat in beats if not beat.partial] or beats
    high, low = np.mean([(areas[b.ed_frame], areas[b.es_frame]) for b in whole], axis=0)
    # The median leaves a steady rise or fall as it is, and takes a wild frame out of it.
    curve = median_filter(np.interp(times_ms, times_ms[known], areas[known]), 3, mode="nearest")
    fullness = (curve - low) / (high - low)
    strokes = [slice(beat.ed_frame, beat.es_frame + 1) for beat in beats]
    ejections = _passing(-fullness, -_EJECTING, times_ms, strokes)
    if len(ejections) > 1:
        # A beat that was missed leaves a gap of several cycles.
        gaps = np.diff(ejections)
        return float(gaps.sum() / np.maximum(np.round(gaps / np.median(gaps)), 1).sum())
    if not ejections:
        return np.nan
    fillings = _passing(fullness, _FILLING, times_ms, _around(whole[0], fullness))
    if len(fillings) == 2:
        return fillings[1] - fillings[0]
    closed = np.abs(fullness[[0, -1]] - 1).max() < _CLOSED
    return float(np.ptp(times_ms) + np.diff(times_ms).mean()) if closed else np.nan


def _around(beat: Beat, fullness: np.ndarray) -> list[slice]:
    """The filling that leads to a contraction, and all that follows it."""
    start = int(fullness[: beat.ed_frame + 1].argmin())
    return [slice(start, beat.ed_frame + 1), slice(beat.es_frame, None)]


def _passing(curve: np.ndarray, level: float, times: np.ndarray, runs: list[slice]) -> list[float]:
    """When the curve first rises through `level`, in each of the `runs` in which it does."""
    moments = []
    for run in runs:
        rising = np.maximum.accumulate(curve[run])
        if len(rising) and rising[0] < level < rising[-1]:
            moments.append(float(np.interp(level, rising, times[run])))
    return moments
