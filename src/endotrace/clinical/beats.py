"""Finding end-diastole and end-systole in a curve of cavity areas."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.ndimage import median_filter

from endotrace.clinical.extremes import unreached

CURVE_FRAMES = 8
"""Fewer frames than this are too few to tell a heartbeat from noise."""

# These four are shares of the curve's range.
_LEAST_SWING = 0.4
_SPIKE = 0.4
_SAME_LEVEL = 0.15
_SAME_LEVEL_IF_FALLING = 0.03
"""For an area that is still falling as the clip ends, where an earlier beat remains."""

_SPIKE_STEPS = 2.5
"""In median steps: at a low frame rate, every true peak stands far above its neighbours."""

_ROUGHEST, _ROUGHEST_IF_PERIODIC = 0.7, 1.5
"""Mean squared step over variance: 2 for white noise, 1 for a sine of 6 frames, 0.6 of 8."""
_PERIODIC_CORRELATION = 0.9
_SHORT_PERIODS = range(5, 13)


@dataclass(frozen=True)
class Beat:
    """Frames count from 0."""

    ed_frame: int
    es_frame: int
    stated: bool = False
    """Whether the sheet named a frame of it."""
    partial: bool = False
    """Whether the clip's start or end cuts it short."""
    corrected_ends: int = 0
    """How many of its two frames a person has corrected."""


def ends_of(beats: list[Beat]) -> tuple[list[int], list[int]]:
    return [beat.ed_frame for beat in beats], [beat.es_frame for beat in beats]


def find_beats(
    areas: np.ndarray, *, ed_frame: int | None = None, es_frame: int | None = None
) -> list[Beat]:
    """Each contraction in order, or the one filling of a clip that holds no whole contraction.

    Empty, untraced and wild frames are passed over. Stated frames replace those found near them.
    """
    frames = np.flatnonzero(areas > 0)
    frames = frames[~_spikes(areas[frames].astype(float))]
    found = [
        replace(beat, ed_frame=int(frames[beat.ed_frame]), es_frame=int(frames[beat.es_frame]))
        for beat in _beats_of(areas[frames].astype(float))
    ]
    if ed_frame is not None and es_frame is not None:
        stated = Beat(ed_frame, es_frame, stated=True)
    elif found and ed_frame is not None:
        nearest = min(found, key=lambda beat: abs(beat.ed_frame - ed_frame))
        stated = Beat(ed_frame, nearest.es_frame, stated=True)
    elif found and es_frame is not None:
        nearest = min(found, key=lambda beat: abs(beat.es_frame - es_frame))
        stated = Beat(nearest.ed_frame, es_frame, stated=True)
    else:
        return found
    if stated.ed_frame == stated.es_frame:
        return []
    if found:
        found.remove(min(found, key=lambda beat: _apart(beat, stated)))
    return sorted([*found, stated], key=lambda beat: beat.es_frame)


def looks_like_heartbeats(areas: np.ndarray) -> bool:
    """Whether the areas change smoothly or repeat; of a few, whether they turn once at most."""
    curve = areas[areas > 0].astype(float)
    if len(curve) < CURVE_FRAMES:
        return 2 <= len(_turning_points(curve)) <= 3
    roughest = _ROUGHEST_IF_PERIODIC if _repeats_quickly(curve) else _ROUGHEST
    return bool(np.mean(np.diff(curve) ** 2) < roughest * curve.var())


def _repeats_quickly(curve: np.ndarray) -> bool:
    wave = curve - curve.mean()
    shifted = ((wave[lag:], wave[:-lag]) for lag in _SHORT_PERIODS if 2 * lag <= len(wave))
    return any(2 * a @ b > _PERIODIC_CORRELATION * (a @ a + b @ b) for a, b in shifted)


def _apart(one: Beat, other: Beat) -> tuple[int, int]:
    return abs(one.es_frame - other.es_frame), abs(one.ed_frame - other.ed_frame)


def _beats_of(curve: np.ndarray) -> list[Beat]:
    turns = _turning_points(curve)
    cut = _cut_short(curve, turns) | unreached(curve, turns)
    strokes = [
        Beat(*((a, b) if curve[a] > curve[b] else (b, a)), partial=a in cut or b in cut)
        for a, b in pairwise(turns)
    ]
    contractions = [beat for beat in strokes if beat.ed_frame < beat.es_frame]
    if not strokes or any(not beat.partial for beat in contractions):
        return contractions
    return [max(strokes, key=lambda b: (not b.partial, curve[b.ed_frame] - curve[b.es_frame]))]


def _range(curve: np.ndarray) -> float:
    return float(np.ptp(np.percentile(curve, [5, 95])))


def _spikes(curve: np.ndarray) -> np.ndarray:
    if len(curve) < CURVE_FRAMES:
        return np.zeros(len(curve), bool)
    limit = max(_SPIKE * _range(curve), _SPIKE_STEPS * float(np.median(np.abs(np.diff(curve)))))
    return np.abs(curve - median_filter(curve, 3, mode="mirror")) > limit


def _turning_points(curve: np.ndarray) -> list[int]:
    """Maxima and minima in turn. Wiggles, such as the pause before the atrial kick, are not."""
    if len(curve) < 2:
        return []
    swing = _LEAST_SWING * _range(curve)
    turns: list[int] = []
    high = low = sense = 0
    for index, area in enumerate(curve):
        high = index if area > curve[high] else high
        low = index if area < curve[low] else low
        if sense >= 0 and area < curve[high] - swing:
            turns.append(high)
            sense, low = -1, index
        elif sense <= 0 and area > curve[low] + swing:
            turns.append(low)
            sense, high = 1, index
    return [*turns, high if sense > 0 else low] if turns else []


def _cut_short(curve: np.ndarray, turns: list[int]) -> set[int]:
    """The first and last turning points, where they fall short of the others of their kind."""
    cut = set()
    for inward in (turns, turns[::-1]) if len(turns) > 2 else ():
        end, sense = inward[0], np.sign(curve[inward[0]] - curve[inward[1]])
        shortfall = sense * (np.median(curve[inward[2::2]]) - curve[end])
        falling = end == len(curve) - 1 and sense < 0 and len(turns) > 3
        if shortfall > (_SAME_LEVEL_IF_FALLING if falling else _SAME_LEVEL) * _range(curve):
            cut.add(end)
    return cut
